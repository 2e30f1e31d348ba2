package config

import (
	"regexp"
	"slices"

	"gopkg.in/yaml.v3"
)

// MineAccess is Salt's mine_get setting. A nil one allows everything.
type MineAccess []mineRule

type mineRule struct {
	minions   *regexp.Regexp
	functions []*regexp.Regexp
}

// Allows reports whether a minion may read a function from the mine.
func (a MineAccess) Allows(minion, function string) bool {
	return a == nil || slices.ContainsFunc(a, func(rule mineRule) bool {
		return rule.minions.MatchString(minion) && slices.ContainsFunc(rule.functions, func(re *regexp.Regexp) bool { return re.MatchString(function) })
	})
}

func (r *reader) mineAccess(node *yaml.Node) MineAccess {
	if isAbsent(node) {
		return nil
	}
	fromStart := func(at *yaml.Node) *regexp.Regexp {
		re, err := regexp.Compile("^(?:" + r.text(at) + ")")
		if err != nil {
			r.fail(at, "%.80q under mine_get is not a regular expression that saltern can read", at.Value)
		}
		return re
	}
	access, m := MineAccess{}, r.mapping(node, "mine_get")
	for i, key := range m.keys {
		rule := mineRule{minions: fromStart(key)}
		for _, function := range r.list(m.values[i]) {
			rule.functions = append(rule.functions, fromStart(function))
		}
		access = append(access, rule)
	}
	return access
}
