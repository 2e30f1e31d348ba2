package config

import (
	"strings"
	"testing"
)

func TestABrokenRuleIsRefusedWithItsPlace(t *testing.T) {
	const rule = "rules:\n    - name: a\n      message: m\n      "
	for own, want := range map[string]string{
		rule + "require: state.mode ==":                             "line 6: in the rule a, require is not valid: expected an expression",
		rule + "require: mode":                                      "line 6: in the rule a, require is not valid: there is no variable 'mode'; an argument is state.mode",
		rule + "require: state | lengt":                             "did you mean 'length'?",
		rule + "require: '{{ state }}'":                             "write a bare expression",
		rule + "require: {{ state }}":                               "line 6: require must be a Jinja expression in quotes",
		rule + "severity: error":                                    "line 4: a rule needs a name, a message and require, and this one has no require",
		rule + "require: state\n      severity: fatal":              "line 7: severity must be one of",
		rule + "require: state\n      states: file.manged":          "line 7: in the rule a, states is not valid: there is no state function file.manged",
		rule + "require: state\n      target: 'G@os'":               "line 7: in the rule a, target is not valid",
		rule + "require: state\n      state: file.managed":          "line 7: there is no setting 'state' in a rule; did you mean 'states'?",
		"rules: [{name: limit, message: m, require: state}]":        "limit is one of saltern's own codes",
		"rules: [{name: A b, message: m, require: state}]":          "write lower-case letters",
		"rules: [&r {name: a, message: m, require: state}, *r]":     "there are two rules named a",
		"pillar_schemas: [schema: {type: text}]":                    "line 3: in this pillar schema, schema is not valid: at '/type'",
		"pillar_schemas: [schema: {$ref: 'other.json'}]":            "it refers to other.json, but only references within the schema are followed",
		"pillar_schemas: [schema: absent.json]":                     "line 3: cannot read the schema absent.json",
		"pillar_schemas: [target: '*']":                             "needs a schema",
		"pillar_schemas: [schema: {properties: {a: {pattern: (}}}]": "at '/properties/a/pattern'",
	} {
		if _, err := Parse("file_roots: {base: [states]}\nsaltern:\n  "+own+"\n", t.TempDir()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("for\n%s\ngot %v, want %s", own, err, want)
		}
	}
}
