// Package config reads saltern.yaml: Salt's own keys at the top, and ours under saltern.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/gitfs"
	"github.com/saltern/saltern/internal/spell"
	"github.com/saltern/saltern/internal/textfile"
)

// DefaultName is the file that is read when none is named.
const DefaultName = "saltern.yaml"

const maxFile = 4 << 20

// Config is a configuration, with every path made absolute.
type Config struct {
	// Path is the file, or "" for a tree that was found without one. Paths in diagnostics start at Dir.
	Path, Dir string
	// Salt is the YAML that templates may see: no saltern block, remotes or credentials.
	Salt               string
	Saltenv, Pillarenv string

	FileRoots, PillarRoots []Roots
	Remotes                []Remote
	// GitPillar holds the remotes of each git entry of ext_pillar.
	GitPillar [][]PillarRemote
	// GitFirst says that fileserver_backend puts gitfs before roots.
	GitFirst bool
	// PillarIncludes lets a git pillar include files from the other remotes of its environment.
	PillarIncludes bool
	MineGet        MineAccess
	// WorkingCopy, if it has a Dir, is the saltenv base of one remote.
	WorkingCopy WorkingCopy

	Own
}

// WorkingCopy is a clone that stands in place of its remote.
type WorkingCopy struct {
	Dir string
	Of  gitfs.Remote
}

// Roots is the folders of one environment.
type Roots struct {
	Env  string
	Dirs []string
}

// Load reads a configuration file.
func Load(path string) (*Config, error) { return load(path, false) }

// LoadForChecks is Load on a machine that may lack the server's secrets, which are then left empty.
func LoadForChecks(path string) (*Config, error) { return load(path, true) }

func load(path string, lacksSecrets bool) (*Config, error) {
	text, err := textfile.Read(path, maxFile)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration %s: %w", path, err)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	c, err := (&reader{dir: dir, file: filepath.Base(path), lacksSecrets: lacksSecrets}).parse(text)
	if err != nil {
		return nil, fmt.Errorf("in %s, %w", path, err)
	}
	c.Path = path
	return c, nil
}

// Parse reads a configuration whose relative paths start at dir.
func Parse(text, dir string) (*Config, error) { return (&reader{dir: dir}).parse(text) }

func (r *reader) parse(text string) (*Config, error) {
	root, err := parseMapping(text)
	if err != nil {
		return nil, err
	}
	top, dir := r.mapping(root, "the configuration"), r.dir
	c := &Config{Dir: dir, Saltenv: r.text(top.get("saltenv")), Pillarenv: r.text(top.get("pillarenv")), PillarIncludes: r.flag(top.get("git_pillar_includes"), true)}
	r.checkSpelling(top)
	c.FileRoots, c.PillarRoots = r.roots(top.get("file_roots")), r.roots(top.get("pillar_roots"))
	c.Remotes, c.GitPillar = r.remotes(top), r.gitPillar(top)
	if backends := r.texts(top.get("fileserver_backend")); len(backends) > 0 {
		c.GitFirst = backends[0] == "gitfs" || backends[0] == "git"
	}
	c.Own, c.MineGet = r.own(top.get("saltern")), r.mineAccess(top.get("mine_get"))
	if !r.lacksSecrets {
		c.Forges = r.forges(r.mapping(top.get("saltern"), "saltern").get("forges"), c)
	}
	if r.err != nil {
		return nil, r.err
	}
	if len(c.FileRoots)+len(c.Remotes) == 0 {
		found, err := Discover(dir)
		if err != nil && len(c.PillarRoots) == 0 {
			return nil, errors.New("neither file_roots nor gitfs_remotes is set, and there is no tree beside the file")
		}
		if err == nil {
			if c.FileRoots = found.FileRoots; len(c.PillarRoots)+len(c.GitPillar) == 0 {
				c.PillarRoots = found.PillarRoots
			}
		}
	}
	if c.Salt, err = forTemplates(root, top); err != nil {
		return nil, err
	}
	if c.Pillarenv == "" && r.flag(top.get("pillarenv_from_saltenv"), false) {
		c.Pillarenv = FromSaltenv
	}
	if err := compiler.CheckSettings(c.Salt); err != nil {
		return nil, err
	}
	c.Site.Places = slices.Concat(r.places(top.get("reactor")), r.places(top.get("schedule")))
	if r.rules(r.mapping(top.get("saltern"), "saltern"), c); r.err != nil {
		return nil, r.err
	}
	return c, nil
}

// FromSaltenv is Salt's stand-in for the environment that a minion asks for.
const FromSaltenv = "__env__"

