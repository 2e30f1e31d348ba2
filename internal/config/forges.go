package config

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/gitfs"
)

// Forge is one repository on GitHub, GitLab or Gitea.
type Forge struct {
	// Name is the last part of its webhook's path, and URL the forge's front page.
	Name, Kind, URL, Repository string
	Remote                      gitfs.Remote
	Token, WebhookSecret        string
	// AppKey is the path of a GitHub App's private key.
	AppID, InstallationID int
	AppKey                string
	// Forks allows pull requests from forks to be compiled.
	Forks bool
}

// GenericHook names the webhook that belongs to no forge.
const GenericHook = "generic"

var forgeKeys = strings.Fields(`name kind url repository remote token token_env token_file
	webhook_secret webhook_secret_env webhook_secret_file app_id installation_id app_key forks`)

func (r *reader) forges(node *yaml.Node, c *Config) (forges []Forge) {
	var remotes []gitfs.Remote
	for _, remote := range c.Remotes {
		remotes = append(remotes, remote.Remote)
	}
	for _, remote := range slices.Concat(c.GitPillar...) {
		remotes = append(remotes, remote.Remote)
	}
	for _, item := range r.list(node) {
		m := r.mapping(item, "each forge")
		r.only(m, "for a forge", forgeKeys)
		f := Forge{
			Kind: r.choice(m.get("kind"), "github", "gitlab", "gitea", "forgejo"), URL: r.webAddress(m.get("url")), Repository: strings.Trim(r.text(m.get("repository")), "/"),
			Token: r.secret(m.get, "token"), WebhookSecret: r.secret(m.get, "webhook_secret"), Forks: r.flag(m.get("forks"), false),
			AppID: r.number(m.get("app_id"), 0, 1), InstallationID: r.number(m.get("installation_id"), 0, 1), AppKey: r.path(m.get("app_key")),
		}
		f.Name, f.URL = cmp.Or(r.text(m.get("name")), f.Kind), cmp.Or(f.URL, map[string]string{"github": "https://github.com", "gitlab": "https://gitlab.com"}[f.Kind])
		i := slices.IndexFunc(remotes, func(remote gitfs.Remote) bool {
			if named := r.text(m.get("remote")); named != "" {
				return remote.URL == named || remote.URL == r.absolute(named)
			}
			name := strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(remote.URL, "/"), ".git"))
			return strings.HasSuffix(strings.ReplaceAll(name, ":", "/"), "/"+strings.ToLower(f.Repository))
		})
		isApp := f.AppID != 0 || f.InstallationID != 0 || f.AppKey != ""
		switch {
		case m.get("kind") == nil || f.URL == "" || !strings.Contains(f.Repository, "/"):
			r.fail(item, "a forge needs its kind, its repository as OWNER/NAME and, unless it is github.com or gitlab.com, its url")
		case i < 0:
			r.fail(item, "no remote is the repository %s; name one with remote", f.Repository)
		case isApp && (f.Kind != "github" || f.AppID == 0 || f.InstallationID == 0 || f.AppKey == ""):
			r.fail(item, "a GitHub App needs app_id, installation_id and app_key")
		case !isApp && f.Token == "":
			r.fail(item, "a forge needs token, token_env or token_file")
		case f.Name == GenericHook || url.PathEscape(f.Name) != f.Name || slices.ContainsFunc(forges, func(other Forge) bool { return other.Name == f.Name }):
			r.fail(item, "each forge needs a name of its own, of letters and digits")
		default:
			f.Remote = remotes[i]
			forges = append(forges, f)
		}
	}
	return forges
}

func (r *reader) webAddress(node *yaml.Node) string {
	text := strings.TrimSuffix(r.text(node), "/")
	if parsed, err := url.Parse(text); text != "" && (err != nil || parsed.Host == "" || !strings.HasPrefix(parsed.Scheme, "http") || strings.ContainsAny(text, " ()<>")) {
		r.must(node, "a URL that starts with https:// or http://")
	}
	return text
}

func (r *reader) standIns(node *yaml.Node) compiler.StandIns {
	m := r.mapping(node, "previews")
	r.only(m, "under previews", []string{"hide_encrypted", "hide_outside_pillar", "hide_facts", "secret_keys"})
	chosen := compiler.StandIns{
		Encrypted: r.flag(m.get("hide_encrypted"), true), OutsidePillar: r.flag(m.get("hide_outside_pillar"), true),
		Facts: r.flag(m.get("hide_facts"), true), Keys: compiler.SecretKeys,
	}
	if keys := m.get("secret_keys"); keys != nil {
		if chosen.Keys = r.text(keys); !isExpression(chosen.Keys) {
			r.must(keys, "a regular expression")
		}
	}
	return chosen
}

func isExpression(text string) bool {
	_, err := regexp.Compile(text)
	return err == nil
}
