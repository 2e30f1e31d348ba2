// Package part holds pieces of text that many minions share, or that differ only a little between them.
package part

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
)

// Part is a text, kept whole or as its difference from another. It is never changed.
type Part struct {
	SHA256 [sha256.Size]byte
	// Base is nil if Data is the text itself. A base has no base.
	Base *Part
	Data []byte
	dict func() *s2.Dict
}

// New keeps a copy of a text.
func New(text []byte) *Part { return &Part{SHA256: sha256.Sum256(text), Data: slices.Clone(text)} }

// NewBase is New for a text that others will be kept as differences from.
func NewBase(text []byte) *Part {
	p := New(text)
	p.dict = sync.OnceValue(func() *s2.Dict { return s2.MakeDict(slices.Clone(p.Data), nil) })
	return p
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// Like keeps a text that resembles the base's.
func (p *Part) Like(text []byte) *Part {
	// The first text is the base itself, and one minion has no other.
	if bytes.Equal(text, p.Data) {
		return p
	}
	dict := p.dict()
	if dict == nil {
		return New(text)
	}
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	*buffer = dict.Encode((*buffer)[:cap(*buffer)], text)
	return &Part{SHA256: sha256.Sum256(text), Base: p, Data: slices.Clone(*buffer)}
}

// A damaged difference could claim any length.
const maxRestored = 128 << 20

// Restore makes a part of the Data that Like gave. It returns nil if that is damaged.
func (p *Part) Restore(data []byte) *Part {
	if size, err := s2.DecodedLen(data); err != nil || size > maxRestored || p.dict() == nil {
		return nil
	}
	text, err := p.dict().Decode(nil, data)
	if err != nil {
		return nil
	}
	return &Part{SHA256: sha256.Sum256(text), Data: text}
}

// Append writes the text.
func (p *Part) Append(out []byte) []byte {
	if p.Base == nil {
		return append(out, p.Data...)
	}
	size, _ := s2.DecodedLen(p.Data) // Like made it
	out = slices.Grow(out, size)
	_, _ = p.Base.dict().Decode(out[len(out):len(out)+size], p.Data)
	return out[:len(out)+size]
}
