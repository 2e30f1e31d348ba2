package compiler

import (
	"maps"
	"path"
	"slices"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/ledger"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/plan"
)

// unchecked lists the files that could not be checked in full, with reasons that are known already.
func (b *Build) unchecked(reasons map[string]string) (files []diag.Unchecked) {
	if reasons == nil {
		reasons = map[string]string{}
	}
	seen := map[*ledger.Note]bool{}
	add := func(notes []*ledger.Note, prefix string) {
		for _, n := range notes {
			if n.Code == diag.NotChecked && n.File != "" && !seen[n] {
				if seen[n] = true; reasons[n.File] == "" {
					reasons[n.File] = prefix + n.Message
				}
			}
		}
	}
	for _, o := range b.minions {
		add(o.notes, "")
	}
	// A file that is also checked for some minion in full is not listed for what it is without one.
	reached, found := b.reachedNames(), b.reached(func(*outcome) bool { return true })
	for _, f := range b.lone {
		if path.Ext(f.path) == ".py" {
			add(f.notes, "")
			continue
		}
		why := "no minion is known to get it; "
		if found[memo.FileDep(f.env, f.path)] {
			why = "the plans of the minions that get it have failed; "
		}
		add(slices.DeleteFunc(slices.Clone(f.notes), func(n *ledger.Note) bool { return reached[n.File] }), why)
	}
	add(b.general, "")
	for _, name := range slices.Sorted(maps.Keys(reasons)) {
		files = append(files, diag.Unchecked{File: name, Reason: reasons[name]})
	}
	return files
}

// reachedNames holds the names of the files that some minion's compile found, unless it failed.
func (b *Build) reachedNames() map[string]bool {
	names := map[string]bool{}
	if len(b.lone) == 0 {
		return names
	}
	reached := b.reached(func(o *outcome) bool { return o.status != plan.Failed })
	b.eachFile(func(env tree.Env, file *tree.File) {
		names[file.Name] = names[file.Name] || reached[memo.FileDep(env, file.Path)]
	})
	return names
}

// Change says which of the files that differ from an earlier build's could not be checked in full, and whose plans are no longer complete.
func (b *Build) Change(before *Build) (c diag.Change, err error) {
	defer catchFault(&err)
	for o, old := range b.beside(before) {
		if old != nil && old.isWhole() && o.status == plan.Incomplete {
			c.Incomplete = append(c.Incomplete, o.minion.ID)
		}
	}
	changed, reasons, used := map[string]bool{}, map[string]string{}, b.reached(func(*outcome) bool { return true })
	for _, f := range b.lone {
		for found, i := f.inputs.found.Value(), 0; path.Ext(f.path) == ".sls" && i < len(found)/8; i++ {
			used[depAt(found, i)] = true
		}
	}
	b.eachFile(func(env tree.Env, file *tree.File) {
		if int(env.Layer) < len(before.layers) {
			if old := before.layers[env.Layer].Tree(env.Name).File(file.Path); old == file || (old != nil && old.SHA256() == file.SHA256()) {
				return
			}
		}
		switch changed[file.Name] = true; path.Ext(file.Path) {
		case ".py":
			if isPython(env, file) && b.options.Python == nil {
				reasons[file.Name] = "it is Python, which saltern does not run without the python setting"
			}
		case ".jinja", ".j2":
			if !used[memo.FileDep(env, file.Path)] {
				reasons[file.Name] = "no file is known to use it, so only its syntax is checked"
			}
		}
	})
	c.Unchecked = slices.DeleteFunc(b.unchecked(reasons), func(u diag.Unchecked) bool { return !changed[u.File] })
	return c, nil
}
