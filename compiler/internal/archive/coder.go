package archive

import (
	"bytes"
	"encoding/binary"
	"reflect"
)

// Coder either writes values or reads them into the same places, so one function describes a type for both.
type Coder struct {
	// writer is nil while reading.
	writer *Writer
	reader *Reader
	// data is what has been written, or what is left to read.
	data    []byte
	objects int
}

// IsReading reports whether the coder fills values in. While it is not, they must not be assigned to, since others may be reading them.
func (c *Coder) IsReading() bool { return c.writer == nil }

func (c *Coder) take(count int) (taken []byte) {
	require(count <= len(c.data))
	taken, c.data = c.data[:count], c.data[count:]
	return taken
}

// length reads a count of things that each take at least a byte.
func (c *Coder) length() (count int) {
	Int(c, &count)
	require(uint(count) <= uint(len(c.data)))
	return count
}

// Int codes a number.
func Int[T ~int | ~int32 | ~uint8 | ~uint32 | ~uint64](c *Coder, number *T) {
	if !c.IsReading() {
		c.data = binary.AppendUvarint(c.data, uint64(*number))
		return
	}
	read, width := binary.Uvarint(c.data)
	require(width > 0)
	*number, c.data = T(read), c.data[width:]
}

// Bool codes some flags.
func Bool(c *Coder, flags ...*bool) {
	for _, flag := range flags {
		switch {
		case c.IsReading():
			*flag = c.take(1)[0] != 0
		case *flag:
			c.data = append(c.data, 1)
		default:
			c.data = append(c.data, 0)
		}
	}
}

// String codes a text.
func String[T ~string](c *Coder, text *T) {
	if c.IsReading() {
		*text = T(c.take(c.length()))
	} else {
		c.data = append(binary.AppendUvarint(c.data, uint64(len(*text))), *text...)
	}
}

// Strings codes some texts.
func Strings(c *Coder, texts ...*string) {
	for _, text := range texts {
		String(c, text)
	}
}

// Bytes codes bytes of any number.
func Bytes(c *Coder, data *[]byte) {
	if c.IsReading() {
		*data = bytes.Clone(c.take(c.length()))
	} else {
		c.data = append(binary.AppendUvarint(c.data, uint64(len(*data))), *data...)
	}
}

// Fixed codes bytes whose number is known.
func Fixed(c *Coder, data []byte) {
	if c.IsReading() {
		copy(data, c.take(len(data)))
	} else {
		c.data = append(c.data, data...)
	}
}

// Uint32 codes a number that is seldom small, such as a hash.
func Uint32(c *Coder, number *uint32) {
	if c.IsReading() {
		*number = binary.LittleEndian.Uint32(c.take(4))
	} else {
		c.data = binary.LittleEndian.AppendUint32(c.data, *number)
	}
}

// List codes a slice. An empty one is read as nil.
func List[T any](c *Coder, list *[]T, code func(*Coder, *T)) {
	if !c.IsReading() {
		c.data = binary.AppendUvarint(c.data, uint64(len(*list)))
	} else if count := c.length(); count > 0 {
		*list = make([]T, count)
	}
	for i := range *list {
		code(c, &(*list)[i])
	}
}

// Optional codes what a pointer leads to, if anything.
func Optional[T any](c *Coder, pointer **T, code func(*Coder, *T)) {
	isSet := *pointer != nil
	if Bool(c, &isSet); !isSet {
		return
	}
	if c.IsReading() {
		*pointer = new(T)
	}
	code(c, *pointer)
}

type openedObject struct {
	key     secretKey
	pointer any
}

// Shared is Optional for what many entries may hold. It is stored once, and read into one place.
func Shared[T any](c *Coder, pointer **T, code func(*Coder, *T)) {
	isSet := *pointer != nil
	if Bool(c, &isSet); !isSet {
		return
	}
	var ref reference
	if !c.IsReading() {
		ref = write(c.writer, *pointer, code)
	}
	Int(c, &ref.number)
	if Fixed(c, ref.key[:]); c.IsReading() {
		require(uint(ref.number) < uint(c.objects))
		*pointer = read(c.reader, ref, code)
	}
}

func write[T any](w *Writer, pointer *T, code func(*Coder, *T)) reference {
	ref, known := w.byPointer[pointer]
	if !known {
		// Its type comes first, so that two kinds of thing are never one object.
		own := Coder{writer: w}
		String(&own, new(reflect.TypeFor[T]().String()))
		code(&own, pointer)
		ref = w.addObject(own.data)
		w.byPointer[pointer] = ref
	}
	return ref
}

func read[T any](r *Reader, ref reference, code func(*Coder, *T)) *T {
	opened := &r.opened[ref.number]
	if opened.Load() == nil {
		made := new(T)
		r.decode(r.objects[ref.number], ref.key, ref.number, func(c *Coder) {
			c.take(c.length())
			code(c, made)
		})
		opened.CompareAndSwap(nil, &openedObject{ref.key, made})
	}
	pointer, ok := opened.Load().pointer.(*T)
	require(ok && opened.Load().key == ref.key)
	return pointer
}
