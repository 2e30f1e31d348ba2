package validate

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/internal/glob"
)

// waiters holds the functions that do nothing unless a watch or a listen fires, each with the one that acts by itself.
var waiters = map[[2]string]string{
	{"cmd", "wait"}: "run", {"cmd", "watch"}: "run", {"cmd", "wait_script"}: "script", {"cmd", "wait_call"}: "call",
	{"module", "wait"}: "run", {"module", "watch"}: "run", {"event", "wait"}: "send",
}

// watchable lists, for the modules whose mod_watch fails on some functions, those that it serves.
var watchable = map[string][]string{
	"service": {"running", "dead"},
	"pkg":     {"installed", "latest", "removed", "purged"},
}

// requisite returns a chunk's first requisite of some keys that names a state, or nil.
func requisite(c *highstate.Chunk, keys ...string) *highstate.Arg {
	for i := range c.Requisites {
		if arg := &c.Requisites[i]; arg.Requisites != nil && len(arg.Requisites.Refs) > 0 && slices.Contains(keys, arg.Key) {
			return arg
		}
	}
	return nil
}

// checkTriggers finds the watches, listens and onchanges that cannot do what they are there for.
func (v *Validator) checkTriggers(chunks []*highstate.Chunk, seesAll bool) {
	listeners := v.listeners(chunks)
	for _, c := range chunks {
		listenIn := listeners[[2]string{c.State, c.ID}]
		if name, isText := c.Name.(string); listenIn == nil && isText {
			listenIn = listeners[[2]string{c.State, name}]
		}
		if len(c.Requisites) > 0 || listenIn != nil {
			v.checkTrigger(c, listenIn, seesAll)
		}
	}
	if seesAll {
		v.checkOnchanges(chunks)
	}
}

// listeners returns the entries of listen_in by module and target. It is the one _in requisite that the lowstate leaves unresolved.
func (v *Validator) listeners(chunks []*highstate.Chunk) (refs map[[2]string]*highstate.Ref) {
	for _, c := range chunks {
		arg := requisite(c, "listen_in")
		for i := 0; arg != nil && i < len(arg.Requisites.Refs); i++ {
			if refs == nil {
				refs = map[[2]string]*highstate.Ref{}
			}
			ref := &arg.Requisites.Refs[i]
			target, _ := ref.Target.(string)
			refs[[2]string{ref.Module, target}] = ref
		}
	}
	return refs
}

func (v *Validator) checkTrigger(c *highstate.Chunk, listenIn *highstate.Ref, seesAll bool) {
	listen := listenIn
	if arg := requisite(c, "listen"); arg != nil {
		listen = &arg.Requisites.Refs[0]
	}
	trigger := listen
	if arg := requisite(c, "watch", "watch_any"); arg != nil {
		trigger = &arg.Requisites.Refs[0]
	}
	acting, served := waiters[[2]string{c.State, c.Function}], watchable[c.State]
	if listen == nil && acting == "" && (trigger == nil || served == nil) {
		return
	}
	m, _, found := v.lookup(c.State, c.Function)
	switch other := requisite(c, "onchanges", "onchanges_any", "onfail", "onfail_any", "onfail_all", "prereq", "require"); {
	case !found || m.open:
	case listen != nil && !v.CanWatch(c):
		v.report(c, finding.New(diag.DeadTrigger, listen.At.Pos(), "'%s' cannot listen, since the module %s has no mod_watch; the run fails whenever the other state changes something", c.ID, c.State).
			WithHint("use onchanges in place of listen").Also(c.FunctionAt.Pos(), "the listener"))
	case m.file != "":
	case trigger != nil && served != nil && !slices.Contains(served, c.Function):
		v.report(c, finding.New(diag.DeadTrigger, trigger.At.Pos(), "%s.%s cannot watch or listen, and fails whenever the other state changes something", c.State, c.Function).
			WithHint("use require, or one of "+c.State+"."+strings.Join(served, ", ")).Also(c.FunctionAt.Pos(), "the watcher"))
	// One without any requisite is left alone, since a formula offers such states for others to trigger.
	case trigger == nil && acting != "" && other != nil && seesAll:
		v.report(c, finding.New(diag.DeadTrigger, other.Requisites.Refs[0].At.Pos(), "%s.%s acts only through watch or listen, so with %s alone it never does", c.State, c.Function, other.Key).
			WithHint("write "+c.State+"."+acting+", or use watch").Also(c.FunctionAt.Pos(), "the function"))
	}
}

// neverChanges reports whether a state surely reports no changes.
func neverChanges(c *highstate.Chunk) bool {
	switch c.State {
	case "test":
		return (c.Function == "nop" || c.Function == "succeed_without_changes" || c.Function == "show_notification") && requisite(c, "watch", "watch_any") == nil
	case "file":
		return c.Function == "exists" || c.Function == "missing"
	}
	return false
}

// checkOnchanges finds a state whose onchanges names only states that never change.
func (v *Validator) checkOnchanges(chunks []*highstate.Chunk) {
	if !slices.ContainsFunc(chunks, neverChanges) {
		return
	}
	var inert map[[2]string]bool
	mayChange := func(ref highstate.Ref) bool {
		target, isText := ref.Target.(string)
		if !isText || (ref.Module != "test" && ref.Module != "file" && ref.Module != "") || glob.IsPattern(target) {
			return true
		} else if inert == nil {
			inert = inertStates(chunks)
		}
		return !inert[[2]string{ref.Module, target}]
	}
	for _, c := range chunks {
		arg := requisite(c, "onchanges", "onchanges_any")
		if arg != nil && !slices.ContainsFunc(c.Requisites, func(a highstate.Arg) bool {
			return strings.HasPrefix(a.Key, "onchanges") && a.Requisites != nil && slices.ContainsFunc(a.Requisites.Refs, mayChange)
		}) {
			v.report(c, finding.New(diag.DeadTrigger, arg.Requisites.Refs[0].At.Pos(), "'%s' never runs, since its %s names only states that never report changes", c.ID, arg.Key).
				WithHint("name the state that makes the change, or use require"))
		}
	}
}

// inertStates tells for a module, or "", and an ID or name whether all the states that they name never change.
func inertStates(chunks []*highstate.Chunk) map[[2]string]bool {
	inert := map[[2]string]bool{}
	for _, still := range []bool{true, false} {
		for _, c := range chunks {
			if neverChanges(c) != still {
				continue
			}
			name, _ := c.Name.(string)
			for _, key := range [...][2]string{{c.State, c.ID}, {c.State, name}, {"", c.ID}, {"", name}} {
				if still || inert[key] {
					inert[key] = still
				}
			}
		}
	}
	return inert
}
