package value

import (
	"encoding/base64"
	"math"
	"slices"
	"strconv"
)

// TagKey starts an object that stands for what JSON lacks: {"__saltern__": KIND, "value": DATA}.
const TagKey = "__saltern__"

// Tagged is Compact without the loss of bytes, tuples, sets, infinities and keys that are not text.
var Tagged = &JSONStyle{Comma: ",", Colon: ":", Strict: true, tagged: true}

// tagOf returns the kind and the data of a value that needs a tag, or "".
func tagOf(v Value) (kind string, data Value) {
	switch v := v.(type) {
	case Bytes:
		return "bytes", base64.StdEncoding.EncodeToString([]byte(v))
	case float64:
		if math.IsInf(v, 0) || math.IsNaN(v) {
			return "float", FormatFloat(v)
		}
	case *Set:
		return "set", NewList(Items(v))
	case *List:
		if v.Tuple {
			return "tuple", NewList(v.Items)
		}
	case *Dict:
		if !IsOpen(v) && !slices.ContainsFunc(v.Entries(), func(e Entry) bool { key, isText := AsString(e.Key); return !isText || key == TagKey }) {
			break
		}
		pairs := ListWithRoom(v.Len())
		for _, e := range v.Entries() {
			if !IsUnknown(e.Key) {
				pairs.Items = append(pairs.Items, NewList([]Value{e.Key, e.Val}))
			}
		}
		if IsOpen(v) {
			return "open", pairs
		}
		return "dict", pairs
	}
	return "", nil
}

// Untag returns what parsed JSON in the Tagged style stands for.
func Untag(v Value) Value {
	switch v := v.(type) {
	case *List:
		plain := ListWithRoom(len(v.Items))
		for _, item := range v.Items {
			plain.Items = append(plain.Items, Untag(item))
		}
		return plain
	case *Dict:
		if v.Has(TagKey) {
			return untagged(Str(v.At(TagKey)), Untag(v.At("value")))
		}
		plain := NewDict(v.Len())
		for _, e := range v.Entries() {
			plain.Set(e.Key, Untag(e.Val))
		}
		return plain
	}
	return v
}

func untagged(kind string, data Value) Value {
	switch kind {
	case "bytes":
		if raw, err := base64.StdEncoding.DecodeString(Text(data)); err == nil {
			return Bytes(raw)
		}
	case "float":
		if number, err := strconv.ParseFloat(Text(data), 64); err == nil {
			return number
		}
	case "tuple":
		return NewTuple(Items(data)...)
	case "set":
		set := &Set{}
		for _, member := range Items(data) {
			set.Members.Set(member, nil)
		}
		return set
	case "dict", "open":
		d := NewDict(0)
		for _, pair := range Items(data) {
			d.Set(MustItem(pair, 0), MustItem(pair, 1))
		}
		if kind == "open" {
			d.Open()
		}
		return d
	}
	panic(Errorf(ValueError, "a value is not the %.20s that its %s tag says", kind, TagKey))
}

// KnownPart returns a value in a form that tags can write: a dict drops the entries that are not known, and is then open.
// Anything else that holds an unknown is not known.
func KnownPart(v Value) (part Value, known bool) {
	if !HoldsUnknown(v) {
		return v, true
	}
	switch v := v.(type) {
	case *Dict:
		made, open := NewDict(v.Len()), IsOpen(v)
		for _, e := range v.Entries() {
			if part, known := KnownPart(e.Val); known && !IsUnknown(e.Key) {
				made.Set(e.Key, part)
			} else {
				open = true
			}
		}
		if open {
			made.Open()
		}
		return made, true
	case *List:
		made := &List{Items: make([]Value, len(v.Items)), Tuple: v.Tuple}
		for i, item := range v.Items {
			if made.Items[i], known = KnownPart(item); !known {
				return nil, false
			}
		}
		return made, true
	}
	return nil, false
}
