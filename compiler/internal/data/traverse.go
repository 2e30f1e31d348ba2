// Package data holds Salt's rules for reaching into nested data and merging it.
package data

import (
	"strings"

	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/internal/yaml"
)

// Value is a Python value.
type Value = value.Value

// Traverse follows a path such as "users:0:name" through dicts and lists.
func Traverse(root Value, path, delimiter string) (Value, bool) {
	if delimiter == "" {
		panic(value.Errorf(value.ValueError, "the delimiter is empty"))
	}
	for more := true; more; {
		var key string
		var ok bool
		key, path, more = strings.Cut(path, delimiter)
		if d, isDict := root.(*value.Dict); isDict {
			if root, ok = d.GetString(key); !ok && (MayBeTyped(key) || d.MayHaveMore()) {
				root, ok = step(d, key)
			}
		} else {
			root, ok = step(root, key)
		}
		if !ok {
			return nil, false
		}
	}
	return root, true
}

// SurelyHas reports whether a path with colons leads to a value, whatever the unknowns are.
func SurelyHas(root *value.Dict, path string) bool {
	found, ok := Traverse(root, path, ":")
	if !ok || !value.IsUnknown(found) {
		return ok
	}
	var parent Value = root
	if cut := strings.LastIndexByte(path, ':'); cut >= 0 {
		parent, _ = Traverse(root, path[:cut], ":")
		path = path[cut+1:]
	}
	d, isDict := parent.(*value.Dict)
	return isDict && d.Has(path)
}

// TraverseKeys is Traverse for a path that may also be an integer or a list of keys.
func TraverseKeys(root, path Value, delimiter string) (Value, bool) {
	if text, ok := value.AsString(path); ok {
		return Traverse(root, text, delimiter)
	}
	keys := []Value{path}
	if _, single := value.AsInt(path); !single {
		keys = value.Items(path)
	}
	for _, key := range keys {
		var ok bool
		if root, ok = step(root, key); !ok {
			return nil, false
		}
	}
	return root, true
}

func step(from, key Value) (Value, bool) {
	if list, ok := value.AsList(from); ok {
		if text, isText := key.(string); isText {
			if n, isNumber := value.ParseInt(text, 10); isNumber {
				key = n
			}
		}
		// A dict within the list is asked first, even for a number.
		for _, item := range list.Items {
			if value.IsUnknown(item) {
				return &value.Unknown{}, true
			}
			if d, ok := item.(*value.Dict); ok {
				if v, ok := d.Lookup(key); ok {
					return v, true
				}
			}
		}
	}
	v, ok := value.Item(from, key)
	if text, isText := key.(string); !ok && isText && MayBeTyped(text) {
		if d, isDict := from.(*value.Dict); isDict {
			return value.Item(d, typedKey(text))
		}
	}
	return v, ok
}

// MayBeTyped reports whether a path's key could also stand for a number, a
// boolean, None or another string, as Salt tries when the key itself is absent.
func MayBeTyped(key string) bool {
	return key != "" && (key == "None" || !yaml.IsPlainString(key) || strings.IndexByte(`'" `, key[0]) >= 0 || key[len(key)-1] == ' ')
}

func typedKey(key string) (typed Value) {
	if key == "None" {
		return nil
	}
	typed = key
	if strings.TrimSpace(key) == "" || (strings.Contains(key, "_") && strings.Trim(key, "0123456789_") == "") {
		return key
	}
	value.Try(func() { typed = yaml.Load(key, yaml.Filter).Value }, value.ValueError)
	return typed
}
