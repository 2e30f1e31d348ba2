package match

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/saltern/saltern/compiler/internal/value"
)

// maxWords bounds a compound target with its nodegroups written out.
const maxWords = 100_000

var engines = map[byte]string{
	'G': "grain", 'P': "grain_pcre", 'I': "pillar", 'J': "pillar_pcre", 'L': "list", 'S': "ipcidr", 'E': "pcre",
	'N': "nodegroup", 'R': "range",
}

func words(target Value) []string {
	if text, ok := value.AsString(target); ok {
		return strings.FieldsFunc(text, value.IsSpace)
	}
	var all []string
	if list, ok := target.(*value.List); ok {
		for _, item := range list.Items {
			all = append(all, value.Str(item))
		}
	}
	return all
}

func isOperator(word string) bool {
	return word == "and" || word == "or" || word == "not" || word == "(" || word == ")"
}

// parseTerm splits a word such as G@os:Debian or J|@a|b. Without a prefix it is a glob.
func parseTerm(word string) (matcher, delimiter, pattern string) {
	if len(word) > 2 && engines[word[0]] != "" {
		_, size := utf8.DecodeRuneInString(word[1:])
		if strings.IndexByte("GPIJ", word[0]) >= 0 && len(word) > size+2 && word[1+size] == '@' {
			return engines[word[0]], word[1 : 1+size], word[2+size:]
		}
		if word[1] == '@' {
			return engines[word[0]], ":", word[2:]
		}
	}
	return "glob", ":", word
}

// expand writes a nodegroup out. As in Salt, brackets go around it only if it
// lies within another or holds another.
func (m *Minion) expand(name Value, within []Value) []string {
	definition, _ := value.Item(m.Nodegroups, name)
	if slices.Contains(within, name) {
		return nil
	}
	members := words(definition)
	var expanded []string
	nests := false
	for _, word := range members {
		if inner, ok := strings.CutPrefix(word, "N@"); ok && inner != "" {
			expanded, nests = append(expanded, m.expand(inner, append(within, name))...), true
		} else {
			expanded = append(expanded, word)
		}
		checkWords(len(expanded))
	}
	switch {
	case len(expanded) == 0:
		return nil
	case !slices.ContainsFunc(members, isExpression):
		// Bare names are a list of minions, or a regular expression if they look like one.
		joined := strings.Join(members, ",")
		if strings.ContainsAny(joined, `([{\?}])`) {
			return []string{"E@" + joined}
		}
		return []string{"L@" + joined}
	case nests || within != nil:
		return slices.Concat([]string{"("}, expanded, []string{")"})
	}
	return expanded
}

func checkWords(count int) {
	if count > maxWords {
		panic(value.Errorf(value.LimitError, "the target has more than the limit of %d words", maxWords))
	}
}

func isExpression(word string) bool {
	return isOperator(word) || strings.Contains(word, "*") || (len(word) > 1 && word[1] == '@' && word[0] >= 'A' && word[0] <= 'Z')
}

// flatten replaces each N@ word with its nodegroup.
func (m *Minion) flatten(target []string) []string {
	isGroup := func(word string) bool { return len(word) > 2 && word[:2] == "N@" }
	if !slices.ContainsFunc(target, isGroup) {
		return target
	}
	var flat []string
	for _, word := range target {
		if isGroup(word) {
			flat = append(flat, m.expand(word[2:], nil)...)
		} else {
			flat = append(flat, word)
		}
		checkWords(len(flat))
	}
	return flat
}

// compound evaluates a target. One that is malformed matches nobody, and problem says why.
func (m *Minion) compound(target []string) (matched bool, problem string) {
	e := evaluator{minion: m, rest: m.flatten(target)}
	if matched = e.or(0); len(e.rest) > 0 {
		e.fail("there is no 'and' or 'or' before '%s'", e.rest[0])
	}
	return matched && e.problem == "", e.problem
}

// evaluator reads every term, even one that cannot change the result, since any may raise.
type evaluator struct {
	minion  *Minion
	rest    []string
	problem string
}

func (e *evaluator) fail(format string, args ...any) bool {
	if e.problem == "" {
		e.problem = fmt.Sprintf(format, args...)
	}
	e.rest = nil
	return false
}

func (e *evaluator) accept(word string) bool {
	found := len(e.rest) > 0 && e.rest[0] == word
	if found {
		e.rest = e.rest[1:]
	}
	return found
}

func (e *evaluator) or(depth int) bool {
	matched := e.and(depth)
	for e.accept("or") {
		matched = e.and(depth) || matched
	}
	return matched
}

func (e *evaluator) and(depth int) bool {
	matched := e.not(depth)
	// "a not b" means "a and not b".
	for e.accept("and") || (len(e.rest) > 0 && e.rest[0] == "not") {
		matched = e.not(depth) && matched
	}
	return matched
}

func (e *evaluator) not(depth int) bool {
	negated := e.accept("not")
	if negated {
		// What favours the whole target is against what it negates.
		e.minion.assumed = !e.minion.assumed
		defer func() { e.minion.assumed = !e.minion.assumed }()
	}
	switch {
	case depth > 190:
		return e.fail("its brackets nest too deeply")
	case e.accept("("):
		if e.accept(")") {
			return negated
		}
		matched := e.or(depth + 1)
		if !e.accept(")") {
			return e.fail("a bracket is not closed where it should be; brackets need spaces around them")
		}
		return matched != negated
	case len(e.rest) == 0:
		return e.fail("it ends where a term should follow")
	case isOperator(e.rest[0]):
		return e.fail("'%s' stands where a term should", e.rest[0])
	}
	matcher, delimiter, pattern := parseTerm(e.rest[0])
	if e.rest = e.rest[1:]; matcher == "range" {
		return e.fail("R@ needs a range server")
	}
	return e.minion.term(matcher, pattern, delimiter) != negated
}
