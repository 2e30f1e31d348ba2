package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/textfile"
)

// rules reads the team's rules and pillar schemas into c, whose Salt must be set. own is the block under saltern.
func (r *reader) rules(own mapping, c *Config) {
	seen := map[diag.Code]bool{}
	for _, entry := range r.list(own.get("rules")) {
		m := r.mapping(entry, "each entry of rules")
		r.only(m, "in a rule", strings.Fields("name severity message hint states target require"))
		rule := compiler.Rule{
			Name: diag.Code(r.text(m.get("name"))), Severity: r.severity(m.get("severity")), Message: strings.TrimSpace(r.text(m.get("message"))),
			Hint: strings.TrimSpace(r.text(m.get("hint"))), States: r.texts(m.get("states")), Target: r.text(m.get("target")), Require: r.expression(m.get("require")),
		}
		for _, key := range []string{"name", "message", "require"} {
			if strings.TrimSpace(r.text(m.get(key))) == "" {
				r.fail(entry, "a rule needs a name, a message and require, and this one has no %s", key)
			}
		}
		if r.refuse(m, entry, "the rule "+string(rule.Name), rule.Check(c.Salt)); seen[rule.Name] {
			r.fail(entry, "there are two rules named %s", rule.Name)
		}
		seen[rule.Name], c.Site.Rules = true, append(c.Site.Rules, rule)
	}
	for _, entry := range r.list(own.get("pillar_schemas")) {
		m := r.mapping(entry, "each entry of pillar_schemas")
		r.only(m, "in an entry of pillar_schemas", strings.Fields("name severity target schema"))
		schema := compiler.PillarSchema{Name: diag.Code(r.text(m.get("name"))), Severity: r.severity(m.get("severity")), Target: r.text(m.get("target"))}
		what := "this pillar schema"
		switch node := m.get("schema"); {
		case isAbsent(node):
			r.fail(entry, "an entry of pillar_schemas needs a schema: a file's path, or the schema itself")
		case node.Kind == yaml.ScalarNode:
			what, schema.Schema = node.Value, r.schemaFile(node)
		default:
			schema.Schema = r.json(node)
		}
		r.refuse(m, entry, what, schema.Check(c.Salt))
		c.Site.PillarSchemas = append(c.Site.PillarSchemas, schema)
	}
}

func (r *reader) severity(node *yaml.Node) diag.Severity {
	return diag.Severity(r.choice(node, "error", "warning", "note", "off"))
}

func (r *reader) expression(node *yaml.Node) string {
	if node != nil && node.Kind != yaml.ScalarNode {
		r.must(node, "a Jinja expression in quotes, without {{ }}")
	}
	return r.text(node)
}

func (r *reader) schemaFile(node *yaml.Node) string {
	text, err := textfile.Read(r.path(node), maxFile)
	if err == nil && !json.Valid([]byte(text)) {
		text, err = compiler.YAMLToJSON(text)
	}
	if err != nil {
		r.fail(node, "cannot read the schema %s: %v", node.Value, err)
	}
	return text
}

// refuse reports what is wrong with an entry at the line of the field concerned.
func (r *reader) refuse(m mapping, entry *yaml.Node, what string, err error) {
	if wrong, ok := errors.AsType[*compiler.RuleError](err); ok {
		r.fail(cmp.Or(m.get(wrong.Field), entry), "in %s, %v", what, err)
	} else if err != nil {
		r.fail(entry, "in %s, %v", what, err)
	}
}

// ruleNames lists the codes that the team's rules and schemas report.
func (r *reader) ruleNames(own mapping) (names []string) {
	for _, key := range []string{"rules", "pillar_schemas"} {
		for _, entry := range r.list(own.get(key)) {
			if name := r.text(r.mapping(entry, "each entry of "+key).get("name")); name != "" {
				names = append(names, name)
			}
		}
	}
	return names
}
