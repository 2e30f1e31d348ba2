package requisite

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/glob"
	"github.com/saltern/saltern/internal/spell"
)

func (r *Resolver) report(n *node, f *finding.Finding) { r.job.Findings.Add(n.Via(), f.In(n.ID)) }

// references returns a requisite's entries. Salt loops over whatever it is given, so a mapping gives its keys.
func (r *Resolver) references(n *node, arg *highstate.Arg) (refs []highstate.Ref) {
	if arg.Requisites != nil {
		return arg.Requisites.Refs
	}
	if d, ok := arg.Val.(*value.Dict); ok && !slices.ContainsFunc(d.StringKeys(), func(key string) bool { return r.named[key] == 0 }) {
		for _, key := range d.Keys() {
			refs = append(refs, highstate.Ref{Target: key, At: arg.At})
		}
		return refs
	}
	f := highstate.NotAList(arg)
	// An empty requisite that Salt does not verify passes, as long as nothing else has to be pulled forward.
	if n.brittle = arg.Val == nil && !strings.HasPrefix(arg.Key, "listen") && !highstate.IsVerified(arg.Key); n.brittle {
		n.breakage = f
	} else if !strings.HasPrefix(arg.Key, "listen") || !value.Iterable(arg.Val) || arg.Key == "listen_in" {
		r.report(n, f)
	} else {
		f.Code, f.Fatal = diag.RequisiteIgnored, false
		r.report(n, f)
	}
	return nil
}

func (r *Resolver) reportMalformed(n *node, arg *highstate.Arg, ref *highstate.Ref) {
	if f := ref.Malformed(arg.Key, false); f != nil {
		r.report(n, f)
		return
	}
	n.brittle, n.breakage = true, finding.Fatal(diag.RequisiteStructure, ref.At.Pos(), "this entry of %s names no state", arg.Key).WithHint("add the name after the colon")
	r.report(n, finding.New(diag.RequisiteIgnored, ref.At.Pos(), "this entry of %s names no state", arg.Key).WithHint("add the name after the colon"))
}

// Hints cost a pass over every name, so a flood of errors goes without them.
const maxHints = 100

func (r *Resolver) reportMissing(n *node, key string, ref *highstate.Ref, module, target string) {
	f := finding.Fatal(diag.RequisiteMissing, ref.At.Pos(), "%s names %s: %s, %s", key, module, target, r.job.Lacks())
	// Salt looks for a listen_in's target only once the state has changed something.
	f.Fatal = key != "listen_in"
	if f = r.context.Absent(f, module, target); f == nil {
		return
	} else if f.Doubt != nil || f.Hint != "" {
		r.report(n, f)
		return
	}
	others := r.appendNamed(nil, "id", target)
	excludedAt, excluded := r.context.ExcludedAt(target)
	switch {
	case module == "sls" && strings.HasPrefix(key, "listen"):
		f.Message = fmt.Sprintf("%s names the SLS %s, and only watch and the other requisites can name an SLS", key, target)
		f.Hint = "write " + strings.Replace(key, "listen", "watch", 1) + ", or name each state"
	case module == "sls" && r.context.HasSLS(target):
		f.Message = fmt.Sprintf("%s names the SLS %s, which declares no state of its own for this minion", key, target)
		if f.Hint = "Salt 3006 does not count what an SLS includes; name the included SLS, or add a test.nop state"; r.job.Version() >= settings.Salt3008 {
			f.Hint = "Salt 3008 refuses an SLS without states; add a test.nop state to it, or drop the requisite where it is empty"
		}
	case module == "sls" && strings.HasPrefix(target, "."):
		f.Hint = "a requisite takes the SLS's full name; {{ sls }} and {{ tpldot }} can build it"
	case module == "sls":
		f.Hint = spell.Hint(target, slices.Collect(maps.Keys(r.bySLS)))
	case len(others) > 0 && module != "id" && others[0].State != module:
		f.Hint = "it is a " + others[0].State + " state; write `- " + others[0].State + ": " + target + "`"
	case len(others) > 0:
		f.Hint = "square brackets are read as a glob; name the state by an ID without them, or write [[] for ["
	case excluded:
		f.Also(excludedAt.Pos(), "excluded here").WithHint("the state is excluded; drop the requisite or the exclusion")
	case strings.HasPrefix(key, "listen") && glob.IsPattern(target):
		f.Hint = "listen takes no glob; name each state, or use watch"
	case len(r.job.Findings) < maxHints:
		f.Hint = spell.Hint(target, slices.Collect(maps.Keys(r.named)))
	}
	if f.Hint == "" {
		f.Hint = "include the SLS that declares it, so that every minion with this state has that one too"
	}
	r.report(n, f)
}

