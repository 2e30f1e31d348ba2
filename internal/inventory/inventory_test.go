package inventory

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saltern/saltern/internal/testsite"
)

func load(t *testing.T, files testsite.Files) (string, error) {
	t.Helper()
	loaded, err := Load(Files{Grains: filepath.Join(files.WriteTo(t, t.TempDir()), "in")})
	if err != nil {
		return "", err
	}
	var text string
	for _, m := range loaded.Minions {
		text += m.ID + strings.Join(strings.Fields(m.Grains), "")
	}
	return fmt.Sprint(text, len(loaded.Warnings)), nil
}

const (
	header  = "Executing job with jid 20250102030405060708\n-------------------------------------------\n\n"
	trailer = "\nERROR: Minions returned with non-zero exit code\n"
)

func TestInventoriesAsPeopleMakeThem(t *testing.T) {
	const a, b = `{"id":"a","n":1}`, `{"id":"b","up":true}`
	const both = "a" + a + "b" + b
	for name, c := range map[string]struct {
		files testsite.Files
		want  string
	}{
		"static":                {testsite.Files{"in": `{"b": ` + b + `, "a": ` + a + "}"}, both + "0"},
		"not static":            {testsite.Files{"in": "{\n \"a\": " + a + "\n}\n{\"c\": \"Minion did not return. [Not connected]\"}\n{\"b\": " + b + "}"}, both + "1"},
		"Windows":               {testsite.Files{"in": "\ufeff{\"a\":\r\n" + a + ",\r\n\"c\": false}\r\n"}, "a" + a + "1"},
		"YAML":                  {testsite.Files{"in": "a:\n  id: a\n  n: 1\nb: {id: b, up: yes}"}, both + "0"},
		"salt-call":             {testsite.Files{"in": `{"local": ` + a + "}"}, "a" + a + "0"},
		"salt-ssh":              {testsite.Files{"in": `{"a": ` + a + `, "x": {"retcode": 255, "stderr": "ssh: no route", "stdout": ""}, "y": "ssh: connect to host y"}`}, "a" + a + "2"},
		"salt-ssh in a folder":  {testsite.Files{"in/a.json": a, "in/x.yaml": "retcode: 255\nstderr: denied", "in/y.yaml": "z: {stdout: '', stderr: x}"}, "a" + a + "2"},
		"a grain called stderr": {testsite.Files{"in": `{"a": {"os": "Arch", "stderr": 1}}`}, `a{"os":"Arch","stderr":1}0`},
		"-v and a trailer":      {testsite.Files{"in": header + `{"a": ` + a + `, "c": "Minion did not return."}` + trailer}, "a" + a + "1"},
		"YAML and a trailer":    {testsite.Files{"in": header + "a: " + a + trailer}, "a" + a + "0"},
		"log lines":             {testsite.Files{"in": "[WARNING ] slow\r\n" + `{"a": ` + a + "}"}, "a" + a + "0"},
		"one's grains":          {testsite.Files{"in": a}, "a" + a + "0"},
		"a minion called id":    {testsite.Files{"in": `{"id": {}}`}, "id{}0"},
		"folder": {testsite.Files{
			"in/x.json": `{"local": ` + a + "}", "in/b.yml": "b: " + b, "in/c.example.com.yaml": "os: Arch", "in/README.md": "text", "in/.hidden.json": "",
		}, both + `c.example.com{"os":"Arch"}0`},
	} {
		if got, err := load(t, c.files); got != c.want {
			t.Errorf("%s gives %s, %v", name, got, err)
		}
	}
}

func TestBadInventoriesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"": "it is empty", "[1]": "must map minions' names", "just text": "must map minions' names", "a: [": "neither JSON nor YAML",
		"{\"a\": {},\n\"b\": {\"x\": 1,}}": "invalid JSON on line 2", `{"a": {"x": 1}`: "invalid JSON", `{"a": [1]}`: `"a" has [1]`,
		`{"a": {}} {"a": {}}`: "given twice", `{"../a": {}}`: "not a minion's name", "a: \xe9": "not UTF-8",
		"No minions matched the target. No command was sent.\nERROR: No return received": "No minions matched", header + `{"a": {,}}`: "invalid JSON on line 4",
		`{"retcode": 255, "stderr": "x"}`: "salt-ssh",
	} {
		if _, err := load(t, testsite.Files{"in": text}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{`{"a": {"id": "a"}} {"b": false}`, "local:\n  id: a", `{"id": "a"}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		table := Table{Kind: Grains}
		if table.Parse(text, "") != nil {
			return
		}
		for id, grains := range table.Entries {
			if !json.Valid([]byte(grains)) || CheckID(id) != nil {
				t.Fatalf("%q has %s", id, grains)
			}
		}
	})
}
