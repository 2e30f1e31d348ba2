package argrule

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

// condition reports whether something is surely true of a state.
type condition func(*state) bool

// test reports whether something is surely true of a value that is known, though its items may not be.
type test func(value.Value) bool

func all(conditions []condition, s *state) bool {
	for _, holds := range conditions {
		if !holds(s) {
			return false
		}
	}
	return true
}

func both(conditions ...condition) condition {
	return func(s *state) bool { return all(conditions, s) }
}

func either(conditions ...condition) condition {
	return func(s *state) bool {
		before := s.usedAbsence
		return slices.ContainsFunc(conditions, func(holds condition) bool {
			s.usedAbsence = before
			return holds(s)
		})
	}
}

func where(key string, t test) condition {
	return func(s *state) bool {
		v, known := s.get(key)
		return known && t(v)
	}
}

// written holds for an argument that is there, even without a value.
func written(key string) condition { return func(s *state) bool { return s.Arg(key) != nil } }

func omitted(key string) condition {
	return func(s *state) bool {
		s.usedAbsence = true
		return s.Arg(key) == nil
	}
}

func given(key string) condition  { return where(key, func(v value.Value) bool { return v != nil }) }
func unset(key string) condition  { return where(key, is(none)) }
func truthy(key string) condition { return where(key, isTruthy) }
func falsy(key string) condition  { return where(key, isFalsy) }

func onWindows(s *state) bool { return s.Windows }

// anItem holds if an item of a list passes a test, and has the rule reported there.
func anItem(key string, t test) condition {
	return func(s *state) bool {
		v, _ := s.get(key)
		l, ok := v.(*value.List)
		if !ok {
			return false
		}
		i := slices.IndexFunc(l.Items, func(item value.Value) bool { return isKnown(item) && t(item) })
		if i >= 0 {
			s.at = s.Arg(key).At.At(l.Mark(i).Val)
		}
		return i >= 0
	}
}

// itOrAnItem is for an argument that takes one value or a list of them.
func itOrAnItem(key string, t test) condition {
	return either(anItem(key, t), where(key, func(v value.Value) bool { return !is(list)(v) && t(v) }))
}

// faulty holds if a function finds something to say of a value.
func faulty(key string, fault func(value.Value) string) condition {
	return func(s *state) bool {
		if v, known := s.get(key); known {
			s.detail = fault(v)
		}
		return s.detail != ""
	}
}

// kind is a set of Python's types.
type kind uint8

const (
	none kind = 1 << iota
	boolean
	integer
	fraction
	text
	list
	mapping
	other
	number = integer | fraction
)

func kindOf(v value.Value) kind {
	switch v.(type) {
	case nil:
		return none
	case bool:
		return boolean
	case float64:
		return fraction
	case string:
		return text
	case *value.List:
		return list
	case *value.Dict:
		return mapping
	}
	if value.IsNumber(v) {
		return integer
	}
	return other
}

var kindNames = map[kind]string{none: "empty", boolean: "a boolean", integer: "a number", fraction: "a number", text: "text", list: "a list", mapping: "a mapping"}

func is(kinds kind) test    { return func(v value.Value) bool { return kindOf(v)&kinds != 0 } }
func isNot(kinds kind) test { return is(^(kinds | other)) }

func isTruthy(v value.Value) bool {
	truth, known := value.Decide(v)
	return truth && known
}

func isFalsy(v value.Value) bool {
	truth, known := value.Decide(v)
	return !truth && known
}

func textThat(t func(string) bool) test {
	return func(v value.Value) bool {
		s, ok := v.(string)
		return ok && t(s)
	}
}

func holding(part string) test {
	return textThat(func(s string) bool { return strings.Contains(s, part) })
}

// among passes a text that is one of some words, in either case.
func among(words string) test {
	choices := strings.Fields(words)
	return textThat(func(s string) bool { return slices.Contains(choices, strings.ToLower(s)) })
}

