package orchestrate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/match"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

// Target is a step's tgt and tgt_type.
type Target struct {
	Matcher    string
	Expression value.Value
	// Unknown says that saltern cannot tell which minions it selects, and Broken that Salt selects none.
	Unknown, Broken bool
	delimiter       string
}

// Selects reports whether the target selects a minion, and whether that is known.
func (t *Target) Selects(minion *match.Minion) (selected, known bool) {
	if t.Unknown || t.Broken {
		return false, t.Broken
	}
	if value.Catch(func() { selected, known = minion.Decide(t.Matcher, t.Expression, t.delimiter) }) != nil {
		return false, false
	}
	return selected, known
}

// ReadsPillar reports whether Selects needs the minion's pillar.
func (t *Target) ReadsPillar(nodegroups *value.Dict) (reads bool) {
	if !t.Unknown && !t.Broken {
		_ = value.Catch(func() { _, reads = match.Reads(t.Matcher, t.String(), nodegroups) }) // Selects then fails too
	}
	return reads
}

// String is the expression, with a placeholder for each unknown part.
func (t *Target) String() string {
	list, isList := t.Expression.(*value.List)
	if !isList {
		list = value.NewTuple(t.Expression)
	}
	words := make([]string, len(list.Items))
	for i, item := range list.Items {
		if words[i], _ = value.Pattern(item); words[i] == "" && !value.HoldsUnknown(item) {
			words[i] = value.Str(item)
		}
	}
	if t.Matcher == "compound" {
		return strings.Join(words, " ")
	}
	return strings.Join(words, ",")
}

// mastersMatchers need what only the master has.
var mastersMatchers = []string{"range", "compound_pillar_exact"}

// usualMatchers holds the slips that spelling cannot explain.
var usualMatchers = map[string]string{"regex": "pcre", "regexp": "pcre", "group": "nodegroup", "subnet": "ipcidr", "cidr": "ipcidr", "ip": "ipcidr", "id": "glob"}

// target reads and checks a step's target. It is nil if there is none.
func (k *Checker) target(args *highstate.Flat) *Target {
	tgt, kind := args.Arg("tgt"), args.Arg("tgt_type")
	if tgt == nil {
		return nil
	}
	t := &Target{Matcher: "glob", Expression: tgt.Val, delimiter: ":", Unknown: !isSettled(tgt.Val) || value.HoldsUnknown(tgt.Val)}
	if arg := given(args, "delimiter"); arg != nil {
		t.delimiter = value.Str(arg.Val)
	}
	if (kind == nil && args.Open) || (kind != nil && !isSettled(kind.Val)) {
		t.Matcher, t.Unknown = value.Placeholder, true
		return t
	} else if kind != nil {
		t.Matcher = value.Str(kind.Val)
	}
	switch {
	case slices.Contains(mastersMatchers, t.Matcher) || mayBeTrue(args, "ssh") != nil:
		// A roster's hosts need not be minions.
		t.Unknown = true
	case !slices.Contains(match.Matchers, t.Matcher):
		t.Broken = true
		hint := cmp.Or(spell.Hint(t.Matcher, match.Matchers), "the types are "+strings.Join(match.Matchers, ", "))
		if meant := usualMatchers[strings.ToLower(t.Matcher)]; meant != "" {
			hint = "did you mean '" + meant + "'?"
		}
		k.reportAt(diag.InvalidArgument, kind, "there is no such tgt_type, so the step reaches no minion").WithHint(hint)
	default:
		if problem, hint := k.lint(t, kind != nil); problem != "" {
			f := k.reportAt(diag.MisleadingTarget, tgt, "%s", problem).WithHint(hint)
			if kind != nil {
				f.Also(kind.At.Pos(), "the type")
			}
		}
	}
	return t
}

// lint says why a target selects other minions than it seems to.
func (k *Checker) lint(t *Target, namesMatcher bool) (problem, hint string) {
	const nobody = ", so the step reaches no minion"
	text, nodegroups := t.String(), k.Job.Settings().Nodegroups
	switch _, isList := t.Expression.(*value.List); {
	case strings.HasPrefix(text, "__slot__:"):
		return "", ""
	case t.Expression == nil || t.Expression == "":
		t.Broken = true
		return "tgt is empty" + nobody, "write '*' in quotes for all minions"
	case isList && t.Matcher != "list" && t.Matcher != "compound":
		t.Broken = true
		return "tgt is a list, which the type " + t.Matcher + " does not take" + nobody, "add `- tgt_type: list`"
	case t.Matcher == "glob" && meantMatcher(text, nodegroups) != "":
		how := "Salt reads tgt as a glob"
		if !namesMatcher {
			how = "without tgt_type, " + how
		}
		return how + nobody, "write `- tgt_type: " + meantMatcher(text, nodegroups) + "`"
	case t.Matcher != "compound" && t.Matcher != "pcre" && len(text) > 2 && text[1] == '@':
		return "a prefix such as " + text[:2] + " is read only in a compound target" + nobody, "write `- tgt_type: compound`"
	case t.Unknown || t.delimiter != ":" || (t.Matcher == "list" && !isList && !is[string](t.Expression)):
		return "", ""
	}
	if problem, hint = match.Lint(t.Matcher, text, nodegroups); problem != "" {
		return "the target cannot match as written: " + problem, strings.ReplaceAll(hint, "- match:", "- tgt_type:")
	}
	if problem, hint = match.Misread(t.Matcher, text, nodegroups); problem != "" {
		problem = "in the target, " + problem
	}
	return problem, hint
}

// meantMatcher returns the type that a text is written for if it is no glob, or "".
func meantMatcher(text string, nodegroups *value.Dict) string {
	words := strings.Fields(text)
	switch {
	case slices.ContainsFunc(words, func(word string) bool {
		return (len(word) > 2 && word[1] == '@' && strings.IndexByte("GPIJLSENR", word[0]) >= 0) || (len(words) > 1 && slices.Contains([]string{"and", "or", "not"}, word))
	}):
		return "compound"
	case strings.Contains(text, ",") && !strings.ContainsAny(text, "[{*?"):
		return "list"
	case strings.Contains(text, "/") && strings.Trim(text, "0123456789./") == "":
		return "ipcidr"
	case strings.Contains(text, ":") && strings.Trim(text, "0123456789abcdef:*") != "":
		return "grain"
	case nodegroups.Has(text) && !slices.Contains(strings.FieldsFunc(value.Str(nodegroups.At(text)), func(r rune) bool { return strings.ContainsRune(" ,@[]'", r) }), text):
		return "nodegroup"
	}
	return ""
}
