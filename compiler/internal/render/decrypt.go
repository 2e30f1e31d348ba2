package render

import (
	"strings"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

const blockStart, blockEnd = "-----BEGIN PGP MESSAGE-----", "-----END PGP MESSAGE-----"

// Decrypted returns a copy of frozen data with its gpg blocks opened. It raises if one cannot be.
func (s *Session) Decrypted(v Value, at source.Loc) Value {
	opened := map[Value]Value{}
	var open func(v Value, at source.Loc) Value
	open = func(v Value, at source.Loc) Value {
		switch v := v.(type) {
		case string:
			return s.decryptText(v, at)
		case *value.List:
			if opened[v] == nil {
				list := value.NewList(make([]Value, len(v.Items)))
				for i, item := range v.Items {
					list.Items[i] = open(item, at.At(v.Mark(i).Val))
				}
				list.Marks, list.Shared, opened[v] = v.Marks, v.Shared, list
			}
			return opened[v]
		case *value.Dict:
			if opened[v] == nil {
				d, marks := value.NewDict(v.Len()), make([]value.Mark, v.Len())
				for i, e := range v.Entries() {
					marks[i] = v.Mark(i)
					d.Set(e.Key, open(e.Val, at.At(marks[i].Val)))
				}
				d.SetMarks(marks)
				d.Ordered, d.Shared, opened[v] = v.Ordered, v.Shared, d
			}
			return opened[v]
		}
		return v
	}
	return open(v, at)
}

func (s *Session) decryptText(text string, at source.Loc) string {
	var plain strings.Builder
	rest := text
	for {
		before, after, starts := strings.Cut(rest, blockStart)
		body, after, ends := strings.Cut(after, blockEnd)
		if !starts || !ends {
			break
		}
		opened, err := s.Decrypt(blockStart + body + blockEnd)
		if err != nil {
			e := value.Errorf(rendererError, "a gpg block cannot be decrypted: %v", err).WithHint("encrypt it for the key in gpg_key, and keep its lines as they are under a |")
			if pos := at.Pos(); pos.File != nil {
				e.Cause = pos
			}
			panic(e)
		}
		plain.WriteString(before + opened)
		rest = after
	}
	if len(rest) == len(text) {
		return text
	}
	// As in Salt, the line breaks that end a block or its contents are dropped.
	return strings.TrimRight(plain.String()+rest, "\n")
}
