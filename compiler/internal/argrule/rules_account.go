package argrule

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/value"
)

const keyTypes = `ssh-rsa ssh-ed25519 ssh-dss ecdsa-sha2-nistp256 ecdsa-sha2-nistp384 ecdsa-sha2-nistp521 rsa ed25519 ecdsa dsa dss r d e
	rsa-sha2-256 rsa-sha2-512`

func accountRules() []section {
	noComma := func(key string) rule {
		return refused(key, "the {key} of user.present cannot hold a comma", "remove it; commas separate the fields of /etc/passwd", where(key, holding(",")))
	}
	return []section{
		{"user.present", []rule{
			noComma("fullname"), noComma("roomnumber"), noComma("workphone"),
			shapedIfTrue("groups", list, text|mapping), letterByLetter("groups"),
			shapedIfTrue("optional_groups", list, text|mapping), letterByLetter("optional_groups"),
			refused("groups", "an item of groups is not a group's name", "write one name after each hyphen", anItem("groups", is(mapping|list))),
			dropped("password", "user.present ignores password when empty_password is true", "remove one", truthy("password"), truthy("empty_password")),
		}},
		{"group.present", []rule{
			// Salt gives these the result None, and changes nothing.
			exclusive(given, "members", "addusers").asWarning(), exclusive(given, "members", "delusers").asWarning(),
			dropped("delusers", "a user is in both addusers and delusers, so group.present does nothing", "remove one", truthy("delusers"), addsAndDeletes),
			letterByLetter("members"), letterByLetter("addusers"), letterByLetter("delusers"),
			refused("gid", "the gid of group.present must be a number", "write the number, or leave it out", truthy("gid"), func(s *state) bool { return !s.Windows },
				either(where("gid", is(list|mapping)), where("gid", textThat(func(gid string) bool { return strings.Trim(gid, "0123456789_+- \n") != "" })))).asWarning(),
		}},
		{"ssh_auth.present", []rule{
			refused("enc", "ssh_auth.present has no enc {detail}", "write a key type such as ssh-ed25519", truthy("enc"), omitted("source"),
				where("enc", func(v value.Value) bool { return outside(keyTypes)(v) && !holding("@openssh.com")(v) }),
				where("name", textThat(func(key string) bool { return !strings.Contains(key, "ssh-") && !strings.Contains(key, "ecds") })), naming("enc", keyTypes)).asWarning(),
			letterByLetter("options"), shapedIfTrue("options", list, text|mapping).asWarning(),
		}},
		{"ssh_auth.manage", []rule{shaped("ssh_keys", list, text|mapping), letterByLetter("ssh_keys")}},
		{"ssh_known_hosts.present", []rule{
			exclusive(truthy, "key", "fingerprint").asWarning(),
			needed("key", "enc beside key", "add `- enc: ssh-ed25519`, or the key's own type", truthy("key"), falsy("enc")),
			absolute("config").provided(truthy("config"), falsy("user")),
		}},
	}
}

func addsAndDeletes(s *state) bool {
	added, _ := s.get("addusers")
	return anItem("delusers", func(user value.Value) bool { return is(text)(user) && slices.Contains(Entries(added), user) })(s)
}
