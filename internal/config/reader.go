package config

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/saltern/saltern/internal/spell"
)

// reader takes typed values from YAML nodes, and keeps the first mistake. A nil node is an absent setting.
type reader struct {
	// file is the configuration's name within dir, or "".
	dir, file string
	err       error
	// lacksSecrets says that a secret which is not there is no mistake.
	lacksSecrets bool
	// names holds the key above each value, for messages.
	names map[*yaml.Node]string
}

func (r *reader) fail(at *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("line %d: %s", at.Line, fmt.Sprintf(format, args...))
	}
}

func (r *reader) must(node *yaml.Node, be string) {
	name := r.names[node]
	if name == "" {
		name = "this entry"
	}
	r.fail(node, "%s must be %s", name, be)
}

func resolve(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isAbsent(node *yaml.Node) bool { return node == nil || node.Tag == "!!null" }

type mapping struct{ keys, values []*yaml.Node }

func (m mapping) get(key string) *yaml.Node {
	if i := slices.IndexFunc(m.keys, func(k *yaml.Node) bool { return k.Value == key }); i >= 0 {
		return m.values[i]
	}
	return nil
}

func (r *reader) mapping(node *yaml.Node, what string) (m mapping) {
	if node = resolve(node); isAbsent(node) {
		return m
	}
	if node.Kind != yaml.MappingNode {
		r.fail(node, "%s must be a mapping", what)
		return m
	}
	if r.names == nil {
		r.names = map[*yaml.Node]string{}
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := resolve(pair[0]), resolve(pair[1])
		if seen[key.Value] {
			r.fail(key, "%s is given twice", key.Value)
		}
		seen[key.Value], r.names[value] = true, key.Value
		m.keys, m.values = append(m.keys, key), append(m.values, value)
	}
	return m
}

// options reads Salt's list of one-key mappings, or a plain mapping.
func (r *reader) options(node *yaml.Node, what string) (m mapping) {
	if node = resolve(node); node == nil || node.Kind != yaml.SequenceNode {
		return r.mapping(node, what)
	}
	for _, item := range node.Content {
		more := r.mapping(item, "each of "+what)
		m.keys, m.values = append(m.keys, more.keys...), append(m.values, more.values...)
	}
	return m
}

// only refuses any key that is not among the known ones.
func (r *reader) only(m mapping, where string, known []string) {
	for _, key := range m.keys {
		if slices.Contains(known, key.Value) {
			continue
		}
		hint := spell.Hint(key.Value, known)
		if hint == "" {
			hint = "there are " + strings.Join(known, ", ")
		}
		r.fail(key, "there is no setting '%s' %s; %s", key.Value, where, hint)
	}
}

func (r *reader) list(node *yaml.Node) []*yaml.Node {
	switch {
	case isAbsent(node):
		return nil
	case node.Kind != yaml.SequenceNode:
		r.must(node, "a list")
		return nil
	}
	return node.Content
}

func (r *reader) text(node *yaml.Node) string {
	if node = resolve(node); isAbsent(node) {
		return ""
	}
	if node.Kind != yaml.ScalarNode {
		r.must(node, "a single value")
	}
	return node.Value
}

func (r *reader) texts(node *yaml.Node) (all []string) {
	if !isAbsent(node) && node.Kind == yaml.ScalarNode {
		return []string{node.Value}
	}
	for _, item := range r.list(node) {
		all = append(all, r.text(item))
	}
	return all
}

// choice returns the first option for an absent setting.
func (r *reader) choice(node *yaml.Node, options ...string) string {
	if isAbsent(node) {
		return options[0]
	}
	if !slices.Contains(options, r.text(node)) {
		r.must(node, "one of "+strings.Join(options, ", "))
	}
	return node.Value
}

func (r *reader) flag(node *yaml.Node, usual bool) bool {
	switch strings.ToLower(r.text(node)) {
	case "":
		return usual
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		r.must(node, "true or false")
	}
	return false
}

func (r *reader) number(node *yaml.Node, usual, least int) int {
	if isAbsent(node) {
		return usual
	}
	n, err := strconv.Atoi(r.text(node))
	if err != nil || n < least || n > math.MaxInt32 {
		r.must(node, "a whole number from "+strconv.Itoa(least))
	}
	return n
}

// duration reads 30s or 5m, or a bare number of seconds as Salt writes them.
func (r *reader) duration(node *yaml.Node, usual time.Duration) time.Duration {
	text := r.text(node)
	if text == "" {
		return usual
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		r.must(node, "a duration such as 30s or 5m")
	}
	return d
}

func (r *reader) path(node *yaml.Node) string { return r.absolute(r.text(node)) }

func (r *reader) absolute(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.dir, path)
}
