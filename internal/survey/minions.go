package survey

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/inventory"
)

// Grains are one made-up minion's.
type Grains map[string]any

// stockGrains holds those that every system has under "all", and those of each family of systems.
//
//go:embed stock-grains.json
var stockGrains []byte

var (
	topTarget    = lazily(`(?m)^ {1,4}(?:'([^'{}]+)'|"([^"{}]+)"|([^\s'"#{}-][^{}\n]*?)): *(?:#.*)?\n(?:\s*- *match: *(\w+))?`)
	wildcard     = lazily(`\[!?(.)[^]]*\]|[*?]+`)
	dotsReplaced = lazily(`replace\(\s*['"]\.['"]\s*,\s*['"]_`)
	plainName    = lazily(`^[\w.-]+$`)
)

// maxMadeUp bounds the starter inventory.
const maxMadeUp = 100

// Minions makes up one for each target of the top files, and one for each family of systems that the tree names.
func (s *Survey) Minions() map[string]Grains {
	var stock map[string]Grains
	_ = json.Unmarshal(stockGrains, &stock) // it is embedded
	families, minions := s.families(stock), map[string]Grains{}
	add := func(id string, own Grains) {
		if id == "" {
			id = fmt.Sprintf("made-up-%d", len(minions)+1)
		}
		if minions[id] != nil || len(minions) >= maxMadeUp || inventory.CheckID(id) != nil {
			return
		}
		family := families[0]
		for name, grains := range stock {
			if name != "all" && (own["os_family"] == name || own["os"] == grains["os"]) {
				family = name
			}
		}
		host, domain, _ := strings.Cut(id, ".")
		minions[id] = Grains{compiler.MadeUpGrain: true, "id": id, "fqdn": id, "host": host, "nodename": host, "localhost": host, "domain": domain}
		for _, more := range []Grains{stock["all"], stock[family], own} {
			maps.Copy(minions[id], more)
		}
	}
	for _, root := range slices.Concat(s.States, s.Pillar) {
		for _, m := range topTarget().FindAllStringSubmatch(s.texts[path.Join(root.Dir, "top.sls")], -1) {
			if ids, grains := fitting(m[1]+m[2]+m[3], m[4]); len(ids) > 0 {
				for _, id := range ids {
					add(id, grains)
				}
			} else if len(grains) > 0 {
				add("", grains)
			}
		}
	}
	for _, id := range s.namedByPillar() {
		add(id, nil)
	}
	for _, family := range families {
		add("made-up-"+strings.ToLower(family), Grains{"os_family": family})
	}
	return minions
}

// namedByPillar lists the minions that have a file in a pillar folder such as id/ or minions/.
func (s *Survey) namedByPillar() (ids []string) {
	for _, name := range s.names {
		rest, _ := inRoots(s.Pillar, name)
		folder, file, _ := strings.Cut(rest, "/")
		id, isSLS := strings.CutSuffix(file, ".sls")
		if !isSLS || id == "init" || strings.Contains(id, "/") || !slices.Contains(strings.Fields("id ids minion minions host hosts node nodes"), folder) {
			continue
		}
		// An SLS name cannot hold the dots of a minion's.
		if dotsReplaced().MatchString(s.texts[strings.TrimSuffix(name, rest)+"top.sls"]) {
			id = strings.ReplaceAll(id, "_", ".")
		}
		ids = append(ids, id)
	}
	return ids
}

// families lists the systems that the tree names, the most often named first.
func (s *Survey) families(stock map[string]Grains) (names []string) {
	counts := map[string]int{}
	for name, text := range s.texts {
		for family, grains := range stock {
			if family != "all" && slices.Contains([]string{".sls", ".jinja", ".yaml"}, path.Ext(name)) {
				if n := max(strings.Count(text, family), strings.Count(text, fmt.Sprint(grains["os"]))); n > 0 {
					counts[family] += n
				}
			}
		}
	}
	if len(counts) == 0 {
		return []string{"Debian"}
	}
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
}

// fitting returns names and grains that a target selects. Of a compound target it takes the first alternative.
func fitting(target, matcher string) (ids []string, grains Grains) {
	grains = Grains{}
	prefix, isKnown := map[string]string{"": "", "compound": "", "glob": "", "list": "L@", "grain": "G@"}[matcher]
	terms := []string{prefix + target}
	if first, _, _ := strings.Cut(target, " or "); prefix == "" {
		terms = strings.Fields(strings.NewReplacer("(", " ", ")", " ").Replace(first))
	}
	concrete := func(pattern string) string {
		return wildcard().ReplaceAllStringFunc(pattern, func(w string) string { return cmp.Or(wildcard().FindStringSubmatch(w)[1], "1") })
	}
	for i, term := range terms {
		switch kind, rest, _ := strings.Cut(term, "@"); {
		case !isKnown || term == "and" || term == "not" || term == "*" || (i > 0 && terms[i-1] == "not"):
		case kind == "L":
			ids = strings.Split(strings.ReplaceAll(rest, " ", ""), ",")
		case kind == "G" && strings.Contains(rest, ":"):
			setGrain(grains, strings.Split(concrete(rest), ":"))
		case plainName().MatchString(concrete(term)):
			ids = []string{concrete(term)}
		}
	}
	return ids, grains
}

func setGrain(grains Grains, parts []string) {
	switch key := parts[0]; {
	case len(parts) > 2:
		inner := Grains{}
		setGrain(inner, parts[1:])
		grains[key] = inner
	case key == "roles":
		grains[key] = []string{parts[1]}
	default:
		grains[key] = parts[1]
	}
}
