package compiler

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/catalog"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/match"
	"github.com/saltern/saltern/compiler/internal/policy"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/internal/spell"
)

// Rule is a team's own condition for states.
type Rule struct {
	// Name is the code of its diagnostics. Without a Severity they are errors.
	Name          diag.Code
	Severity      diag.Severity
	Message, Hint string
	// States holds globs of the functions that it is about, such as file.*, and Target is a compound target. Each may be empty, for all.
	States []string
	Target string
	// Require is a Jinja expression that must be true.
	Require string
}

// PillarSchema is a JSON Schema that pillar must fit. Name, Severity and Target are as in a Rule, but Name may be empty.
type PillarSchema struct {
	Name     diag.Code
	Severity diag.Severity
	Target   string
	// Schema is JSON.
	Schema string
}

// RuleError says what is wrong with a Rule or a PillarSchema. Field is the one concerned, in lower case.
type RuleError struct {
	Field string
	Err   error
}

func (e *RuleError) Error() string { return e.Field + " is not valid: " + e.Err.Error() }

func (e *RuleError) Unwrap() error { return e.Err }

// Check returns a *RuleError if the rule cannot be applied under a Release's Settings.
func (r Rule) Check(saltSettings string) error { return checkUnder(saltSettings, r.parse) }

// Check returns a *RuleError if the schema cannot be applied under a Release's Settings.
func (s PillarSchema) Check(saltSettings string) error { return checkUnder(saltSettings, s.parse) }

func checkUnder[T any](saltSettings string, parse func(*settings.Settings) (T, error)) error {
	parsed, err := settings.Parse(saltSettings, "")
	if err == nil {
		_, err = parse(parsed)
	}
	return err
}

var ruleName = regexp.MustCompile(`^[a-z][a-z0-9_-]*$`)

func scopeOf(name diag.Code, severity diag.Severity, target string, options *settings.Settings) (policy.Scope, error) {
	scope := policy.Scope{Code: name, Severity: cmp.Or(severity, diag.Error), Target: target}
	if !ruleName.MatchString(string(name)) {
		return scope, &RuleError{"name", errors.New("write lower-case letters, digits and hyphens, such as needs-mode")}
	} else if _, isBuiltIn := name.Rule(); isBuiltIn && name != diag.PillarSchema {
		return scope, &RuleError{"name", fmt.Errorf("%s is one of saltern's own codes", name)}
	} else if err := policy.CheckTarget(target, options.Nodegroups); err != nil {
		return scope, &RuleError{"target", err}
	}
	return scope, nil
}

func (r Rule) parse(options *settings.Settings) (*policy.Rule, error) {
	scope, err := scopeOf(r.Name, r.Severity, r.Target, options)
	if err != nil {
		return nil, err
	}
	for _, pattern := range r.States {
		if err := checkStatePattern(pattern); err != nil {
			return nil, &RuleError{"states", err}
		}
	}
	parsed := &policy.Rule{Scope: scope, Message: r.Message, Hint: r.Hint, Functions: slices.Clip(r.States)}
	if err := parsed.SetExpression(r.Require, options); err != nil {
		return nil, &RuleError{"require", err}
	}
	return parsed, nil
}

// checkStatePattern refuses a slip, with which a rule would silently cover nothing. Other names may be the tree's own.
func checkStatePattern(pattern string) error {
	name, function, dotted := strings.Cut(pattern, ".")
	if !dotted {
		return fmt.Errorf("write module.function, such as file.managed or %s.*", name)
	}
	var known []string
	for _, version := range settings.Versions {
		if m := catalog.Of(version, catalog.States).Module(name); m != nil {
			known = append(known, m.Names()...)
		}
	}
	if meant := spell.Within(function, known, 1); meant != "" && !slices.Contains(known, function) && !strings.ContainsAny(function, "*?[") {
		return fmt.Errorf("there is no state function %s; did you mean '%s.%s'?", pattern, name, meant)
	}
	return nil
}

func (s PillarSchema) parse(options *settings.Settings) (*policy.Schema, error) {
	scope, err := scopeOf(cmp.Or(s.Name, diag.PillarSchema), s.Severity, s.Target, options)
	if err != nil {
		return nil, err
	}
	parsed := &policy.Schema{Scope: scope}
	if err := parsed.SetJSON(s.Schema); err != nil {
		return nil, &RuleError{"schema", err}
	}
	return parsed, nil
}

// prepareRules parses the site's rules and schemas. A run has no use for them.
func (b *Build) prepareRules() error {
	if b.options.OneRun {
		return nil
	}
	for _, rule := range b.options.Site.Rules {
		parsed, err := rule.parse(b.settings)
		if err != nil {
			return fmt.Errorf("in the rule %s, %w", rule.Name, err)
		}
		b.rules = append(b.rules, parsed)
	}
	for _, schema := range b.options.Site.PillarSchemas {
		parsed, err := schema.parse(b.settings)
		if err != nil {
			return fmt.Errorf("in a pillar schema, %w", err)
		}
		b.schemas = append(b.schemas, parsed)
	}
	return nil
}

// checkRules applies the team's rules to states. minion is nil in a compile without one.
func (w *worker) checkRules(minion *match.Minion, chunks []*highstate.Chunk) {
	if w.build.rules == nil {
		return
	}
	if minion == nil {
		minion = &match.Minion{ID: w.job.Door().ID, Grains: unknownData, Pillar: unknownData, Nodegroups: w.build.settings.Nodegroups}
	}
	w.ruleChecker.Check(&w.job, w.build.rules, minion, chunks, w.job.Partial || w.Blind)
}

// checkSchemas holds the minion's pillar against the team's schemas.
func (w *worker) checkSchemas(minion *match.Minion) {
	if w.build.schemas == nil {
		return
	}
	p := policy.Pillar{Data: w.compiled, Sources: w.sources, IsSecretKey: w.build.isSecretKey}
	if len(w.targets) > 0 && w.targets[0].Env.Layer != tree.States {
		p.Top = source.Pos{File: w.targets[0].At.Pos().File}
	}
	for _, schema := range w.build.schemas {
		w.job.Findings.Add(nil, schema.Check(minion, &p)...)
	}
}
