package validate

import (
	"path"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/argrule"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/value"
)

// runMemory is what the checks of a run reuse from one minion to the next.
type runMemory struct {
	sure      []*highstate.Chunk
	claimants []claimant
	// claimed holds one more than the index of each subject's last claimant.
	claimed map[subject]int
	// makers holds the position of the first state that makes a thing of a name.
	makers map[[2]string]int
}

// effects is what a state manages on the minion, and what it needs there, by its name and arguments alone.
type effects struct {
	state  string
	name   value.Value
	claims []claimOn
	needs  []needOf
}

func effectsOf(c *highstate.Chunk) *effects {
	known, _ := c.Checked.Load().(*checked)
	if known != nil {
		if e := known.effects.Load(); e != nil && e.state == c.State && e.name == c.Name {
			return e
		}
	}
	e := &effects{c.State, c.Name, claimsOf(c), needsOf(c)}
	// The entries of names would only replace one another's.
	if known != nil && known.effects.Load() == nil {
		known.effects.Store(e)
	}
	return e
}

// CheckRun checks the states of a lowstate against each other. They come in the order in which they run.
func (v *Validator) CheckRun(order []*highstate.Chunk) {
	v.run.sure = v.run.sure[:0]
	for _, c := range order {
		if !v.job.Unsure || isSure(c) {
			v.run.sure = append(v.run.sure, c)
		}
	}
	seesAll := v.seesAll(order)
	v.checkTriggers(order, seesAll)
	v.checkConflicts(v.run.sure)
	v.checkRecursed(v.run.sure)
	// A state or a requisite that is not seen could put these right.
	if seesAll {
		v.checkCleaning(v.run.sure)
		v.checkOrder(order)
	}
}

// isSure reports whether the minion gets a state whatever the answers are, and with no arguments but those that are seen.
func isSure(c *highstate.Chunk) bool {
	for link := c.Via(); link != nil; link = link.From {
		if link.Pos().Branch != 0 {
			return false
		}
	}
	return !c.Open && !c.IsPossible()
}

// seesAll reports whether every state of the minion is known, with the targets of its requisites.
func (v *Validator) seesAll(chunks []*highstate.Chunk) bool {
	isUnknown := func(arg highstate.Arg) bool {
		return arg.Requisites != nil && slices.ContainsFunc(arg.Requisites.Refs, func(ref highstate.Ref) bool { return ref.IsUnknown() })
	}
	return !v.job.Partial && !v.Blind &&
		(!v.job.Unsure || !slices.ContainsFunc(chunks, func(c *highstate.Chunk) bool { return c.Open || slices.ContainsFunc(c.Requisites, isUnknown) }))
}

// isGuarded reports whether a state runs only under some condition.
func isGuarded(c *highstate.Chunk) bool {
	return c.Arg("onlyif") != nil || c.Arg("unless") != nil || c.Arg("creates") != nil ||
		requisite(c, "onchanges", "onchanges_any", "onfail", "onfail_any", "onfail_all", "prereq") != nil
}

// textOf returns an argument, or the name, if it is a text that is known. Otherwise it returns "".
func textOf(c *highstate.Chunk, key string) string {
	v := c.Name
	if key != "name" {
		arg := c.Arg(key)
		if arg == nil {
			return ""
		}
		v = arg.Val
	}
	if text, ok := v.(string); ok && !value.IsPattern(text) && !argrule.IsSlot(text) {
		return text
	}
	return ""
}

// pathOf is textOf for an absolute path, which it cleans.
func pathOf(c *highstate.Chunk, key string) string {
	if text := textOf(c, key); argrule.IsAbsolute(text) {
		return path.Clean(text)
	}
	return ""
}

// isUnder reports whether a clean path lies within a folder.
func isUnder(file, folder string) bool {
	return len(file) > len(folder) && file[len(folder)] == '/' && strings.HasPrefix(file, folder)
}

// byFunction indexes the rows of a table, each of which names its functions in one text.
func byFunction[Row any](rows []Row, functions func(*Row) string) map[[2]string][]*Row {
	index := map[[2]string][]*Row{}
	for i := range rows {
		for name := range strings.FieldsSeq(functions(&rows[i])) {
			module, function, _ := strings.Cut(name, ".")
			index[[2]string{module, function}] = append(index[[2]string{module, function}], &rows[i])
		}
	}
	return index
}
