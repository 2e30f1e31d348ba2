package render

import (
	"crypto/sha256"
	"encoding/base64"
	"regexp"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/standin"
	"github.com/saltern/saltern/compiler/internal/value"
)

const blockStart, blockEnd = "-----BEGIN PGP MESSAGE-----", "-----END PGP MESSAGE-----"

// Decrypted returns a copy of frozen data with its gpg blocks opened, and raises if one cannot be.
// Without a key, each block gives way to a stand-in.
func (s *Session) Decrypted(v Value, at source.Loc, hasKey bool) Value {
	decrypt := s.Decrypt
	if !hasKey {
		decrypt = standInFor
	}
	opened := map[Value]Value{}
	var open func(v Value, at source.Loc) Value
	open = func(v Value, at source.Loc) Value {
		switch v := v.(type) {
		case string:
			return decryptText(v, at, decrypt)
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

func standInFor(block string) (string, error) {
	digest := sha256.Sum256([]byte(block))
	return standin.For(digest[:]), nil
}

func decryptText(text string, at source.Loc, decrypt func(string) (string, error)) string {
	var plain strings.Builder
	rest := text
	for {
		before, after, starts := strings.Cut(rest, blockStart)
		body, after, ends := strings.Cut(after, blockEnd)
		if !starts || !ends {
			break
		}
		opened, err := decrypt(blockStart + body + blockEnd)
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

// decryptedText opens the gpg blocks of a text that is still to be parsed, as #!gpg|yaml does.
func (s *Session) decryptedText(text *source.Text, hasKey bool) *source.Text {
	b, copied := source.Builder{From: text}, 0
	for {
		before, after, starts := strings.Cut(text.Text[copied:], blockStart)
		body, _, ends := strings.Cut(after, blockEnd)
		if !starts || !ends {
			b.Copy(copied, len(text.Text), 0)
			return b.Text()
		}
		start, block := copied+len(before), blockStart+body+blockEnd
		var plain string
		switch isBinary := strings.Contains(before[max(len(before)-64, 0):], "!!binary"); {
		case hasKey:
			plain = decryptText(unindent().ReplaceAllString(block, "\n"), source.Loc{Text: text, Offset: int32(start)}, s.Decrypt)
		case isBinary:
			plain = base64.StdEncoding.EncodeToString([]byte(decryptText(block, source.Loc{}, standInFor)))
		default:
			plain = decryptText(block, source.Loc{}, standInFor)
		}
		b.Copy(copied, start, 0)
		b.Insert(plain, start, 0)
		copied = start + len(block)
	}
}

var unindent = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\n +`) })
