package match

import (
	"fmt"
	"strings"

	"github.com/saltern/saltern/compiler/internal/inet"
	"github.com/saltern/saltern/compiler/internal/pyre"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

// Lint says why a target, or a part of it, can match no minion, or gives "".
func Lint(matcher string, target Value, nodegroups *value.Dict) (problem, hint string) {
	text, ok := value.AsString(target)
	if !ok {
		return "YAML reads it as " + value.TypeName(target) + ", and Salt matches text only", fmt.Sprintf("quote it: '%s'", value.Str(target))
	}
	if matcher != "compound" {
		return lintTerm(matcher, ":", text, nodegroups)
	}
	for _, word := range words(text) {
		if isOperator(word) {
			continue
		}
		termMatcher, delimiter, pattern := parseTerm(word)
		if problem, hint = lintTerm(termMatcher, delimiter, pattern, nodegroups); problem != "" {
			return problem, hint
		}
	}
	nobody := Minion{ID: func() string { return "" }, Grains: value.NewDict(0), Pillar: value.NewDict(0), Nodegroups: nodegroups}
	if raised := value.Catch(func() { _, problem = nobody.compound(words(text)) }); raised != nil {
		problem = raised.Message
	}
	return problem, "join terms with 'and' or 'or', and write ? for a space within a value"
}

func lintTerm(matcher, delimiter, pattern string, nodegroups *value.Dict) (problem, hint string) {
	switch matcher {
	case "glob":
		switch {
		case len(pattern) > 2 && pattern[1] == '@':
			return fmt.Sprintf("'%s' is read as a minion's name", pattern), "the prefixes are G@, P@, I@, J@, L@, S@, E@ and N@, in a compound target"
		case strings.ContainsAny(pattern, "()"):
			return fmt.Sprintf("'%s' is read as a minion's name", pattern), "put spaces around brackets, or E@ before a regular expression"
		case strings.Contains(pattern, ":") && !inet.IsAddress(pattern):
			return fmt.Sprintf("'%s' is read as a minion's name", pattern), fmt.Sprintf("for a grain write 'G@%s', or add `- match: grain`", pattern)
		case strings.Contains(pattern, ",") && strings.Contains(pattern, "{"):
			return fmt.Sprintf("'%s' is read as one minion's name", pattern), withoutBraces(pattern)
		case strings.Contains(pattern, ",") && strings.ContainsAny(pattern, "*?") && !strings.Contains(pattern, "["):
			return fmt.Sprintf("'%s' is read as one glob", pattern), fmt.Sprintf("write the compound target '%s'", strings.ReplaceAll(strings.Trim(pattern, ","), ",", " or "))
		case strings.Contains(pattern, ",") && !strings.Contains(pattern, "["):
			return fmt.Sprintf("'%s' is read as one minion's name", pattern), fmt.Sprintf("for a list write 'L@%s', or add `- match: list`", pattern)
		}
	case "nodegroup":
		if !nodegroups.Has(pattern) {
			hint = spell.Hint(pattern, nodegroups.StringKeys())
			if hint == "" {
				hint = "define it under nodegroups in saltern.yaml, as the master's configuration does"
			}
			return fmt.Sprintf("there is no nodegroup '%s'", pattern), hint
		}
	case "ipcidr":
		if _, ok := inet.Network(pattern, true); !ok {
			if loose, ok := inet.Network(pattern, false); ok {
				return pattern + " has host bits set", "write " + loose.String()
			}
			return pattern + " is not an address or a network", ""
		}
	case "pcre":
		if raised := value.Catch(func() { pyre.Compile(pattern, pyre.Flags{}, true) }); raised != nil {
			return raised.Message, ""
		}
	case "list", "range":
	default:
		if !strings.Contains(pattern, delimiter) {
			return fmt.Sprintf("'%s' has no '%s' between a key and a value", pattern, delimiter), ""
		}
		if len(pattern) > 2 && pattern[1] == '@' {
			return fmt.Sprintf("the prefix of '%s' is read as part of the key", pattern), "drop the prefix, or use `- match: compound`"
		}
	}
	return "", ""
}
