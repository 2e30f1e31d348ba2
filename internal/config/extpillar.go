package config

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// ExtPillarForMaster returns the ext_pillar setting with which a master takes pillar from saltern, given the text of
// saltern.yaml. The other sources keep their places before and after pillar_roots and git.
func ExtPillarForMaster(text string) (string, error) {
	root, err := parseMapping(text)
	if err != nil {
		return "", err
	}
	r := new(reader)
	top := r.mapping(root, "the configuration")
	const git, roots = "saltern: git", "saltern: roots"
	var entries []string
	for _, source := range r.list(top.get("ext_pillar")) {
		if r.mapping(source, "").get("git") == nil {
			budget := maxFile
			plain := expand(source, &budget, 0)
			plain.Style = yaml.FlowStyle
			written, err := yaml.Marshal(plain)
			if err != nil {
				return "", err
			}
			entry := strings.ReplaceAll(strings.TrimSpace(string(written)), "\n", "\n    ")
			if len(plain.Content) == 2 {
				entry = entry[1 : len(entry)-1]
			}
			entries = append(entries, entry)
		} else if !slices.Contains(entries, git) {
			entries = append(entries, git)
		}
	}
	// Salt renders pillar_roots before every ext_pillar, or after all of them.
	at, next := 0, 0
	if r.flag(top.get("ext_pillar_first"), false) {
		at, next = len(entries), len(entries)-1
	}
	switch {
	case len(entries) > 0 && entries[next] == git:
		entries[next] = "saltern: all"
	case !slices.Contains(entries, git):
		entries = slices.Insert(entries, at, "saltern: all")
	case top.get("pillar_roots") != nil:
		entries = slices.Insert(entries, at, roots)
	}
	setting := "ext_pillar:\n"
	for _, entry := range entries {
		setting += fmt.Sprintf("  - %s\n", entry)
	}
	return setting, nil
}
