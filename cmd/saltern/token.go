package main

import (
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/httpapi/api"
)

func tokenCommand() *cobra.Command {
	var role *string
	var minion, saltenvs string
	var readsPillar, enrols bool
	var lifetime time.Duration
	create := remote("create NAME", "Make a token and print its secret, which is shown only once", cobra.ExactArgs(1), func(s *session) error {
		wanted := api.Token{Name: s.args[0], Role: api.Role(*role), Minion: minion, ReadsPillar: readsPillar, Enrols: enrols, Saltenvs: saltenvs}
		switch isRoleGiven := s.cmd.Flags().Changed("role"); {
		case minion != "" && !isRoleGiven:
			wanted.Role = api.RoleMinion
		case saltenvs != "" && !isRoleGiven:
			wanted.Role = api.RoleOperator
		case minion == "" && (wanted.Role == api.RoleMinion || wanted.Role == api.RoleJoin):
			wanted.Minion = wanted.Name
		}
		if lifetime != 0 {
			wanted.Expires = time.Now().Add(lifetime)
		}
		token, err := s.CreateToken(s.ctx, wanted)
		return show(s, token, err, func(out io.Writer) { row(out, token.Secret) })
	})
	role = choiceFlag(create, "role", "what it may do", string(api.RoleReadOnly), string(api.RoleFileserver), string(api.RoleMaster),
		string(api.RoleJoin), string(api.RoleMinion), string(api.RoleOperator), string(api.RoleAdmin))
	create.Flags().StringVar(&saltenvs, "saltenvs", "", "for the role operator, the `names` or globs of its saltenvs, with commas between")
	create.Flags().StringVar(&minion, "minion", "", "the minion's `name`, for the roles minion and join, which also takes a glob (default: the token's)")
	create.Flags().BoolVar(&readsPillar, "pillar", false, "let a master or fileserver token read all of pillar's files")
	create.Flags().BoolVar(&enrols, "enrol", false, "let a master token enrol any minion, and so read that minion's pillar")
	create.Flags().DurationVar(&lifetime, "expires", 0, "end the token after this `time` (default: 24h for a join token, else never)")
	return group("token", "Make, list and revoke tokens",
		create,
		remote("list", "List the tokens", cobra.NoArgs, func(s *session) error {
			tokens, err := s.Tokens(s.ctx)
			return show(s, tokens, err, func(out io.Writer) {
				row(out, "NAME", "ROLE", "FOR", "CREATED", "EXPIRES", "GRANTS")
				for _, t := range tokens {
					row(out, t.Name, t.Role, t.Minion+t.Saltenvs, t.Created, t.Expires, grantsOf(t))
				}
			})
		}),
		remote("revoke NAME", "End a token at once", cobra.ExactArgs(1), func(s *session) error { return s.RevokeToken(s.ctx, s.args[0]) }),
	)
}

func grantsOf(t api.Token) string {
	var grants []string
	if t.ReadsPillar {
		grants = append(grants, "pillar")
	}
	if t.Enrols {
		grants = append(grants, "enrol")
	}
	return strings.Join(grants, ",")
}
