package survey

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

var needsNoQuotes = lazily(`^[a-zA-Z_/][\w./*-]*$`)

func scalar(text string) string {
	if needsNoQuotes().MatchString(text) && !slices.Contains(strings.Fields("true false yes no on off null"), strings.ToLower(text)) {
		return text
	}
	quoted, _ := json.Marshal(text) // a string cannot fail
	return string(quoted)
}

// list writes a YAML list that wraps at about 100 columns.
func list(indent string, items []string) string {
	text, width := "[", len(indent)
	for i, item := range items {
		if item = scalar(item); i > 0 && width+len(item) > 90 {
			text, width = text+",\n"+indent+"  ", len(indent)
		} else if i > 0 {
			text += ", "
		}
		text, width = text+item, width+len(item)+2
	}
	return text + "]"
}

// inComment keeps the names of files on one line.
func inComment(names []string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, strings.Join(names, ", "))
}

// Config writes a saltern.yaml. python may be "".
func (s *Survey) Config(python string) string {
	var out strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	roots := func(comment, key string, all []Root) {
		for i, root := range all {
			if i == 0 {
				line("# %s\n%s:", comment, key)
			}
			if slices.IndexFunc(all, func(r Root) bool { return r.Env == root.Env }) == i {
				line("  %s: %s", scalar(root.Env), list("  ", s.globbed(all, root.Env)))
			}
		}
	}
	roots("The folders of states, as on a master. Of two files with one path, the first counts.", "file_roots", s.States)
	roots("The folders of pillar.", "pillar_roots", s.Pillar)
	if s.Settings != "" {
		line("\n# The master's settings, from %s.\n%s", inComment(s.SettingsFrom), strings.TrimSpace(s.Settings))
	}
	if s.ExtPillarSigns != nil {
		line("\n# There are signs of an ext_pillar: %s.\n# If the master has one, copy its ext_pillar setting here. Else its keys are reported as missing.", inComment(s.ExtPillarSigns))
	}
	line("\nsaltern:\n  # The minions' grains, as `salt '*' grains.items --out=json --static` prints them.")
	if s.Inventory != "" {
		line("  inventory: %s", scalar(s.Inventory))
	} else {
		line("  # inventory: inventory.json")
	}
	if python != "" {
		line("  # A Python that imports Salt, to run the tree's own modules.\n  python: %s", scalar(python))
	} else if s.NeedsPython() {
		line("  # A Python that imports Salt, to run the tree's own modules.\n  # python: /opt/saltstack/salt/bin/python3")
	}
	if len(s.AbsentFormulas)+len(s.AbsentFolders) > 0 {
		line("  # The tree names these and does not hold them, so they are taken to come from elsewhere.\n  # Take a name out if it is a mistake. To check a formula too, add its folder to file_roots.\n  external:")
	}
	if s.AbsentFormulas != nil {
		line("    sls: %s", list("    ", s.AbsentFormulas))
	}
	if s.AbsentFolders != nil {
		line("    files: %s", list("    ", s.AbsentFolders))
	}
	if s.Skip != nil {
		line("  # Tests and samples, which are checked only if a minion gets them.\n  skip: %s", list("  ", s.Skip))
	}
	for i, name := range slices.Sorted(maps.Keys(s.Mounts)) {
		if i == 0 {
			line("  # The paths by which templates and Python name the roots on the master.\n  absolute_paths:")
		}
		line("    %s: %s", scalar(name), s.Mounts[name])
	}
	line("  # Answers to use in checks, in place of a node's. For example:\n  # assume:\n  #   - {function: file.find, value: []}\n  #   - {function: vault.*, stand_in: true}")
	return out.String()
}

// NeedsPython reports whether the tree has anything that only Python can run.
func (s *Survey) NeedsPython() bool {
	return s.Python != nil || strings.Contains(s.Settings, "- stack:") || strings.Contains(s.Settings, "- file_tree:") || strings.Contains(s.Settings, "- tower:")
}
