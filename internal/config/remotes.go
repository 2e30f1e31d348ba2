package config

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/saltern/saltern/gitfs"
	"github.com/saltern/saltern/internal/textfile"
)

// Remote is an entry of gitfs_remotes.
type Remote struct {
	gitfs.Remote
	gitfs.Mapping
}

// PillarRemote is a remote of git pillar.
type PillarRemote struct {
	gitfs.Remote
	// Branch may be FromSaltenv. Base is "" for the remote's default branch.
	Branch, Env, Base, Fallback, AllSaltenvs string
	Root, Mountpoint                         string
}

var (
	accessKeys = strings.Fields("user password password_env password_file privkey pubkey passphrase ssl_verify insecure_auth ca_file known_hosts")
	// Salt's name, refspecs and update_interval have no effect here.
	commonKeys = slices.Concat(strings.Fields("base root mountpoint all_saltenvs fallback name refspecs update_interval"), accessKeys)
	gitfsKeys  = slices.Concat(commonKeys, strings.Fields("saltenv saltenv_whitelist saltenv_blacklist env_whitelist env_blacklist ref_types disable_saltenv_mapping"))
	pillarKeys = slices.Concat(commonKeys, []string{"env", "branch"})
)

// scope looks a setting up on a remote, and then among the global ones.
type scope struct {
	own, top mapping
	prefix   string
}

func (s scope) get(key string) *yaml.Node { return cmp.Or(s.own.get(key), s.top.get(s.prefix+key)) }

// entry reads "url" or "url: options".
func (r *reader) entry(node *yaml.Node, top mapping, prefix string, known []string) (string, scope) {
	s := scope{top: top, prefix: prefix}
	if node = resolve(node); node.Kind == yaml.ScalarNode && node.Value != "" {
		return node.Value, s
	}
	m := r.mapping(node, "a remote that is not a URL")
	if len(m.keys) != 1 {
		r.fail(node, "a remote must be a URL, or a URL with a colon and its settings indented four spaces below it")
		return "", s
	}
	s.own = r.options(m.values[0], "a remote's settings")
	r.only(s.own, "for a remote", known)
	return m.keys[0].Value, s
}

func (r *reader) access(url string, s scope) gitfs.Remote {
	if before, _, remote := strings.Cut(url, ":"); !remote || strings.Contains(before, "/") {
		url = r.absolute(url)
	}
	remote := gitfs.Remote{
		URL: url, User: r.text(s.get("user")), Password: r.secret(s.get, "password"),
		PrivateKey: r.path(s.get("privkey")), Passphrase: r.text(s.get("passphrase")), KnownHosts: r.path(s.get("known_hosts")),
		CAFile: r.path(s.get("ca_file")), SkipVerify: !r.flag(s.get("ssl_verify"), true), InsecureAuth: r.flag(s.get("insecure_auth"), false),
	}
	return remote
}

// secret reads a setting that may also be given as NAME_env or NAME_file.
func (r *reader) secret(get func(string) *yaml.Node, name string) string {
	text := r.text(get(name))
	if node := get(name + "_env"); !isAbsent(node) {
		if text = os.Getenv(r.text(node)); text == "" && !r.lacksSecrets {
			r.fail(node, "the environment variable %s is not set", node.Value)
		}
	}
	if node := get(name + "_file"); !isAbsent(node) {
		read, err := textfile.Read(r.path(node), 1<<20)
		if text = strings.TrimSpace(read); err != nil && !r.lacksSecrets {
			r.fail(node, "cannot read %s: %v", node.Value, err)
		}
	}
	return text
}

func (r *reader) folder(node *yaml.Node) string {
	return strings.TrimPrefix(path.Clean("/"+strings.TrimPrefix(r.text(node), "salt://")), "/")
}

func (r *reader) remotes(top mapping) (remotes []Remote) {
	for _, node := range r.list(top.get("gitfs_remotes")) {
		url, s := r.entry(node, top, "gitfs_", gitfsKeys)
		m := gitfs.Mapping{
			Base: r.text(s.get("base")), Root: r.folder(s.get("root")), Mountpoint: r.folder(s.get("mountpoint")),
			AllSaltenvs: r.text(s.own.get("all_saltenvs")), Fallback: r.text(s.get("fallback")),
			Whitelist:  r.texts(cmp.Or(s.get("saltenv_whitelist"), s.get("env_whitelist"))),
			Blacklist:  r.texts(cmp.Or(s.get("saltenv_blacklist"), s.get("env_blacklist"))),
			OnlyMapped: r.flag(s.get("disable_saltenv_mapping"), false), Saltenvs: map[string]gitfs.Override{},
		}
		for _, item := range r.list(s.get("ref_types")) {
			m.RefTypes = append(m.RefTypes, r.choice(item, "branch", "tag", "sha"))
		}
		r.overrides(&m, top.get("gitfs_saltenv"), s.own)
		r.overrides(&m, s.own.get("saltenv"), mapping{})
		remotes = append(remotes, Remote{r.access(url, s), m})
	}
	return remotes
}

// overrides reads per-saltenv settings. A remote's own root or mountpoint beats a global per-saltenv one.
func (r *reader) overrides(m *gitfs.Mapping, node *yaml.Node, stronger mapping) {
	envs := r.options(node, "saltenv")
	for i, key := range envs.keys {
		given, o := r.options(envs.values[i], "a saltenv's settings"), m.Saltenvs[key.Value]
		r.only(given, "for a saltenv", []string{"ref", "root", "mountpoint"})
		o.Ref = cmp.Or(r.text(given.get("ref")), o.Ref)
		for name, field := range map[string]**string{"root": &o.Root, "mountpoint": &o.Mountpoint} {
			if given.get(name) != nil && stronger.get(name) == nil {
				*field = new(r.folder(given.get(name)))
			}
		}
		m.Saltenvs[key.Value] = o
	}
}

func (r *reader) gitPillar(top mapping) (entries [][]PillarRemote) {
	for _, source := range r.list(top.get("ext_pillar")) {
		var remotes []PillarRemote
		for _, node := range r.list(r.mapping(source, "each entry of ext_pillar").get("git")) {
			url, s := r.entry(node, top, "git_pillar_", pillarKeys)
			branch := r.text(s.get("branch"))
			if first, rest, both := strings.Cut(url, " "); both {
				branch, url = first, strings.TrimSpace(rest)
			}
			remotes = append(remotes, PillarRemote{
				Remote: r.access(url, s), Branch: branch, Env: r.text(s.get("env")), Base: r.text(s.get("base")),
				Fallback: r.text(s.get("fallback")), AllSaltenvs: r.text(s.own.get("all_saltenvs")),
				Root: r.folder(s.get("root")), Mountpoint: r.folder(s.own.get("mountpoint")),
			})
		}
		if remotes != nil {
			entries = append(entries, remotes)
		}
	}
	return entries
}
