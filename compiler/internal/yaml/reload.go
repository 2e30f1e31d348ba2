package yaml

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/saltern/saltern/compiler/internal/value"
)

// Larger data goes through its text, where the limits are checked.
const maxReloadedValues, maxReloadedBytes = 50_000, 1 << 20

// Reload returns what the Filter dialect reads from a container's dump in flow style, without making the text.
// size counts the values. ok is false for anything but plain data and hidden values.
func Reload(v Value) (copied Value, size int, ok bool) {
	var r reloader
	copied = r.copy(v, 0)
	return copied, r.values, !r.declined && !value.IsScalar(v) && !value.IsUnknown(v)
}

type reloader struct {
	values, bytes int
	declined      bool
}

func (r *reloader) copy(v Value, depth int) Value {
	if r.values++; r.values > maxReloadedValues || depth > value.MaxDepth/2 {
		r.declined = true
	}
	if r.declined {
		return nil
	}
	switch typed := v.(type) {
	case nil, bool, int:
	case float64:
		r.declined = math.IsNaN(typed)
	case string:
		r.checkText(typed)
	case *value.Unknown:
		r.checkText(typed.Text)
		r.declined = r.declined || !value.IsHidden(v)
	case *value.List:
		list := value.ListWithRoom(len(typed.Items))
		for _, item := range typed.Items {
			list.Items = append(list.Items, r.copy(item, depth+1))
		}
		return list
	case *value.Dict:
		return r.copyDict(typed, depth)
	default:
		r.declined = true
	}
	return v
}

func (r *reloader) checkText(text string) {
	r.bytes += len(text)
	r.declined = r.declined || r.bytes > maxReloadedBytes || !utf8.ValidString(text)
}

func (r *reloader) copyDict(d *value.Dict, depth int) Value {
	return value.BuildDict(d.Entries(), func(entries []value.Entry) {
		for i, e := range entries {
			key, isText := e.Key.(string)
			if r.checkText(key); !isText || key == "<<" {
				r.declined = true
				return
			}
			entries[i].Val = r.copy(e.Val, depth+1)
		}
		if !d.Ordered && !r.declined {
			slices.SortFunc(entries, func(a, b value.Entry) int { return strings.Compare(a.Key.(string), b.Key.(string)) })
		}
	})
}