func parseMapping(text string) (*yaml.Node, error) {
	var document yaml.Node
	switch err := yaml.NewDecoder(strings.NewReader(text)).Decode(&document); {
	case errors.Is(err, io.EOF) || (err == nil && document.Content[0].Tag == "!!null"):
		return &yaml.Node{Kind: yaml.MappingNode}, nil
	case err != nil:
		// This loader's errors have the right line.
		if _, better := compiler.YAMLToJSON(text); better != nil {
			err = better
		}
		return nil, fmt.Errorf("invalid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	return document.Content[0], nil
}

// treeKeys are those whose misspelling would silently leave out files.
var treeKeys = strings.Fields("saltern file_roots pillar_roots gitfs_remotes gitfs_base gitfs_root ext_pillar nodegroups state_top")

func (r *reader) checkSpelling(top mapping) {
	for _, key := range top.keys {
		if meant := spell.Within(key.Value, treeKeys, 1); meant != "" && top.get(meant) == nil && !slices.Contains(treeKeys, key.Value) {
			r.fail(key, "there is no setting '%s'; did you mean '%s'?", key.Value, meant)
		}
		if slices.Contains([]string{"listen", "data_dir", "poll_interval"}, key.Value) && top.get("saltern") != nil && top.get("saltern").Tag == "!!null" {
			r.fail(key, "%s belongs under saltern; indent it", key.Value)
		}
	}
}

func (r *reader) roots(node *yaml.Node) (all []Roots) {
	envs := r.mapping(node, "file_roots and pillar_roots each")
	for i, key := range envs.keys {
		roots := Roots{Env: key.Value}
		for _, dir := range r.texts(envs.values[i]) {
			roots.Dirs = append(roots.Dirs, r.absolute(dir))
		}
		all = append(all, roots)
	}
	return all
}

// forTemplates writes the settings that a compile may read.
func forTemplates(root *yaml.Node, top mapping) (string, error) {
	scalar := func(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }
	kept := &yaml.Node{Kind: yaml.MappingNode, Anchor: root.Anchor}
	for i, key := range top.keys {
		node := top.values[i]
		option := strings.TrimPrefix(strings.TrimPrefix(key.Value, "gitfs_"), "git_pillar_")
		switch {
		case key.Value == "saltern" || key.Value == "gitfs_remotes" || (option != key.Value && slices.Contains(accessKeys, option)):
			continue
		case key.Value == "ext_pillar" && node.Kind == yaml.SequenceNode:
			node = &yaml.Node{Kind: yaml.SequenceNode, Content: slices.DeleteFunc(slices.Clone(node.Content), func(source *yaml.Node) bool {
				return (&reader{}).mapping(source, "").get("git") != nil
			})}
		}
		kept.Content = append(kept.Content, key, node)
	}
	// A feature branch's top file must not join, or stop, every highstate.
	if top.get("gitfs_remotes") != nil && top.get("state_top_saltenv") == nil && top.get("top_file_merging_strategy") == nil {
		kept.Content = append(kept.Content, scalar("state_top_saltenv"), scalar("base"))
	}
	budget := maxFile
	plain := expand(kept, &budget, 0)
	if budget < 0 {
		return "", errors.New("its aliases expand past the limit")
	}
	text, err := yaml.Marshal(plain)
	return string(text), err
}

// expand writes aliases out, since their anchors may stand in what is dropped.
// It drops comments, so that they cause no recompile.
func expand(node *yaml.Node, budget *int, depth int) *yaml.Node {
	node = resolve(node)
	plain := &yaml.Node{Kind: node.Kind, Style: node.Style, Value: node.Value}
	if node.Style&yaml.TaggedStyle != 0 {
		plain.Tag = node.Tag
	} else if node.Tag == "!!null" {
		plain.Value = "null"
	}
	if *budget -= 8; depth > 100 {
		*budget = -1
	}
	for i := 0; i < len(node.Content) && *budget >= 0; i++ {
		plain.Content = append(plain.Content, expand(node.Content[i], budget, depth+1))
	}
	return plain
}

// UsualSaltenv is that of a minion that is assigned to none.
func (c *Config) UsualSaltenv() string { return cmp.Or(c.Saltenv, "base") }

// CompilerOptions returns what the settings say of a build.
func (c *Config) CompilerOptions() compiler.Options {
	return compiler.Options{SaltVersion: c.SaltVersion, VersionFromGrains: c.VersionFromGrains, ReplacePillar: c.ReplacePillar, Severities: c.Severities, Site: c.siteWithRoots()}
}
