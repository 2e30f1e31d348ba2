package value

import "strings"

// Renamer puts one word in place of another, in the texts of frozen values.
type Renamer struct {
	From, To string
	// Failed is set if the word stands where it cannot be replaced, such as in a key, or if a value is neither plain data nor hidden.
	Failed bool

	shared            map[Value]Value
	last, lastRenamed Value
}

// Rename returns v itself if it does not hold the word, and else a frozen value that shares the rest with v.
func (r *Renamer) Rename(v Value) Value {
	switch typed := v.(type) {
	case string:
		if strings.Contains(typed, r.From) {
			return r.renameText(v)
		}
	case Markup:
		return Markup(strings.ReplaceAll(string(typed), r.From, r.To))
	case Bytes:
		r.Failed = r.Failed || strings.Contains(string(typed), r.From)
	case *Unknown:
		r.Failed = r.Failed || !IsHidden(v) || strings.Contains(typed.Text, r.From)
	case *List, *Dict:
		if !headerOf(v).Shared {
			return r.renameWithin(v)
		}
		if r.shared[v] == nil {
			if r.shared == nil {
				r.shared = map[Value]Value{}
			}
			// A container that holds itself cannot be copied from the inside out.
			r.shared[v] = Rest
			r.shared[v] = r.renameWithin(v)
		}
		r.Failed = r.Failed || r.shared[v] == Value(Rest)
		return r.shared[v]
	default:
		r.Failed = r.Failed || !IsScalar(v)
	}
	return v
}

func (r *Renamer) renameText(text Value) Value {
	// One text is often the result of one step and an argument of the next.
	if text != r.last {
		r.last, r.lastRenamed = text, strings.ReplaceAll(text.(string), r.From, r.To)
	}
	return r.lastRenamed
}

func (r *Renamer) renameWithin(container Value) Value {
	made := container
	d, isDict := container.(*Dict)
	for i := range Len(container) {
		if isDict && !Identical(r.Rename(d.entries[i].Key), d.entries[i].Key) {
			r.Failed = true
		}
		old := *ChildAt(container, i)
		if child := r.Rename(old); !Identical(child, old) {
			if made == container {
				made = shallow(container)
				headerOf(made).Shared = headerOf(container).Shared
			}
			*ChildAt(made, i) = child
		}
	}
	return made
}
