package highstate

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/value"
)

// IsVerified reports whether Salt checks a requisite's shape while it compiles.
func IsVerified(key string) bool {
	return key == "require" || key == "watch" || key == "prereq" || key == "onchanges"
}

// NotAList reports a requisite whose value is not a list.
func NotAList(arg *Arg) *finding.Finding {
	hint := "write each entry on its own line under it, as `- pkg: name`"
	if arg.Val == nil {
		hint = "indent its entries two more spaces, or leave it out where it would be empty"
	}
	return finding.Fatal(diag.RequisiteStructure, arg.At.Pos(), "%s must be a list, but is %s", arg.Key, describe(arg.Val)).WithHint(hint)
}

// verify makes the checks that Salt makes once extend has been applied.
func (b *builder) verify() {
	for _, s := range b.states {
		for i := 0; i < len(s.modules) && !strings.HasPrefix(s.id, "__"); i++ {
			m := s.modules[i]
			var findings []*finding.Finding
			if m.own == nil && !m.reused {
				findings = m.prepare(s.id, m.module).verified
			} else {
				findings = verifyItems(s.id, m.module, m.list())
			}
			if b.Version() >= settings.Salt3008 {
				b.verifySince3008(s, m, findings)
				continue
			}
			b.Findings.Add(s.file.via, findings...)
			items := m.list()
			for j := range items {
				if IsVerified(items[j].key()) && items[j].args[0].Requisites != nil {
					b.checkMutual(s, m, &items[j].args[0])
				}
			}
		}
	}
}

// verifySince3008 adds what 3008 refuses and earlier releases pass over. It leaves cycles to the sort.
func (b *builder) verifySince3008(s *state, m *instance, usual []*finding.Finding) {
	var findings []*finding.Finding
	items := m.list()
	for i := range items {
		it := &items[i]
		if !slices.Contains(ForwardRequisites, it.key()) {
			continue
		}
		if !IsVerified(it.key()) && !value.IsUnknown(it.args[0].Val) {
			findings = append(findings, verifyRequisite(it)...)
		}
		for j := 0; it.args[0].Requisites != nil && j < len(it.args[0].Requisites.Refs); j++ {
			ref := it.args[0].Requisites.Refs[j]
			if d, ok := ref.Written.(*value.Dict); ok && d.Len() > 1 && !value.HoldsUnknown(value.NewList(d.Keys())) && !value.IsOpen(d) {
				findings = append(findings, finding.Fatal(diag.RequisiteStructure, ref.At.Pos(), "this entry of %s has %d keys, which Salt 3008 refuses", it.key(), d.Len()).
					WithHint("start each entry with its own hyphen"))
			}
		}
	}
	if len(usual) != 1 || usual[0].Code != diag.Ignored {
		b.Findings.Add(s.file.via, usual...)
	} else {
		findings = append(findings, finding.Fatal(diag.SLSStructure, m.at.Pos(), "this %s stands beside the state instead of among its arguments, which Salt 3008 refuses", m.name).
			WithHint("indent it under the function, as `- "+m.name+":`"))
	}
	for _, f := range findings {
		b.Findings.Add(s.file.via, f.In(s.id))
	}
}

// prepare does, once, the work that needs only the body.
func (b *body) prepare(id string, m module) *body {
	b.once.Do(func() { b.verified, b.flat = verifyItems(id, m, b.items), flatten(b.items) })
	return b
}

