package argrule

import (
	"regexp"
	"slices"
	"sync"

	"github.com/saltern/saltern/compiler/internal/pyre"
	"github.com/saltern/saltern/compiler/internal/value"
)

var regexSigns = sync.OnceValue(func() (signs struct{ newer, refused *regexp.Regexp }) {
	// Whether these compile depends on the minion's Python.
	signs.newer = regexp.MustCompile(`\(\?>|[*+?}]\+|\\[Nz]|\(\?[a-zA-Z-]*x[a-zA-Z-]*:`)
	// Python refuses a range that starts at a class, as in [\w-.], and a look-behind without a fixed width. Our engine takes both.
	signs.refused = regexp.MustCompile(`^(?:[^\\\[#]|\\.|\[\^?\]?(?:[^\\\]]|\\.)+\])*?` +
		`(?:\[(?:[^\\\]]|\\.)*?\\[wdsWDS]-[^\]]|\(\?<[=!](?:[^\\\[()]|\\.)+[*+])`)
	return signs
})

// compile returns a pattern's expression, or else whether Python surely refuses it.
func compile(pattern string) (compiled *pyre.Regexp, invalid bool) {
	if regexSigns().newer.MatchString(pattern) {
		return nil, false
	}
	raised := value.Catch(func() { compiled = pyre.Compile(pattern, pyre.Flags{}, false) })
	if raised != nil {
		return nil, raised.Kind == value.ValueError
	}
	return compiled, regexSigns().refused.MatchString(pattern)
}

func isBadRegex(pattern string) bool {
	_, invalid := compile(pattern)
	return invalid
}

const badRegex, escapeHint = "the {key} of {function} is not a regular expression that Python accepts", `put a backslash before each of ( ) [ * + ? \ that stands for itself`

func regex(key string) rule {
	return refused(key, badRegex, escapeHint, where(key, textThat(isBadRegex)))
}

var (
	verboseFlags = among("x verbose")
	regexFlags   = among("a ascii i ignorecase l locale m multiline s dotall x verbose u unicode t template debug")
)

// notVerbose holds unless flags may let a pattern have comments.
var notVerbose = either(func(s *state) bool { return s.Arg("flags") == nil }, where("flags", func(flags value.Value) bool {
	const verbose = 64
	bits, _ := flags.(int)
	return bits&verbose == 0 && !slices.ContainsFunc(Entries(flags), func(flag value.Value) bool { return !isKnown(flag) || verboseFlags(flag) })
}))

// badReplacement holds if repl has an escape that Python does not know, or a group that the pattern lacks.
func badReplacement(s *state) bool {
	repl, replKnown := s.get("repl")
	pattern, patternKnown := s.get("pattern")
	if !replKnown || !patternKnown || !holding(`\`)(repl) || !is(text)(pattern) {
		return false
	}
	compiled, _ := compile(pattern.(string))
	return compiled != nil && !value.Try(func() { compiled.Replace("", repl.(string)) }, value.ValueError)
}
