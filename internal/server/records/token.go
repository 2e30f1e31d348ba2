package records

import "time"

// Role is what a token may do.
type Role string

// The roles.
const (
	RoleAdmin      Role = "admin"
	RoleReadOnly   Role = "read-only"
	RoleFileserver Role = "fileserver"
	RoleMinion     Role = "minion"
	RoleMaster     Role = "master"
	RoleOperator   Role = "operator"
	RoleJoin       Role = "join"
)

// Token is a credential, stored under the SHA-256 of its secret.
type Token struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Minion is a name. For a join token it may be a glob.
	Minion  string    `json:"minion,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
	Created time.Time `json:"created,omitzero"`
	// Saltenvs holds an operator's, as names or globs with commas between them.
	Saltenvs string `json:"saltenvs,omitempty"`
	// ReadsPillar and Enrols are grants that no role has by itself.
	ReadsPillar bool `json:"reads_pillar,omitempty"`
	Enrols      bool `json:"enrols,omitempty"`
	// Masters holds, by their ids, the Salt masters that follow the served releases with it.
	Masters map[string]Master `json:"masters,omitempty"`
}

// Master is how a Salt master was set up when it was last seen.
type Master struct {
	TakesPillar bool      `json:"takes_pillar,omitempty"`
	Seen        time.Time `json:"seen"`
}

// IsExpired reports whether its time is over.
func (t *Token) IsExpired() bool { return !t.Expires.IsZero() && time.Now().After(t.Expires) }