func verifyItems(id string, m module, items []item) (findings []*finding.Finding) {
	var functions []*item
	mayHaveMore := slices.ContainsFunc(items, func(it item) bool { return value.IsPattern(it.key()) })
	for i := range items {
		switch it := &items[i]; {
		case it.isFunction && strings.ContainsAny(strings.TrimSpace(it.function), " :"):
			f := finding.Fatal(diag.SLSStructure, it.at.Pos(), "this entry of the ID '%s' is plain text, not an argument", id).WithHint("write `- key: value`, with a colon and then a space")
			// The value may be a secret, but a key is not.
			if key, _, _ := strings.Cut(it.function, ":"); key != it.function && !strings.ContainsAny(key, " /") {
				f.Hint = "put a space after the colon: `- " + key + ": ...`"
			}
			if strings.Contains(it.function, "\u00a0") {
				f.Hint = "the line holds a non-breaking space; type an ordinary one"
			}
			// Without a space Salt takes it for a function, and fails only if there is another.
			f.Fatal = strings.Contains(strings.TrimSpace(it.function), " ") || len(items) > 1
			findings = append(findings, f)
		case it.isFunction:
			functions = append(functions, it)
		case IsVerified(it.key()):
			findings = append(findings, verifyRequisite(it)...)
		case it.key() == "names":
			if _, ok := it.args[0].Val.(*value.List); !ok && !value.IsUnknown(it.args[0].Val) {
				findings = append(findings, finding.Fatal(diag.SLSStructure, it.at.Pos(), "names must be a list, but is %s", describe(it.args[0].Val)).WithHint("for one name, write name"))
			}
		}
	}
	switch {
	case len(functions) > 1:
		findings = append(findings, finding.Fatal(diag.SLSStructure, functions[0].at.Pos(), "the ID '%s' gives %s two functions, %s and %s", id, m.name, functions[0].function, functions[1].function).
			WithHint("an argument needs a colon and a value; and two states cannot share one list of arguments through a YAML alias").Also(functions[1].at.Pos(), "the other function"))
	case mayHaveMore:
	case len(functions) == 0 && findings == nil && (m.name == "require" || m.name == "watch"):
		findings = append(findings, finding.New(diag.Ignored, m.at.Pos(), "Salt ignores this %s, which stands beside the state instead of among its arguments", m.name).
			WithHint("indent it under the function, as `- "+m.name+":`"))
	case len(functions) == 0 && findings == nil:
		findings = append(findings, finding.Fatal(diag.SLSStructure, m.at.Pos(), "'%s' in the ID '%s' names no function", m.name, id).
			WithHint("write module.function; if this is an argument, indent it under the function and start it with a hyphen"))
	}
	for _, f := range findings {
		f.State = id
	}
	return findings
}

func verifyRequisite(it *item) (findings []*finding.Finding) {
	arg := &it.args[0]
	if arg.Requisites == nil {
		return []*finding.Finding{NotAList(arg)}
	}
	if len(it.args) > 1 && !value.IsPattern(it.args[1].Key) {
		findings = append(findings, finding.Fatal(diag.RequisiteStructure, it.args[1].At.Pos(), "'%s' shares an entry with %s", it.args[1].Key, arg.Key).WithHint("start it with a hyphen"))
	}
	for _, ref := range arg.Requisites.Refs {
		if f := ref.Malformed(arg.Key, true); f != nil {
			findings = append(findings, f)
		}
	}
	return findings
}

// Malformed reports an entry that cannot name a state. With strict, that includes one whose module has a dot.
func (ref Ref) Malformed(requisite string, strict bool) *finding.Finding {
	moduleName, _, dotted := strings.Cut(ref.Module, ".")
	_, isText := ref.Target.(string)
	switch {
	case ref.unknown && !isText:
		return nil
	case dotted && strict:
		return finding.Fatal(diag.RequisiteStructure, ref.At.Pos(), "a requisite names a module, not a function such as %s", ref.Module).WithHint("write `- " + moduleName + ": ...`")
	case isText || (ref.Target == nil && ref.Module != ""):
		return nil
	}
	hint := "put the name in quotes"
	if !value.IsScalar(ref.Target) || ref.Target == nil {
		hint = "write one `- module: name` entry for each state"
	}
	return finding.Fatal(diag.RequisiteStructure, ref.At.Pos(), "an entry of %s must name one state, but this one is %s", requisite, describe(ref.Target)).WithHint(hint)
}

// mutualEntry remembers that one ID's latest requisite list names another.
type mutualEntry struct {
	ref  *Ref
	list *Arg
	from *instance
}

// checkMutual is Salt's compile-time test for two states that name each other.
// It also stops some pairs that could run, such as a prereq answered by a require.
func (b *builder) checkMutual(s *state, m *instance, list *Arg) {
	b.mutual[[2]string{s.id}] = mutualEntry{list: list}
	refs := b.currentRefs(list.Requisites).Refs
	for i := range refs {
		ref := &refs[i]
		target, ok := ref.Target.(string)
		if !ok || ref.Module == "" || target == "" || ref.unknown {
			continue
		}
		b.mutual[[2]string{s.id, target}] = mutualEntry{ref, list, m}
		back, ok := b.mutual[[2]string{target, s.id}]
		if ok && back.list == b.mutual[[2]string{target}].list && back.ref.Module == m.name && back.from.name == ref.Module {
			f := finding.Fatal(diag.RequisiteCycle, ref.At.Pos(), "'%s' and '%s' wait for each other", target, s.id).
				WithHint("remove one of the two requisites").Also(back.ref.At.Pos(), "the other requisite").In(s.id)
			if target == s.id {
				f.Message, f.Hint = "'"+s.id+"' waits for itself", "name another state, or another module of this ID"
			}
			b.Findings.Add(s.file.via, f)
		}
	}
}
