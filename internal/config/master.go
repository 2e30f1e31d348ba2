package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/saltern/saltern/internal/textfile"
)

// carried lists the master's keys that bear on files and compiles, besides those of gitfs and git pillar.
var carried = strings.Fields(`file_roots pillar_roots gitfs_remotes ext_pillar ext_pillar_first exclude_ext_pillar fileserver_backend
	nodegroups state_top state_top_saltenv top_file_merging_strategy env_order default_top renderer jinja_env jinja_sls_env
	jinja_trim_blocks jinja_lstrip_blocks allow_undefined state_auto_order disabled_requisites saltenv pillarenv pillarenv_from_saltenv
	pillar_source_merging_strategy pillar_merge_lists pillar_includes_override_sls pillar_raise_on_missing pillar_opts
	decrypt_pillar decrypt_pillar_delimiter git_pillar_includes reactor schedule runner_dirs`)

// unsupported holds the keys that would change a plan or a listing, and that saltern does not follow.
var unsupported = map[string]string{
	"master_tops":               "only top files assign states here",
	"file_ignore_regex":         "every file is served",
	"file_ignore_glob":          "every file is served",
	"fileserver_followsymlinks": "symlinks are always followed",
	"fileserver_ignoresymlinks": "symlinks are always followed",
	"state_aggregate":           "the minion aggregates during the run",
	"gpg_keydir":                "export the key with `gpg --export-secret-keys --armor`, and set saltern.gpg_key",
	"yaml_utf8":                 "files are always read as UTF-8",
}

const viaMaster = "# Pillar reaches the minions through a master. Remove this once they run saltern's agent.\nfile_client: remote\n"

// master is a master's settings, where a later file's key replaces an earlier one's.
type master struct {
	mapping
	seen map[string]bool
}

// Import makes a saltern.yaml from a master's configuration. The notes say what was not carried over.
func Import(path string) (text string, notes []string, err error) {
	m := master{seen: map[string]bool{}}
	if err := m.read(path, true); err != nil {
		return "", nil, err
	}
	out, own := &yaml.Node{Kind: yaml.MappingNode}, "saltern:\n  listen: 127.0.0.1:4580\n  data_dir: data\n"
	var unrelated []string
	for i, key := range m.keys {
		name, budget := key.Value, maxFile
		gitfsOption, isGitfs := strings.CutPrefix(name, "gitfs_")
		pillarOption, isPillar := strings.CutPrefix(name, "git_pillar_")
		switch value := expand(m.values[i], &budget, 0); {
		case budget < 0:
			return "", nil, fmt.Errorf("in %s, the aliases of %s expand past the limit", path, name)
		case name == "gitfs_update_interval":
			own += "  poll_interval: " + value.Value + "s\n"
		case unsupported[name] != "":
			notes = append(notes, "not carried over: "+name+"; "+unsupported[name])
		case slices.Contains(carried, name) || (isGitfs && slices.Contains(gitfsKeys, gitfsOption)) || (isPillar && slices.Contains(pillarKeys, pillarOption)):
			out.Content = append(out.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: name}, value)
		case name != "include" && name != "default_include":
			unrelated = append(unrelated, name)
		}
	}
	var body strings.Builder
	encoder := yaml.NewEncoder(&body)
	if encoder.SetIndent(2); len(out.Content) > 0 {
		if err := errors.Join(encoder.Encode(out), encoder.Close()); err != nil {
			return "", nil, err
		}
	}
	text = body.String() + m.saltDefaults() + viaMaster + own
	if notes = append(notes, m.departures()...); unrelated != nil {
		notes = append(notes, "left out, as they bear on neither files nor compiles (add back any that templates read with config.get): "+strings.Join(unrelated, ", "))
	}
	if _, err := Parse(text, filepath.Dir(path)); err != nil {
		notes = append(notes, "the result needs a correction: "+err.Error())
	}
	return text, notes, nil
}

