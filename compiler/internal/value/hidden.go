package value

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/standin"
)

// A hidden value is one that saltern has, and keeps from templates. It is an unknown whose text is a tag between two
// placeholders, so whatever carries an unknown through text carries it too. The tag holds its type, and a digest that
// differs between values: a diff can then show that a secret has changed, and where it goes.
//
// A render that only passes hidden values on has checked all that there is to check, so it does not count as unsure.

// HiddenKind is what is known of a hidden value's type.
type HiddenKind byte

// The kinds. Only one that is computed from others may be false.
const (
	HiddenText     HiddenKind = 't'
	HiddenInt      HiddenKind = 'i'
	HiddenFloat    HiddenKind = 'f'
	HiddenComputed HiddenKind = 'c'
	hiddenKey      HiddenKind = 'k'
)

const (
	hiddenWord  = "hidden-"
	hiddenStart = Placeholder + hiddenWord
	hiddenSize  = len(hiddenStart) + 1 + standin.DigestSize + MarkSize
)

func hiddenText(kind HiddenKind, digest string) string {
	return hiddenStart + string(kind) + digest + Placeholder
}

// Hide makes a hidden value. Its digest follows from seed, and tells nothing of it.
func Hide(kind HiddenKind, seed string) *Unknown {
	return &Unknown{Text: hiddenText(kind, standin.Digest(seed)), Truthy: kind != HiddenComputed}
}

// HiddenMark is the text that takes the place of a secret within a longer text.
func HiddenMark(secret string) string { return hiddenText(HiddenText, standin.Digest(secret)) }

// HiddenKey is the text that takes the place of a dict's key.
func HiddenKey(key string) string { return hiddenText(hiddenKey, standin.Digest(key)) }

func isHiddenKey(text string) bool {
	return isHiddenMark(text) && text[len(hiddenStart)] == byte(hiddenKey)
}

// HideStandIns replaces each stand-in for a gpg block with a hidden value's text.
func HideStandIns(text string) string {
	return standin.Replace(text, func(digest string) string { return hiddenText(HiddenText, digest) })
}

// isHiddenMark reports whether a text is that of one hidden value, and no more.
func isHiddenMark(text string) bool {
	return len(text) == hiddenSize && strings.HasPrefix(text, hiddenStart) && strings.HasSuffix(text, Placeholder)
}

// cutPlaceholder removes one from the start of a text, as it is or as a serializer has escaped it.
func cutPlaceholder(text string) (string, bool) {
	for _, form := range [...]string{Placeholder, `\ufdd0`, `\uFDD0`} {
		if rest, ok := strings.CutPrefix(text, form); ok {
			return rest, true
		}
	}
	return text, false
}

// cutTag removes a hidden value from the start of a text. The upper filter may have changed its case.
func cutTag(text string) (digest, rest string, ok bool) {
	const word, size = len(hiddenWord), len(hiddenWord) + 1 + standin.DigestSize
	if text, ok = cutPlaceholder(text); !ok || len(text) < size || !strings.EqualFold(text[:word], hiddenWord) {
		return "", "", false
	}
	rest, ok = cutPlaceholder(text[size:])
	return text[word+1 : size], rest, ok
}

// replaceTags replaces each hidden value in a text with what its digest gives.
func replaceTags(text string, with func(digest string) string) string {
	if !strings.Contains(text, hiddenWord) && !strings.Contains(text, "HIDDEN-") {
		return text
	}
	var made strings.Builder
	copied := 0
	for i := 0; i < len(text); i++ {
		if text[i] != Placeholder[0] && text[i] != '\\' {
			continue
		}
		if digest, rest, ok := cutTag(text[i:]); ok {
			made.WriteString(text[copied:i])
			made.WriteString(with(digest))
			copied = len(text) - len(rest)
			i = copied - 1
		}
	}
	if copied == 0 {
		return text
	}
	made.WriteString(text[copied:])
	return made.String()
}

func withoutTags(text string) string { return replaceTags(text, func(string) string { return "" }) }

func showTags(text string) string {
	return replaceTags(text, func(digest string) string { return "(hidden " + digest + ")" })
}

// Blank gives each hidden value in a text a plain placeholder, for code that takes all else for known.
func Blank(text string) string { return replaceTags(text, func(string) string { return Placeholder }) }

// IsUnsure reports whether a text has marks other than those of hidden values.
func IsUnsure(text string) bool { return IsMarked(text) && IsMarked(withoutTags(text)) }

// IsHidden reports whether v is an unknown that rests on hidden values alone.
func IsHidden(v Value) bool {
	u, ok := v.(*Unknown)
	return ok && u.Text != "" && (isHiddenMark(u.Text) || !IsUnsure(u.Text))
}

// Sample returns a value of the same type as a hidden one, or nil if v is none or its type is not known.
func Sample(v Value) Value {
	if !IsHidden(v) {
		return nil
	}
	if text := v.(*Unknown).Text; isHiddenMark(text) {
		return samples[HiddenKind(text[len(hiddenStart)])]
	}
	return samples[HiddenText]
}

var samples = map[HiddenKind]Value{HiddenText: "text", hiddenKey: "text", HiddenInt: 1, HiddenFloat: 1.5}

// HoldsUnsure is HoldsUnknown, but for hidden values.
func HoldsUnsure(v Value) bool {
	budget := MaxItems
	return holdsUnknown(v, 0, &budget, false)
}

// Computed returns the result of an operation on operands that hold unknowns. It is hidden if all of those are.
func Computed(operands ...Value) *Unknown {
	all := NewList(operands)
	seed := ""
	if HoldsUnsure(all) || !HoldsUnknown(all) || Catch(func() { seed = Repr(ToMarks(all)) }) != nil {
		return &Unknown{}
	}
	return Hide(HiddenComputed, seed)
}

// hidesKeys reports whether the keys have given way to marks. A template that knows a real key
// can still look it up, but none can list them. The first key tells, so that every copy does the same.
func (d *Dict) hidesKeys() bool {
	if len(d.entries) == 0 {
		return false
	}
	first, _ := d.entries[0].Key.(string)
	return isHiddenKey(first)
}

// listed is a key as a template gets it from a loop.
func listed(key Value) Value {
	if text, ok := key.(string); ok && isHiddenKey(text) {
		return FromText(text)
	}
	return key
}

// ByHiddenKey looks up a key that a loop over the dict has given.
func (d *Dict) ByHiddenKey(key Value) (Value, bool) {
	if u, ok := key.(*Unknown); ok && d.lazy == nil && isHiddenKey(u.Text) {
		if i := d.findString(u.Text); i >= 0 {
			return d.entries[i].Val, true
		}
	}
	return nil, false
}

// RestoreHiddenKeys closes the dicts with hidden keys in live data that has been through YAML or JSON, which made unknowns of those keys.
func RestoreHiddenKeys(v Value) { restoreHiddenKeys(v, map[Value]bool{}) }

func restoreHiddenKeys(v Value, seen map[Value]bool) {
	if headerOf(v) == nil || seen[v] {
		return
	}
	seen[v] = true
	if l, ok := v.(*List); ok {
		for _, item := range l.Items {
			restoreHiddenKeys(item, seen)
		}
		return
	}
	d := v.(*Dict)
	restores := d.open && !slices.ContainsFunc(d.entries, func(e Entry) bool { u, ok := e.Key.(*Unknown); return !ok || !isHiddenKey(u.Text) })
	for i, e := range d.entries {
		if restoreHiddenKeys(e.Val, seen); restores {
			d.entries[i].Key = e.Key.(*Unknown).Text
		}
	}
	if restores {
		d.open = false
		d.reindex()
	}
}
