package agent

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/saltern/saltern/httpapi/api"
)

// result is what counts of one state's.
type result struct {
	// Result is nil for a change that a test would make.
	Result  *bool
	Changes json.RawMessage
	// Comment is a text, or a list of them.
	Comment any
	SLS     string `json:"__sls__"`
	Order   int    `json:"__run_num__"`
}

const maxNamedFailures = 10

// tally sums up Salt's results for the server, which masks the secrets in them.
func (r *run) tally(results map[string]result) {
	s := &r.summary
	var failed, changed []api.StateResult
	for _, tag := range slices.SortedFunc(maps.Keys(results), func(a, b string) int { return results[a].Order - results[b].Order }) {
		own, parts := results[tag], strings.Split(tag, "_|-")
		state := api.StateResult{
			Function: parts[0] + "." + parts[len(parts)-1], SLS: own.SLS, Comment: commentText(own.Comment),
			Failed: own.Result != nil && !*own.Result, Changed: isObject(own.Changes) || own.Result == nil,
		}
		if len(parts) >= 4 {
			state.ID, state.Name = parts[1], shortened(strings.Join(parts[2:len(parts)-1], "_|-"))
		}
		// Salt has no other mark for this.
		state.Blocked = state.Failed && strings.HasPrefix(state.Comment, "One or more requisite failed")
		// The server has not seen a run's own pillar, and so cannot mask it.
		if state.ID = shortened(state.ID); r.Pillar != nil {
			state.Name, state.Comment = "", ""
		}
		if state.Changed {
			s.Changed++
		}
		switch {
		case state.Failed:
			if s.Failed, failed = s.Failed+1, append(failed, state); len(s.Failures) < maxNamedFailures {
				s.Failures = append(s.Failures, fmt.Sprintf("%.101s in %.100s", state.Function, own.SLS))
			}
		case state.Changed:
			s.Succeeded, changed = s.Succeeded+1, append(changed, state)
		default:
			s.Succeeded++
		}
	}
	s.States = slices.Concat(failed, changed)
	s.States = s.States[:min(len(s.States), api.MaxRunStates)]
}

func commentText(comment any) string {
	lines, isList := comment.([]any)
	if !isList && comment != nil {
		lines = []any{comment}
	}
	var text strings.Builder
	for _, line := range lines {
		_, _ = fmt.Fprintln(&text, line) // a builder cannot fail
	}
	return shortened(strings.TrimSpace(text.String()))
}

const maxSentText = 2000

// shortened cuts between words, since the server would not know half of a secret.
func shortened(text string) string {
	if len(text) <= maxSentText {
		return text
	}
	return text[:strings.LastIndexFunc(text[:maxSentText], func(r rune) bool { return r <= unicode.MaxASCII && unicode.IsSpace(r) })+1] + "…"
}
