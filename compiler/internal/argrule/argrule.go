// Package argrule holds what Salt's state functions do with the values of their arguments, as a table of rules.
//
// A rule applies only if each of its conditions surely holds, so an unknown or a slot meets none. An error says
// that the state fails whenever it runs. A message quotes a value only if it is typed in the state's own file,
// since any other may be a secret from pillar.
package argrule

import (
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Platform is what the rules know of a minion.
type Platform struct {
	Version settings.Version
	Windows bool
}

// Verdict is what the rules find in one state.
type Verdict struct {
	Findings []*finding.Finding
	// Lacking holds only if the state has no arguments besides those that are seen.
	Lacking []*finding.Finding
	// ReadsName says that another entry of the state's names may get another verdict.
	ReadsName bool
}

// rule is one way in which arguments go wrong.
type rule struct {
	code diag.Code
	// severity, if set, replaces the code's usual one.
	severity diag.Severity
	// sureFrom is the first version for which the rule is more than a warning.
	sureFrom settings.Version
	// key names the argument to report at. If the state lacks it, the function stands in.
	key string
	// In a message, {function} is the state function, {key} the argument, and {detail} what a condition has found.
	message, hint string
	when          []condition
}

// section gives rules to some functions, whose names are separated by spaces.
type section struct {
	functions string
	rules     []rule
}

var byFunction = sync.OnceValue(func() map[[2]string][]rule {
	all := map[[2]string][]rule{}
	for _, s := range slices.Concat(fileRules(), sourceRules(), packageRules(), accountRules(), commandRules(), systemRules()) {
		for name := range strings.FieldsSeq(s.functions) {
			module, function, _ := strings.Cut(name, ".")
			all[[2]string{module, function}] = append(all[[2]string{module, function}], s.rules...)
		}
	}
	return all
})

// state is a chunk while its rules are tried.
type state struct {
	*highstate.Chunk
	Platform
	Verdict
	// The rest is what the conditions of the present rule have learnt.
	usedAbsence  bool
	at           source.Loc
	detail, hint string
}

// Check tries the rules of every state on a chunk, and those of its function if that is Salt's own.
func Check(c *highstate.Chunk, platform Platform, isSalts bool) Verdict {
	s := &state{Chunk: c, Platform: platform}
	s.checkRequisitesWithin()
	s.checkSlots()
	for i := range c.Args {
		s.try(commonRules()[c.Args[i].Key])
	}
	if isSalts {
		s.try(byFunction()[[2]string{c.State, c.Function}])
	}
	return s.Verdict
}

func (s *state) try(rules []rule) {
	for i := range rules {
		s.usedAbsence, s.at, s.detail, s.hint = false, source.Loc{}, "", ""
		if r := &rules[i]; all(r.when, s) {
			s.report(r)
		}
	}
}

func (s *state) report(r *rule) {
	at := s.FunctionAt
	switch arg := s.Arg(r.key); {
	case s.at.Text != nil:
		at = s.at
	case r.key == "name":
		at = s.NameAt
	case arg != nil:
		at = arg.At
	}
	fill := strings.NewReplacer("{function}", s.State+"."+s.Function, "{key}", r.key, "{detail}", s.detail)
	f := finding.New(r.code, at.Pos(), "%s", fill.Replace(r.message)).WithHint(fill.Replace(r.hint)).As(r.severity).In(s.ID)
	if s.Version < r.sureFrom {
		f.Severity = diag.Warning
	}
	if s.hint != "" {
		f.Hint = s.hint
	}
	if s.usedAbsence {
		s.Lacking = append(s.Lacking, f)
	} else {
		s.Findings = append(s.Findings, f)
	}
}

// get returns an argument's value, which is None if it is not given. known is false if only the node can tell.
func (s *state) get(key string) (v value.Value, known bool) {
	if key == "name" {
		s.ReadsName = true
		name, isText := s.Name.(string)
		s.usedAbsence = s.usedAbsence || (s.NameArg == nil && s.NameAt == s.At)
		return name, isText && !value.IsPattern(name) && !IsSlot(name)
	}
	arg := s.Arg(key)
	if arg == nil {
		s.usedAbsence = true
		return nil, true
	}
	return arg.Val, isKnown(arg.Val)
}

func isKnown(v value.Value) bool { return !value.IsUnknown(v) && !IsSlot(v) }

// Quote returns a text in quotes if it is typed in the file of a place, and else the stand-in.
func Quote(text string, at source.Loc, standIn string) string {
	if file := at.Pos().File; file != nil && file.Stored && text != "" && len(text) <= 80 && strings.Contains(file.Text, text) {
		return value.Repr(text)
	}
	return standIn
}
