package match

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/glob"
)

var patterns = sync.OnceValue(func() (p struct{ numbers, braces, upperEscape *regexp.Regexp }) {
	// Brackets around a range or a list, in which some number has several digits.
	p.numbers = regexp.MustCompile(`\[[!^]?(?:\d{2,}-\d+|\d-\d{2,}|\d+\.\.\d+|(?:[\d-]+,)+[\d-]*\d\d[\d,-]*|[\d-]*\d\d[\d-]*(?:,[\d-]+)+)\]`)
	p.braces = regexp.MustCompile(`^([^{}]*)\{([^{}]*(?:,|\.\.)[^{}]*)\}([^{}]*)$`)
	p.upperEscape = regexp.MustCompile(`(?:^|[^\\])(?:\\\\)*(\\[ABDSWZ]|\(\?P)`)
	return p
})

// Misread says why a target selects other minions than it seems to, or gives "". nodegroups may be nil.
func Misread(matcher string, target Value, nodegroups *value.Dict) (problem, hint string) {
	if list, ok := target.(*value.List); ok && matcher == "list" {
		target = strings.Join(words(list), ",")
	}
	text, ok := target.(string)
	if !ok {
		return "", ""
	}
	if matcher != "compound" {
		return misreadTerm(matcher, text, nodegroups)
	}
	for _, word := range words(text) {
		own, _, pattern := parseTerm(word)
		if problem, hint = misreadTerm(own, pattern, nodegroups); problem != "" {
			break
		}
	}
	return problem, hint
}

func misreadTerm(matcher, pattern string, nodegroups *value.Dict) (problem, hint string) {
	switch matcher {
	case "nodegroup":
		return misreadNodegroup(pattern, nodegroups)
	case "list":
		return misreadList(pattern)
	case "ipcidr", "range", "pillar_exact":
		return "", ""
	}
	if found := patterns().numbers.FindString(pattern); found != "" {
		return fmt.Sprintf("%s stands for one character, not for numbers of several digits", found),
			"give each digit its own brackets, as in web[1-9] or web[1-3][0-9], or list the names"
	}
	_, wanted, _ := strings.Cut(pattern, ":")
	switch matcher {
	case "grain_pcre", "pillar_pcre":
		if found := patterns().upperEscape.FindStringSubmatch(wanted); found != nil {
			return fmt.Sprintf("Salt puts the pattern in lower case, so %s becomes %s", found[1], strings.ToLower(found[1])),
				`write it without capitals, such as [^0-9] for \D`
		}
	case "grain", "pillar":
		if patterns().braces.MatchString(wanted) || strings.Contains(wanted, "|") {
			return "the value is a glob, which has no alternatives", "join two terms with 'or', or use a regular expression with P@ or J@"
		}
	case "glob":
		if patterns().braces.MatchString(pattern) {
			return "a glob has no braces", withoutBraces(pattern)
		} else if strings.ContainsAny(pattern, `\|$`) || strings.HasPrefix(pattern, "^") {
			return fmt.Sprintf("'%s' is read as a glob, not as a regular expression", pattern), fmt.Sprintf("in a compound target write 'E@%s'", pattern)
		}
	}
	return "", ""
}

// withoutBraces says how to write what a shell would make of a word with braces.
func withoutBraces(pattern string) string {
	parts := patterns().braces.FindStringSubmatch(pattern)
	if parts == nil || strings.Contains(parts[2], "..") {
		return "a glob has no braces; use brackets for one character, as in web[1-4], or list the names"
	}
	var names []string
	for choice := range strings.SplitSeq(parts[2], ",") {
		names = append(names, parts[1]+choice+parts[3])
	}
	if slices.ContainsFunc(names, glob.IsPattern) {
		return fmt.Sprintf("a glob has no braces; write the compound target '%s'", strings.Join(names, " or "))
	}
	return fmt.Sprintf("a glob has no braces; write the compound target 'L@%s'", strings.Join(names, ","))
}

func misreadList(list string) (problem, hint string) {
	if patterns().braces.MatchString(list) {
		return "a list of names has no braces", "write out each name"
	}
	for name := range strings.SplitSeq(list, ",") {
		switch trimmed := strings.TrimSpace(name); {
		case strings.ContainsAny(name, "*?["):
			return fmt.Sprintf("the glob '%s' is in a list of names, where it is taken letter by letter", trimmed), "join globs with 'or' in a compound target, without L@"
		case trimmed != name && trimmed != "":
			return fmt.Sprintf("the space is read as part of the name, so '%s' is never matched", trimmed), "write the names with commas only"
		case strings.Contains(trimmed, " "):
			return fmt.Sprintf("'%s' is read as one name", trimmed), "put a comma between names, and no space"
		}
	}
	return "", ""
}

func misreadNodegroup(name string, nodegroups *value.Dict) (problem, hint string) {
	if nodegroups == nil || !nodegroups.Has(name) {
		return "", ""
	}
	var expanded []string
	if value.Catch(func() { expanded = (&Minion{Nodegroups: nodegroups}).expand(name, nil) }) != nil || expanded == nil {
		return "", ""
	}
	members, written := words(nodegroups.At(name)), strings.Join(expanded, " ")
	if len(members) > 1 && !slices.ContainsFunc(members, isOperator) && slices.ContainsFunc(members, glob.IsPattern) {
		problem, hint = "a glob is in a list of names, which then matches no minion", "join the members with 'or'"
	} else if problem, hint = Misread("compound", written, nil); problem == "" {
		problem, hint = Lint("compound", written, nodegroups)
	}
	if problem == "" {
		return "", ""
	}
	return fmt.Sprintf("the nodegroup '%s' is wrong: %s", name, problem), hint
}
