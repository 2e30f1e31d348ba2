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
}

// IsExpired reports whether its time is over.
func (t *Token) IsExpired() bool { return !t.Expires.IsZero() && time.Now().After(t.Expires) }
