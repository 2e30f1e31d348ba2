package inventory

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler"
)

// member is a key of an object, with its value's JSON.
type member struct{ key, value string }

// parse reads YAML, or one JSON object after another. whole is the same text as JSON.
func parse(text string) (members []member, whole string, err error) {
	members, jsonErr := split(text)
	if jsonErr == nil {
		return members, strings.TrimSpace(text), nil
	}
	start := strings.TrimSpace(text)
	looksLikeJSON := strings.HasPrefix(strings.Join(strings.Fields(start[:min(len(start), 100)]), ""), `{"`)
	if looksLikeJSON {
		return nil, "", jsonErr
	}
	if whole, err = compiler.YAMLToJSON(text); err != nil {
		return nil, "", fmt.Errorf("it is neither JSON nor YAML: %w", err)
	}
	if members, err = split(whole); err != nil {
		return nil, "", errNoMapping
	}
	return members, whole, nil
}

// remark matches what Salt prints around its data: the header of -v or --show-jid, log lines, errors, and the table of --summary.
// Each starts in the first column with what neither JSON nor a minion's entry in YAML can.
var remark = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(Executing (job with jid|run on) |jid: \d{20}$|-{4,}$|ERROR: +[A-Za-z]+ |` +
		`\[(CRITICAL|ERROR|WARNING|INFO|DEBUG) *\] |No minions matched the target|Summary$|# of [Mm]inions |Minions (which did not return|with failures): )`)
})

// withoutRemarks blanks Salt's own lines, so that the others keep their numbers.
func withoutRemarks(text string) (data string, remarks []string) {
	var kept strings.Builder
	at, copied := 0, 0
	for line := range strings.Lines(text) {
		if content := strings.TrimRight(line, "\r\n"); line[0] != ' ' && remark().MatchString(content) {
			kept.WriteString(text[copied:at])
			remarks, copied = append(remarks, content), at+len(content)
		}
		at += len(line)
	}
	if remarks == nil {
		return text, nil
	}
	kept.WriteString(text[copied:])
	return strings.TrimRight(kept.String(), "\r\n") + "\n", remarks
}

var errNoMapping = errors.New("it must map minions' names to their data, as `salt '*' grains.items --out=json --static` prints them")

// length measures a JSON value without keeping it.
type length int

func (l *length) UnmarshalJSON(text []byte) error {
	*l = length(len(text))
	return nil
}

// split returns the members of each object in a text, as slices of that text.
func split(text string) (members []member, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	fail := func(err error) ([]member, error) {
		at := int(decoder.InputOffset())
		// The decoder counts from the start of a value, so a whole pass finds the true place.
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(length))); ok && int(syntax.Offset) > at {
			at, err = int(syntax.Offset), syntax
		}
		return nil, fmt.Errorf("invalid JSON on line %d: %w", 1+strings.Count(text[:max(min(at, len(text))-1, 0)], "\n"), err)
	}
	for {
		switch opening, err := decoder.Token(); {
		case errors.Is(err, io.EOF):
			return members, nil
		case err != nil:
			return fail(err)
		case opening != json.Delim('{'):
			return nil, errNoMapping
		}
		for decoder.More() {
			key, err := decoder.Token()
			var size length
			if err == nil {
				err = decoder.Decode(&size)
			}
			if err != nil {
				return fail(err)
			}
			end := int(decoder.InputOffset())
			members = append(members, member{key.(string), text[end-int(size) : end]})
		}
		if _, err := decoder.Token(); err != nil {
			return fail(err)
		}
	}
}

func memberOf(object, key string) string {
	members, _ := split(object)
	if i := slices.IndexFunc(members, func(m member) bool { return m.key == key }); i >= 0 {
		return members[i].value
	}
	return ""
}

func textOf(object, key string) (text string) {
	_ = json.Unmarshal([]byte(memberOf(object, key)), &text) // anything but a string gives ""
	return text
}

func idOf(members []member) (id string) {
	if i := slices.IndexFunc(members, func(m member) bool { return m.key == "id" }); i >= 0 && !isNoAnswer(members[i].value) {
		_ = json.Unmarshal([]byte(members[i].value), &id) // anything but a string gives ""
	}
	return id
}

// Overlay lays the members of JSON objects over one another. A key keeps its first place, and a later null removes it.
func Overlay(objects ...string) (string, error) {
	var merged []member
	position := map[string]int{}
	for layer, object := range objects {
		members, err := split(object)
		if err != nil {
			return "", errors.New("it must be a JSON object")
		}
		for _, m := range members {
			if m.value == "null" && layer > 0 {
				m.value = ""
			}
			if i, known := position[m.key]; known {
				merged[i] = m
			} else {
				position[m.key], merged = len(merged), append(merged, m)
			}
		}
	}
	out := []byte{'{'}
	for _, m := range slices.DeleteFunc(merged, func(m member) bool { return m.value == "" }) {
		key, _ := json.Marshal(m.key) // a string cannot fail
		out = append(append(append(append(out, key...), ':'), m.value...), ',')
	}
	return strings.TrimSuffix(string(out), ",") + "}", nil
}