// IsAbsolute reports whether a path is absolute on some system, once a tilde is expanded.
func IsAbsolute(path string) bool {
	return path != "" && (strings.IndexByte(`/~\`, path[0]) >= 0 || (len(path) > 2 && path[1] == ':'))
}

var isRelative = textThat(func(path string) bool { return !IsAbsolute(path) })

// refused is a rule for what makes the state fail.
func refused(key, message, hint string, when ...condition) rule {
	return rule{code: diag.InvalidArgument, key: key, message: message, hint: hint, when: when}
}

// needed is a rule for what makes the state fail by being left out.
func needed(key, what, hint string, when ...condition) rule {
	return rule{code: diag.MissingArgument, key: key, message: "{function} needs " + what, hint: hint, when: when}
}

// dropped is a rule for what Salt accepts, and then ignores or misreads.
func dropped(key, message, hint string, when ...condition) rule {
	return rule{code: diag.IgnoredValue, key: key, message: message, hint: hint, when: when}
}

// unscheduled is a rule for what Salt writes into a crontab, and cron refuses or misreads.
func unscheduled(key, message, hint string, when ...condition) rule {
	return rule{code: diag.CronEntry, key: key, message: message, hint: hint, when: when}
}

// asWarning is for a refusal that depends on the minion, or on the release of Salt.
func (r rule) asWarning() rule {
	r.severity = diag.Warning
	return r
}

// recent is for a refusal that early releases of 3006 may lack. It is an error from 3008 on.
func (r rule) recent() rule {
	r.sureFrom = settings.Salt3008
	return r
}

func (r rule) provided(more ...condition) rule {
	r.when = slices.Concat(r.when, more)
	return r
}

func ofKind(key string, wrong test) condition {
	return both(written(key), faulty(key, func(v value.Value) string {
		if !wrong(v) {
			return ""
		}
		return kindNames[kindOf(v)]
	}))
}

var kindHints = map[kind]string{
	list:    "put each item on a line of its own, after a hyphen",
	mapping: "write its keys without hyphens, four spaces past this line's hyphen",
	text:    "give one value, in quotes",
	integer: "write a whole number without quotes",
}

// shaped refuses a value that is neither of the kind that is wanted, nor of those that Salt lets pass.
func shaped(key string, wanted, tolerated kind) rule {
	return refused(key, "the {key} of {function} must be "+kindNames[wanted]+", but is {detail}", kindHints[wanted], ofKind(key, isNot(wanted|tolerated)))
}

// shapedIfTrue is shaped for an argument that Salt reads only if it is true.
func shapedIfTrue(key string, wanted, tolerated kind) rule {
	return shaped(key, wanted, tolerated).provided(truthy(key))
}

// outside passes whatever is not one of some words.
func outside(words string) test {
	choices := strings.Fields(words)
	return func(v value.Value) bool {
		word, _ := v.(string)
		return !slices.Contains(choices, word)
	}
}

// choice refuses a value that is given and is none of some words, in either case.
func choice(key, words string) rule {
	isChoice := among(words)
	return refused(key, "{function} has no {key} {detail}", "it takes "+strings.Join(strings.Fields(words), ", "),
		written(key), where(key, func(v value.Value) bool { return v != nil && !isChoice(v) }), naming(key, words))
}

// naming always holds. It puts an argument's value into the message, and the word that it is nearest to into the hint.
func naming(key, words string) condition {
	return func(s *state) bool {
		word, _ := s.Arg(key).Val.(string)
		s.detail, s.hint = Quote(word, s.Arg(key).At, "of this name"), spell.Hint(word, strings.Fields(words))
		return true
	}
}

// exclusive refuses two arguments that are both set, in the sense of a condition.
func exclusive(set func(string) condition, first, second string) rule {
	return refused(second, "{function} takes only one of "+first+" and {key}", "remove one", set(second), set(first))
}

// overridden warns of an argument that has no effect beside another.
func overridden(key, by, hint string) rule {
	return dropped(key, "{function} ignores {key} when "+by+" is given", hint, truthy(key), truthy(by))
}

func absolute(key string) rule {
	return refused(key, "the {key} of {function} must be an absolute path", "start the path with a slash", where(key, isRelative))
}

// nonEmpty refuses an argument that is written without a value.
func nonEmpty(key string) rule {
	return refused(key, "the {key} of {function} is empty", "give it a value", written(key), falsy(key))
}
