package yaml

import (
	"sort"
	"strings"

	"github.com/saltern/saltern/compiler/internal/value"
)

// Pattern is a parsed text from which others are quickly read that differ in a few letters or digits,
// as the renders of one file for several minions do.
type Pattern struct {
	text string
	root *value.Dict
}

// NewPattern parses a text in the Renderer dialect. It returns nil unless that is a mapping in the plain subset.
func NewPattern(text string) *Pattern {
	v, ok := loadPlain(text, Renderer)
	if root, isDict := v.(*value.Dict); ok && isDict && root.Len() > 0 && isBlock(text, root) {
		return &Pattern{text, root}
	}
	return nil
}

// isBlock reports whether a document's mapping starts at the start of a line, and outside brackets.
func isBlock(text string, root *value.Dict) bool {
	r := plainReader{text: text}
	r.skipStart()
	return r.column() == 0 && r.at == int(root.Mark(0).Key)
}

// Root is the pattern's own data.
func (p *Pattern) Root() *value.Dict { return p.root }

// Load returns what a text holds, and shares the unchanged containers with the pattern. It returns nil unless
// the texts differ only by letters and digits within values, which leaves every structure and place as it is.
func (p *Pattern) Load(text string) *value.Dict {
	changes, ok := changedLetters(p.text, text)
	if !ok || (len(changes) > 0 && changes[0] < p.root.Mark(0).Key) {
		return nil
	}
	r := plainReaders.Get().(*plainReader)
	defer plainReaders.Put(r)
	r.text, r.dialect, r.declined = text, Renderer, false
	if patched := r.patch(p.root, int(p.root.Mark(0).Key), 0, false, changes); !r.declined {
		return patched.(*value.Dict)
	}
	return nil
}

func isAlphanumeric(c byte) bool { return value.IsDigit(c) || (c|0x20 >= 'a' && c|0x20 <= 'z') }

// changedLetters lists the offsets at which two texts differ. ok is false unless both have a letter or digit at each.
func changedLetters(old, text string) (offsets []int32, ok bool) {
	const stride = 64
	for start := 0; len(old) == len(text) && start < len(text); start += stride {
		end := min(start+stride, len(text))
		if old[start:end] == text[start:end] {
			continue
		}
		for i := start; i < end; i++ {
			if old[i] != text[i] && (!isAlphanumeric(old[i]) || !isAlphanumeric(text[i])) {
				return nil, false
			} else if old[i] != text[i] {
				offsets = append(offsets, int32(i))
			}
		}
	}
	return offsets, len(old) == len(text)
}

// patch reads anew those scalars of a node at start that hold the changes. parent is the column of the block around it.
func (r *plainReader) patch(old Value, start, parent int, inFlow bool, changes []int32) Value {
	if len(changes) == 0 || r.declined {
		return old
	}
	var count int
	var mark func(int) value.Mark
	switch old := old.(type) {
	case *value.Dict:
		count, mark = old.Len(), old.Mark
	case *value.List:
		count, mark = len(old.Items), old.Mark
	default:
		return r.scalarAt(start, parent, inFlow)
	}
	// A mapping's first key cannot be in brackets, so these open the container itself.
	if inFlow = inFlow || r.text[start] == '[' || r.text[start] == '{'; !inFlow {
		parent = start - r.lineStart(start)
	}
	patched := value.Revision(old)
	for len(changes) > 0 && !r.declined {
		i := sort.Search(count, func(i int) bool { return mark(i).Key > changes[0] }) - 1
		if i < 0 || changes[0] < mark(i).Val {
			return r.decline()
		}
		own := sort.Search(len(changes), func(j int) bool { return i+1 < count && changes[j] >= mark(i+1).Key })
		child := value.ChildAt(patched, i)
		*child, changes = r.patch(*child, int(mark(i).Val), parent, inFlow, changes[:own]), changes[own:]
		// Without a value, the mark is not where one would start.
		r.declined = r.declined || *value.ChildAt(old, i) == nil
	}
	return patched
}

func (r *plainReader) lineStart(at int) int { return strings.LastIndexByte(r.text[:at], '\n') + 1 }

func (r *plainReader) scalarAt(start, parent int, inFlow bool) Value {
	if r.at, r.line = start, r.lineStart(start); inFlow {
		return r.flowNode(parent, 0, true)
	}
	return r.node(parent, 0, false)
}