// checkListen looks for a listen's targets, which have no bearing on the order.
func (r *Resolver) checkListen(n *node, arg *highstate.Arg) {
	refs := r.references(n, arg)
	for i := range refs {
		ref := &refs[i]
		module, target := ref.Module, value.Placeholder
		if !value.HoldsUnknown(ref.Target) {
			target = value.Str(ref.Target)
		}
		if module == "" {
			module = "id"
		}
		switch found := ref.Module != "id" && len(r.appendNamed(nil, module, target)) > 0; {
		case target == value.Placeholder:
		case arg.Key == "listen_in" && ref.Module == "":
			r.report(n, finding.Fatal(diag.RequisiteStructure, ref.At.Pos(), "the bare name '%s' in listen_in crashes Salt after the run", target).WithHint("write `- module: "+target+"`"))
		case found || (ref.Module == "" && (r.job.Partial || r.job.Unsure)):
		case ref.Module == "":
			r.report(n, finding.New(diag.RequisiteIgnored, ref.At.Pos(), "Salt silently drops this listen, since the minion has no state '%s'", target).
				WithHint(spell.Hint(target, slices.Collect(maps.Keys(r.named)))))
		default:

			r.reportMissing(n, arg.Key, ref, module, target)

		}
	}
}

// step is a state on the way round a cycle, with the reference that leads on from it.
type step struct {
	node *node
	edge *edge
}

func (r *Resolver) reportCycle(cycle []step) {
	// The same cycle is reported at the same place, wherever a minion enters it.
	first := 0
	for i, s := range cycle {
		if s.node.ID < cycle[first].node.ID {
			first = i
		}
	}
	cycle = slices.Concat(cycle[first:], cycle[:first])
	names := make([]string, 0, len(cycle)+1)
	for _, s := range cycle[:min(len(cycle), 12)] {
		names = append(names, s.node.ID)
	}
	if len(cycle) > len(names) {
		names = append(names, fmt.Sprintf("%d more", len(cycle)-len(names)))
	}
	start := cycle[0]
	for _, earlier := range r.job.Findings {
		if earlier.Code == diag.RequisiteCycle && len(cycle) <= 2 && slices.Contains(names, earlier.State) {
			return
		}
	}
	f := finding.Fatal(diag.RequisiteCycle, start.edge.ref.At.Pos(), "states wait for one another: %s -> %s", strings.Join(names, " -> "), start.node.ID).
		WithHint("remove one of these requisites")
	if len(cycle) == 1 {
		f.Message = fmt.Sprintf("'%s' waits for itself, since %s covers it too", start.node.ID, value.Repr(start.edge.ref.Target))
		f.Hint = "narrow the requisite, or move the state to another SLS or name"
		if start.edge.ref.Module == "sls" && start.node.NamedByIncluder {
			f.Hint = "from Salt 3007, an SLS counts with all that it includes; name its states instead, or drop its include of " + start.node.SLS
		}
	}
	for _, s := range cycle[1:min(len(cycle), 50)] {
		f.Also(s.edge.ref.At.Pos(), fmt.Sprintf("'%s' waits by %s", s.node.ID, s.edge.key))
	}
	r.report(start.node, f)
}

func isLast(n *node) bool { return n.OrderArg != nil && n.OrderArg.Val == "last" }

func (r *Resolver) reportPulled(late, by *node, e *edge) {
	r.report(late, finding.New(diag.OrderOverridden, late.OrderArg.At.Pos(), "'%s' has order: last, but runs early because '%s' waits for it", late.ID, by.ID).
		WithHint("drop the order, or give the waiting state order: last as well").Also(e.ref.At.Pos(), "the requisite"))
}
