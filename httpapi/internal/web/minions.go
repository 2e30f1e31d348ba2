package web

import (
	"regexp"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/httpapi/api"
)

type minionRow struct {
	api.Minion
	Status plan.Status
	Behind bool
}

type minionsPage struct {
	Search, Show, Saltenv, Refusal string
	// Target is what the search was read as, if not as a part of a name. Key is the pillar key that it may mean.
	Target, Key string
	Inventory   int
	Rows        paged[minionRow]
}

var (
	looksLikeGrain = regexp.MustCompile(`^[\w.-]+:[^\s@]+$`)
	looksLikeList  = regexp.MustCompile(`^[\w.-]+(, ?[\w.-]+)+$`)
	looksLikeKey   = regexp.MustCompile(`^[\w-]+([.:][\w-]+)+$`)
)

// targetOf returns the compound target that a search stands for, or "" if it is for a part of a name.
func targetOf(search string, all []api.Minion) string {
	switch {
	case slices.ContainsFunc(all, func(m api.Minion) bool { return hasPart(m.ID, search) }):
	case looksLikeList.MatchString(search):
		return "L@" + strings.ReplaceAll(search, " ", "")
	case looksLikeGrain.MatchString(search):
		return "G@" + search
	case strings.ContainsAny(search, "@*?[ "):
		return search
	}
	return ""
}

func hasPart(id, part string) bool {
	return strings.Contains(strings.ToLower(id), strings.ToLower(part))
}

// stranded is shown in place of the status of a minion whose saltenv does not exist.
const stranded plan.Status = "stranded"

func (s *site) minions(v *view) (string, any, error) {
	v.Title, v.Section = "Minions", "minions"
	page, all := minionsPage{Search: strings.TrimSpace(v.query.Get("q")), Show: v.query.Get("show"), Saltenv: v.query.Get("saltenv")}, s.Minions()
	found := func(id string) bool { return hasPart(id, page.Search) }
	if page.Target = targetOf(page.Search, all); page.Target != "" {
		reach, refusal, err := s.ask(v, "", compiler.Question{Kind: "target", Subject: page.Target})
		if err != nil {
			return "", nil, err
		}
		page.Refusal, found = refusal, func(id string) bool { _, has := slices.BinarySearch(reach.Minions, id); return has }
	}
	if looksLikeKey.MatchString(page.Search) {
		page.Key = strings.ReplaceAll(page.Search, ".", ":")
	}
	statuses, lost := s.Judge.PlanStatuses(), s.Status().Stranded
	var rows []minionRow
	for _, m := range all {
		row := minionRow{m, statuses[m.ID], s.isBehind(&m)}
		if lost[m.Saltenv] > 0 {
			row.Status = stranded
		}
		isShown := page.Show == "" || page.Show == string(row.Status) || (page.Show == "behind" && row.Behind) ||
			(page.Show == "failed-run" && hasFailed(&m)) || (page.Show == "silent" && m.LastRun == nil)
		if isShown && found(m.ID) && (page.Saltenv == "" || page.Saltenv == m.Saltenv) {
			rows = append(rows, row)
		}
	}
	page.Inventory, page.Rows = len(all), pageOf(v, rows, 100, func(r *minionRow) int { return 2*len(r.ID) + 2*len(r.Saltenv) })
	return "minions", page, nil
}