// CompileSettings returns the keys and values of a master's configuration that bear on compiles, less those that say where files are.
// A text that is no plain YAML has none.
func CompileSettings(text string) (pairs []*yaml.Node) {
	root, err := parseMapping(text)
	if err != nil || strings.Contains(text, "{{") {
		return nil
	}
	places := strings.Fields("file_roots pillar_roots gitfs_remotes fileserver_backend git_pillar_includes saltenv pillarenv")
	m := new(reader).mapping(root, "")
	for i, key := range m.keys {
		budget := maxFile
		value := expand(m.values[i], &budget, 0)
		if key.Value == "ext_pillar" {
			value.Content = slices.DeleteFunc(value.Content, func(source *yaml.Node) bool { return new(reader).mapping(source, "").get("git") != nil })
		}
		if slices.Contains(carried, key.Value) && !slices.Contains(places, key.Value) && budget >= 0 && (value.Kind == yaml.ScalarNode || len(value.Content) > 0) {
			pairs = append(pairs, &yaml.Node{Kind: yaml.ScalarNode, Value: key.Value}, value)
		}
	}
	return pairs
}
func (m *master) read(path string, isMain bool) error {
	if m.seen[path] {
		return nil
	}
	m.seen[path] = true
	text, err := textfile.Read(path, maxFile)
	var root *yaml.Node
	if err == nil {
		root, err = parseMapping(text)
	}
	r := &reader{dir: filepath.Dir(path)}
	own := r.mapping(root, "the configuration")
	patterns := r.texts(own.get("include"))
	if isMain {
		patterns = slices.Insert(patterns, 0, cmp.Or(r.text(own.get("default_include")), "master.d/*.conf"))
	}
	if err = cmp.Or(err, r.err); err != nil {
		return fmt.Errorf("cannot read the master's configuration %s: %w", path, err)
	}
	for i, key := range own.keys {
		if j := slices.IndexFunc(m.keys, func(k *yaml.Node) bool { return k.Value == key.Value }); j >= 0 {
			m.values[j] = merged(m.values[j], own.values[i], 0)
		} else {
			m.keys, m.values = append(m.keys, key), append(m.values, own.values[i])
		}
	}
	for _, pattern := range patterns {
		included, _ := filepath.Glob(r.absolute(pattern)) // as in Salt, a pattern may match nothing
		for _, name := range included {
			if err := m.read(name, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// merged lays an included file's mapping over an earlier one, as Salt does. Anything else is replaced.
func merged(earlier, later *yaml.Node, depth int) *yaml.Node {
	if earlier, later = resolve(earlier), resolve(later); earlier.Kind != yaml.MappingNode || later.Kind != yaml.MappingNode || depth > 20 {
		return later
	}
	both := &yaml.Node{Kind: yaml.MappingNode, Content: slices.Clone(earlier.Content)}
	for pair := range slices.Chunk(later.Content, 2) {
		i := 0
		for i < len(both.Content) && both.Content[i].Value != pair[0].Value {
			i += 2
		}
		if i < len(both.Content) {
			both.Content[i+1] = merged(both.Content[i+1], pair[1], depth+1)
		} else {
			both.Content = append(both.Content, pair...)
		}
	}
	return both
}

// saltDefaults writes out what a master assumes and saltern does not.
func (m *master) saltDefaults() (text string) {
	backends := new(reader).texts(m.get("fileserver_backend"))
	if m.get("file_roots") == nil && (backends == nil || slices.Contains(backends, "roots")) {
		text += "file_roots: {base: [/srv/salt]}\n"
	}
	if m.get("pillar_roots") == nil {
		text += "pillar_roots: {base: [/srv/pillar]}\n"
	}
	if m.get("gitfs_remotes") != nil && m.get("gitfs_base") == nil {
		text += "gitfs_base: master\n"
	}
	return text
}

func (m *master) departures() (notes []string) {
	r := new(reader)
	for _, backend := range r.texts(m.get("fileserver_backend")) {
		if backend != "roots" && backend != "git" && backend != "gitfs" {
			notes = append(notes, "not carried over: the fileserver backend "+backend+"; saltern reads folders and git")
		}
	}
	for _, source := range r.list(m.get("ext_pillar")) {
		for _, key := range r.mapping(source, "").keys {
			if key.Value != "git" {
				notes = append(notes, "the ext_pillar "+key.Value+" needs saltern.python if it only reads the tree's files; else plans are incomplete until its data is supplied as outside pillar")
			}
		}
	}
	if m.get("gitfs_remotes") != nil && m.get("state_top_saltenv") == nil && m.get("top_file_merging_strategy") == nil {
		notes = append(notes, "only base's top file is read; for Salt's merging of every branch's, set top_file_merging_strategy: merge")
	}
	return notes
}
