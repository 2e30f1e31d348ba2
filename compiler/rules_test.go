package compiler_test

import (
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
)

func TestATeamsRules(t *testing.T) {
	rule := func(fields string) string {
		return "\n-- saltern.yaml --\nsaltern:\n  rules:\n    - {name: ours, message: not allowed, " + fields + "}\n"
	}
	needsMode := rule(`states: file.managed, require: "'mode' in state"`)
	notWritable := rule(`states: 'file.*', require: "(state.get('mode', 0) | string)[-1] not in '2367'", severity: warning`)
	const plain, asks = "/a:\n  file.managed:\n    - contents: a\n", "{% set x = salt['cmd.run']('x') %}"
	tryExamples(t, map[string]example{
		"an argument is lacking":   {plain + "b: test.nop" + needsMode, "ours app.sls:2", "error false not allowed; ; [db1 web1]"},
		"it is there":              {plain + "    - mode: 644" + needsMode, "", ""},
		"an extend brings it":      {"include: [b]\nextend: {/a: {file: [mode: 644]}}" + needsMode + "-- states/b.sls --\n" + plain, "", ""},
		"at the argument":          {plain + "    - mode: '0666'" + notWritable, "ours app.sls:4", "warning"},
		"ignored by a comment":     {plain + "    - mode: '0666'  # saltern: ignore=ours" + notWritable, "", ""},
		"switched off":             {plain + needsMode + "  severity: {ours: off}\n", "", ""},
		"by target":                {plain + rule(`target: 'G@os:Debian', require: 'false'`), "ours app.sls:2", "[web1]"},
		"over the minion":          {plain + rule(`require: "'web' in grains.roles and minion == 'web1' and sls == 'app'"`), "ours app.sls:2", "[db1]"},
		"over pillar":              {plain + rule(`require: "function not in pillar.banned"`) + "-- pillar/data.sls --\nbanned: [file.managed]", "ours app.sls:2", ""},
		"over requisites":          {plain + "b:\n  test.nop: [require_in: [file: /a]]" + rule(`require: "'require' in state"`), "ours app.sls:5", ""},
		"an unknown value":         {asks + plain + "    - mode: {{ x }}" + notWritable, "needs-fact app.sls:1", ""},
		"beside an unknown value":  {asks + plain + "    - user: {{ x }}" + needsMode, "needs-fact app.sls:1, ours app.sls:2", ""},
		"unknown arguments":        {asks + plain + "    - {{ x }}" + needsMode, "needs-fact app.sls:1", ""},
		"for some answers":         {"{% if salt['cmd.run']('x') %}\n" + plain + "{% endif %}" + needsMode, "needs-fact app.sls:1, ours app.sls:3", ""},
		"a file that nobody gets":  {needsMode + "-- states/b.sls --\n" + plain, "ours b.sls:2", "warning true"},
		"a key that is absent":     {plain + rule(`require: state.mode == '0644'`), "ours app.sls:2", "there is no key 'mode'"},
		"a failure quotes nothing": {plain + rule(`require: "state.contents | load_json"`), "ours app.sls:3", "another type than it expects"},
	})
}

func TestPillarSchemas(t *testing.T) {
	schema := func(data, schema string) string {
		return "-- pillar/data.sls --\n" + data + "\n-- saltern.yaml --\nsaltern:\n  pillar_schemas:\n    - schema: " + schema + "\n"
	}
	const port = "{properties: {web: {required: [port], properties: {port: {type: integer, maximum: 65535}}, additionalProperties: false}}}"
	const asks, waits = "{% set x = salt['vault.read']('x') %}\n", "needs-pillar pillar/data.sls:1"
	at := func(line string) string { return "pillar-schema pillar/data.sls:" + line }
	tryExamples(t, map[string]example{
		"it fits":            {schema("web: {port: 80}", port), "", ""},
		"a type":             {schema("web:\n  port: '80'", port), at("2"), "'web:port' has the type string, but must be integer"},
		"a slip":             {schema("a: 1\nweb:\n  prot: 80", port), at("2") + ", " + at("3"), "'web:port' is missing"},
		"for one minion":     {schema("web:\n  port: {{ 70000 if grains.os == 'Rocky' else 80 }}", port), at("2"), "at most 65535; ; [db1]"},
		"the file that wins": {schema("web: {port: 'x'}", port) + "-- pillar/top.sls --\nbase: {'*': [data, late]}\n-- pillar/late.sls --\n\nweb: {port: 'y'}", "pillar-schema pillar/late.sls:2", ""},
		"an item":            {schema("ips:\n  - 10.0.0.1\n  - 10.0.0.256", "{properties: {ips: {items: {format: ipv4}}}}"), at("3"), "'ips:1' must have the format ipv4"},
		"a merged list": {"-- pillar/top.sls --\nbase: {'*': [data, late]}\n-- pillar/late.sls --\nids:\n  - x\n" + schema("ids: [1, 2]", "{properties: {ids: {items: {type: integer}}}}") +
			"pillar_merge_lists: true\n", "pillar-schema pillar/late.sls:2", "'ids:2'"},
		"no file sets it":   {schema("a: 1", "{required: [web]}"), "pillar-schema pillar/top.sls:1", "'web' is missing"},
		"named and aimed":   {schema("a: 1", "{required: [web]}\n      target: 'web*'\n      name: web-pillar\n      severity: warning"), "web-pillar pillar/top.sls:1", "warning false the pillar key 'web' is missing; ; [web1]"},
		"from a file":       {schema("a: 1", "s.json") + "-- s.json --\n\ufeff{\"properties\": {\"a\": {\"$ref\": \"#/$defs/a\"}}, \"$defs\": {\"a\": {\"enum\": [2]}}}", at("1"), "one of [2]"},
		"ignored":           {schema("web:\n  port: '80'  # saltern: ignore=pillar-schema", port), "", ""},
		"an unknown value":  {schema(asks+"web:\n  port: {{ x }}", port), waits, ""},
		"an unknown key":    {schema(asks+"web:\n  {{ x }}: 80", port), waits, ""},
		"beside an unknown": {schema(asks+"a: {{ x }}\nweb:\n  port: 'x'", port), waits + ", " + at("4"), ""},
		"an unknown if":     {schema(asks+"a: {{ x }}\nb: 1", "{if: {properties: {a: {type: string}}}, else: {properties: {b: {const: 2}}}}"), waits, ""},
	})
}

func TestASchemaQuotesNoValue(t *testing.T) {
	in := example{tree: `-- pillar/data.sls --
db: {name: hunter2, user: hunter2, host: hunter2, size: 271828}
tokens: {hunter2: 1}
-- saltern.yaml --
saltern:
  pillar_schemas:
    - schema:
        properties:
          tokens: {additionalProperties: {type: string}}
          db:
            properties: {name: {pattern: '^x'}, user: {enum: [x]}, host: {format: ipv4}, size: {multipleOf: 1000}}
`}.load(t)
	for _, hide := range []bool{false, true} {
		found := in.build(t, func(o *compiler.Options) { o.HideSecrets = hide }).Report().Diagnostics
		if len(found) != 5 {
			t.Errorf("got %s", encode(found))
		}
		for _, d := range found {
			if text := d.Message + d.Hint + d.State; d.Code != diag.PillarSchema || strings.Contains(text, "hunter2") || strings.Contains(text, "271828") {
				t.Errorf("got %s", encode(d))
			}
		}
	}
}
