// Package archive is the format of saved results: a list of entries, each encrypted with a key of its own.
//
// The caller derives an entry's key from all that its result was computed from. So only someone who has those
// inputs can read the entry, and one that is out of date, damaged or another program's simply does not open.
// What entries share is stored once, as an object. An object's key lies within the entries that refer to it.
package archive

import (
	"bufio"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"slices"
	"sync/atomic"
)

// Key opens an entry.
type Key = [sha256.Size]byte

const keySize = 16

type secretKey [keySize]byte

// An archive is a random salt, and then frames. Each is a kind, a length and that many bytes.
const (
	// An object is encrypted bytes, and a label plain ones. Each is known by its number among its kind.
	objectFrame = iota
	labelFrame
	// An entry is its name, its label's number, and encrypted bytes.
	entryFrame
)

// derive makes the key of one text in one archive. No key encrypts two texts, so the nonce can be fixed.
func derive(salt secretKey, key Key, name string) secretKey {
	sum := sha256.Sum256(slices.Concat(salt[:], key[:], []byte(name)))
	return secretKey(sum[:])
}

var nonce [12]byte

func (k secretKey) aead() cipher.AEAD {
	block, _ := aes.NewCipher(k[:]) // the size is right
	aead, _ := cipher.NewGCM(block) // as is that of the block
	return aead
}

// reference leads to an object.
type reference struct {
	number int
	key    secretKey
}

// Writer writes an archive. It belongs to one goroutine.
type Writer struct {
	out *bufio.Writer
	// secret is never written, so that an object cannot be found by guessing its text.
	salt, secret secretKey
	labels       map[string]int
	byPointer    map[any]reference
	byKey        map[secretKey]int
	// text and frame are reused for each entry.
	text, frame []byte
}

// NewWriter starts an archive.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{out: bufio.NewWriterSize(out, 64<<10), labels: map[string]int{}, byPointer: map[any]reference{}, byKey: map[secretKey]int{}}
	_, _ = rand.Read(w.salt[:]) // it never fails
	_, _ = rand.Read(w.secret[:])
	_, _ = w.out.Write(w.salt[:]) // Close tells
	return w
}

// Add writes an entry, under a name that no other has. Its name and label can be read without the key.
func (w *Writer) Add(name, label string, key Key, code func(*Coder)) {
	number, known := w.labels[label]
	if !known {
		number = len(w.labels)
		w.labels[label] = number
		w.write(labelFrame, []byte(label))
	}
	body, head := Coder{writer: w, data: w.text[:0]}, Coder{writer: w, data: w.frame[:0]}
	code(&body)
	String(&head, &name)
	Int(&head, &number)
	w.text, w.frame = body.data, derive(w.salt, key, name).aead().Seal(head.data, nonce[:], body.data, nil)
	w.write(entryFrame, w.frame)
}

// addObject stores equal texts once.
func (w *Writer) addObject(text []byte) reference {
	key := derive(w.secret, sha256.Sum256(text), "")
	number, known := w.byKey[key]
	if !known {
		number = len(w.byKey)
		w.byKey[key] = number
		w.write(objectFrame, key.aead().Seal(text[:0], nonce[:], text, nil))
	}
	return reference{number, key}
}

func (w *Writer) write(kind byte, frame []byte) {
	_, _ = w.out.Write(binary.AppendUvarint(append(w.out.AvailableBuffer(), kind), uint64(len(frame)))) // Close tells
	_, _ = w.out.Write(frame)
}

// Close ends the archive, and returns the first failure to write.
func (w *Writer) Close() error { return w.out.Flush() }

// Reader reads an archive. It is safe for concurrent use.
type Reader struct {
	salt    secretKey
	labels  []string
	entries map[string]entry
	objects [][]byte
	// opened holds what has been made of each object.
	opened []atomic.Pointer[openedObject]
}

type entry struct {
	label  int
	sealed []byte
}

// NewReader takes the entries of an archive, up to any place where it is cut short.
func NewReader(data []byte) *Reader {
	r, c := &Reader{entries: map[string]entry{}}, Coder{data: data}
	attempt(func() {
		for Fixed(&c, r.salt[:]); len(c.data) > 0; {
			switch kind, frame := c.take(1)[0], c.take(c.length()); kind {
			case objectFrame:
				r.objects = append(r.objects, frame)
			case labelFrame:
				r.labels = append(r.labels, string(frame))
			default:
				head, name, label := Coder{data: frame}, "", 0
				String(&head, &name)
				if Int(&head, &label); uint(label) < uint(len(r.labels)) {
					r.entries[name] = entry{label, head.data}
				}
			}
		}
	})
	r.opened = make([]atomic.Pointer[openedObject], len(r.objects))
	return r
}

// Label returns an entry's. It may have been damaged, so it must be one of the things that the key is derived from.
func (r *Reader) Label(name string) (label string, found bool) {
	e, found := r.entries[name]
	if !found {
		return "", false
	}
	return r.labels[e.label], true
}

// Open reads an entry, and reports whether that worked. If not, code may have filled in a part of its result.
func (r *Reader) Open(name string, key Key, code func(*Coder)) bool {
	return attempt(func() { r.decode(r.entries[name].sealed, derive(r.salt, key, name), len(r.objects), code) })
}

// decode lets code refer only to the first so many objects, so that none can lead back to itself.
func (r *Reader) decode(sealed []byte, key secretKey, objects int, code func(*Coder)) {
	text, err := key.aead().Open(nil, nonce[:], sealed, nil)
	require(err == nil)
	c := Coder{reader: r, data: text, objects: objects}
	code(&c)
	require(len(c.data) == 0)
}

type unreadable struct{}

func require(ok bool) {
	if !ok {
		panic(unreadable{})
	}
}

func attempt(read func()) (ok bool) {
	defer func() {
		if raised := recover(); raised != nil && raised != (unreadable{}) {
			panic(raised)
		}
	}()
	read()
	return true
}
