package fleet

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/saltern/saltern/compiler"
)

// MineEntry is one function's data, with the target that its minion lets read it, if any.
type MineEntry struct {
	Data    json.RawMessage
	Readers *compiler.Target
}

// parseMine reads a mine as Salt stores it.
func parseMine(text string) (map[string]MineEntry, error) {
	if text == "" {
		return nil, nil
	}
	var functions map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &functions) != nil {
		return nil, errors.New("the mine must be an object")
	}
	mine := make(map[string]MineEntry, len(functions))
	for name, data := range functions {
		var wrapped map[string]json.RawMessage
		entry := MineEntry{Data: data}
		if json.Unmarshal(data, &wrapped) == nil && wrapped["__saltmine_acl__"] != nil {
			if entry.Data = wrapped["__data__"]; wrapped["allow_tgt"] != nil {
				var matcher string
				_ = json.Unmarshal(wrapped["allow_tgt_type"], &matcher) // anything but a string is the default
				entry.Readers = new(TargetOf(wrapped["allow_tgt"], matcher))
			}
		}
		mine[name] = entry
	}
	return mine, nil
}

// TargetOf reads a target that is a text, or a list of names.
func TargetOf(expression json.RawMessage, matcher string) compiler.Target {
	target := compiler.Target{Matcher: cmp.Or(matcher, "glob"), ExactPillar: true}
	var names []string
	if json.Unmarshal(expression, &target.Expression) != nil && json.Unmarshal(expression, &names) == nil {
		separator := ","
		if target.Matcher == "compound" {
			separator = " "
		}
		target.Expression = strings.Join(names, separator)
	}
	return target
}
