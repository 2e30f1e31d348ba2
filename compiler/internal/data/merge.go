package data

import (
	"slices"

	"github.com/saltern/saltern/compiler/internal/value"
)

// Update merges from into the live dict into, level by level. What it takes from
// from is not copied.
func Update(into, from *value.Dict, mergeLists bool) *value.Dict {
	visited := 0
	update(into, from, mergeLists, 0, &visited)
	return into
}

func update(into, from *value.Dict, mergeLists bool, depth int, visited *int) {
	*visited += from.Len()
	value.CheckDepth(depth)
	value.CheckLength(*visited)
	if value.IsOpen(from) {
		blurOthers(into, from)
	}
	for _, e := range from.Entries() {
		if isUnknownAt(into, e) {
			e.Val = mergedIntoUnknown(e.Val, mergeLists)
		}
		switch val := e.Val.(type) {
		case *value.Dict:
			if old, ok := get(into, e.Key).(*value.Dict); ok {
				update(old, val, mergeLists, depth+1, visited)
				continue
			}
		case *value.List:
			if !mergeLists || val.Tuple {
				break
			}
			if old, ok := value.AsList(get(into, e.Key)); ok {
				e.Val = AppendNew(value.DeepCopy(old).(*value.List), val)
			}
		}
		into.Set(e.Key, e.Val)
	}
}

// blurOthers is the merge of keys that are not known, any of which may replace one of into's.
func blurOthers(into, from *value.Dict) {
	for _, e := range into.Entries() {
		if !from.Has(e.Key) {
			into.Set(e.Key, &value.Unknown{})
		}
	}
}

// isUnknownAt reports whether a container is about to be merged into what is not known.
func isUnknownAt(into *value.Dict, e value.Entry) bool {
	if value.IsScalar(e.Val) {
		return false
	}
	old, _ := into.Lookup(e.Key)
	return value.IsUnknown(old)
}

// mergedIntoUnknown is v with whatever an unknown container may have held already.
func mergedIntoUnknown(v Value, mergeLists bool) Value {
	if d, ok := v.(*value.Dict); ok {
		return value.Opened(value.DeepCopy(d).(*value.Dict))
	}
	if list, ok := value.AsList(v); ok && mergeLists {
		return value.NewList(append([]Value{value.Rest}, list.Items...))
	}
	return v
}
func get(d *value.Dict, key Value) Value {
	v, _ := d.Get(key)
	return v
}

// AppendNew adds to a live list those of from's items that it did not hold before.
func AppendNew(into, from *value.List) *value.List {
	if !value.Try(func() { into.Append(slices.DeleteFunc(slices.Clone(from.Items), value.DistinctOf(into.Items).Has)...) }, value.UnknownError) {
		into.Append(value.Rest)
	}
	return into
}

// Merge combines two live dicts by one of Salt's strategies. Only "overwrite" changes a.
func Merge(a, b *value.Dict, strategy string, mergeLists bool) *value.Dict {
	switch strategy {
	case "list":
		merged := value.NewDict(a.Len())
		for _, e := range a.Entries() {
			if other, ok := b.Get(e.Key); ok {
				e.Val = value.NewList([]Value{e.Val, other})
			}
			merged.Set(e.Key, e.Val)
		}
		return merged
	case "aggregate":
		return aggregate(a, b, 0)
	case "overwrite":
		for _, e := range b.Entries() {
			if a.Has(e.Key) {
				a.Set(e.Key, e.Val)
			}
		}
	case "smart", "recurse":
	default:
		mergeLists = false
	}
	return Update(value.DeepCopy(a).(*value.Dict), b, mergeLists)
}

// aggregate joins the top-level keys. Below them, without yamlex's tags, b's keys are all that stay.
func aggregate(a, b *value.Dict, depth int) *value.Dict {
	value.CheckDepth(depth)
	merged := b.Copy(0)
	if depth == 0 {
		merged = a.Copy(b.Len())
	}
	for _, e := range b.Entries() {
		if old, ok := get(a, e.Key).(*value.Dict); ok {
			if val, ok := e.Val.(*value.Dict); ok {
				e.Val = aggregate(old, val, depth+1)
			}
		}
		merged.Set(e.Key, e.Val)
	}
	return merged
}

// MergeFrozen is Merge for frozen dicts, and shares what it can with them.
// aliased says that a may hold shared containers, where a change to one shows in its aliases.
func MergeFrozen(a, b *value.Dict, strategy string, mergeLists, aliased bool) *value.Dict {
	overlap := slices.ContainsFunc(b.Entries(), func(e value.Entry) bool { return a.Has(e.Key) })
	if strategy == "smart" || strategy == "recurse" {
		if !aliased || !overlap {
			return overlay(a, b, mergeLists)
		}
	}
	var freezer value.Copier
	return freezer.Copy(Merge(value.Thaw(a).(*value.Dict), value.Thaw(b).(*value.Dict), strategy, mergeLists)).(*value.Dict)
}

func overlay(a, b *value.Dict, mergeLists bool) *value.Dict {
	merged := a.Copy(b.Len())
	for _, e := range b.Entries() {
		// As a value, Rest says that the key may be set. If it is set already, only its value is in doubt.
		if e.Val == Value(value.Rest) && a.Has(e.Key) && get(a, e.Key) != e.Val {
			e.Val = &value.Unknown{}
		}
		switch old := get(a, e.Key).(type) {
		case *value.Dict:
			if val, ok := e.Val.(*value.Dict); ok {
				e.Val = overlay(old, val, mergeLists)
			}
		case *value.List:
			if val, ok := value.AsList(e.Val); ok && mergeLists && !old.Tuple {
				e.Val = AppendNew(value.NewList(slices.Clone(old.Items)), val)
			}
		case *value.Unknown:
			if val, ok := e.Val.(*value.Dict); ok {
				e.Val = value.Opened(val)
			}
		}
		merged.Set(e.Key, e.Val)
	}
	return merged
}
