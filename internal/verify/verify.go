// Package verify compares plans with the lowstate that Salt itself has printed.
package verify

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
)

// Outcome is how a plan stands to Salt's.
type Outcome string

// The outcomes. Only Same is a proof. OrderOnly says that the states and their sequence are the same, and only their order numbers differ.
const (
	Same       Outcome = "same"
	Different  Outcome = "different"
	Unverified Outcome = "unverified"
	OrderOnly  Outcome = "order-only"
)

// Verdict is the outcome for one minion, with the reasons for any but Same.
type Verdict struct {
	Minion  string   `json:"minion"`
	Outcome Outcome  `json:"outcome"`
	States  int      `json:"states"`
	Details []string `json:"details,omitempty"`
	// OrderNumbers counts the states whose order number differs. Details lists one of them only if nothing else differs.
	OrderNumbers int `json:"order_numbers,omitempty"`
}

const maxDetails = 10

const includers = "__sls_included_from__"

type state = map[string]any

// Files names the files that a verdict's lines start with.
type Files struct {
	// Printed is the file of Salt's output, and Config the configuration's.
	Printed, Config string
	// SLS returns the file of an SLS, or "".
	SLS func(saltenv, sls string) string
}

func (f Files) of(s state) string {
	return cmp.Or(f.SLS(fmt.Sprint(s["__env__"]), fmt.Sprint(s["__sls__"])), f.Printed) + ": "
}

// Compare judges a plan by what state.show_lowstate printed for its minion.
func (f Files) Compare(minion string, p *plan.Plan, printed string) Verdict {
	v := Verdict{Minion: minion, Outcome: Different, States: len(p.States)}
	var salts []state
	var saltErrors []string
	saltFailed := json.Unmarshal([]byte(printed), &saltErrors) == nil && len(saltErrors) > 0
	switch {
	case !saltFailed && (!strings.HasPrefix(printed, "[") || decode([]byte(printed), &salts) != nil):
		v.Outcome, v.Details = Unverified, []string{f.Printed + ": Salt gave no lowstate: " + brief(printed)}
	case p.Status == plan.Incomplete || (p.Status == plan.Assumed && len(p.PartialStates) > 0):
		v.Outcome, v.Details = Unverified, f.reasons(p, diag.NeedsFact, diag.NeedsPillar, diag.AssumedAnswer, diag.NotChecked)
	case p.Status == plan.Failed && saltFailed:
		v.Outcome = Same
	case p.Status == plan.Failed:
		// Salt prints a lowstate even if its run would fail for a missing requisite.
		v.Details = append([]string{f.Printed + ": Salt prints a lowstate, where saltern finds that it cannot be run"}, f.reasons(p)...)
	case saltFailed:
		v.Details = []string{f.Printed + ": Salt fails, where saltern does not: " + brief(saltErrors[0])}
	default:
		ours := make([]state, len(p.States))
		for i, raw := range p.States {
			_ = decode(raw, &ours[i]) // it is our own
		}
		var orders []string
		switch v.Details, orders = f.differences(salts, ours, p.RunOrder); {
		case v.Details == nil && orders == nil:
			v.Outcome = Same
		case v.Details == nil:
			v.Outcome, v.Details = OrderOnly, orders[:1]
		}
		v.OrderNumbers = len(orders)
	}
	if more := len(v.Details) - maxDetails; more > 0 {
		v.Details = append(v.Details[:maxDetails], fmt.Sprintf("%s: and %d more", f.Printed, more))
	}
	return v
}

// decode keeps numbers as they are written, since 1 and 1.0 differ.
func decode(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func (f Files) reasons(p *plan.Plan, codes ...diag.Code) (lines []string) {
	for _, d := range p.Diagnostics {
		if slices.Contains(codes, d.Code) || (codes == nil && d.Severity == diag.Error) {
			place := f.Config
			if d.File != "" {
				place = fmt.Sprintf("%s:%d", d.File, d.Line)
			}
			lines = append(lines, place+": "+d.Message)
		}
	}
	return lines
}

func brief(text string) string { return fmt.Sprintf("%.200s", strings.Join(strings.Fields(text), " ")) }

func label(s state) string {
	return fmt.Sprintf("%v.%v %v (%v)", s["state"], s["fun"], s["name"], s["__id__"])
}

// byLabel leaves out the marks that follow from a prereq, which differ by version, and the trial run that Salt 3008 lists ahead of each target.
func byLabel(states []state) (labels []string, indexed map[string]state) {
	indexed, last := map[string]state{}, map[string]int{}
	for i, s := range states {
		last[label(s)] = i
	}
	for i, s := range states {
		name := label(s)
		if s["__prereq__"] != nil && last[name] != i {
			continue
		}
		for indexed[name] != nil {
			name += "'"
		}
		labels, indexed[name] = append(labels, name), maps.Clone(s)
		maps.DeleteFunc(indexed[name], func(key string, _ any) bool {
			return key == "__prereq__" || key == "__prerequiring__" || key == "prerequired"
		})
	}
	return labels, indexed
}

// watchAsRequire follows Salt 3008, which lists a watch as a require if the minion has no mod_watch for the state.
func watchAsRequire(salts, ours state) {
	for watch, require := range map[string]string{"watch": "require", "watch_any": "require_any"} {
		if watched, ok := ours[watch].([]any); ok && salts[watch] == nil && salts[require] != nil {
			required, _ := ours[require].([]any)
			ours[require] = slices.Concat(required, watched)
			delete(ours, watch)
		}
	}
}

// inRunOrder reports whether Salt lists the states as they run, which it does from 3008.
// A prereq's target is left out, since it counts as run where its trial is skipped.
func inRunOrder(salts []state, runOrder []string) bool {
	var listed []string
	targets := map[string]bool{}
	for _, s := range salts {
		tag := fmt.Sprint(s["state"], "_|-", s["__id__"], "_|-", s["name"], "_|-", s["fun"])
		listed, targets[tag] = append(listed, tag), s["__prereq__"] != nil
	}
	isTarget := func(tag string) bool { return targets[tag] }
	return slices.Equal(slices.DeleteFunc(listed, isTarget), slices.DeleteFunc(slices.Clone(runOrder), isTarget))
}

// differences returns those in order numbers apart from the others.
func (f Files) differences(salts, ours []state, runOrder []string) (details, orders []string) {
	saltOrder, salt := byLabel(salts)
	ourOrder, our := byLabel(ours)
	for _, name := range saltOrder {
		if our[name] == nil {
			details = append(details, f.of(salt[name])+"only Salt has "+name)
			continue
		}
		watchAsRequire(salt[name], our[name])
		// Salt 3008 lists every state's includers, and a plan only those that a requisite needs.
		if our[name][includers] == nil {
			delete(salt[name], includers)
		}
		both := maps.Clone(salt[name])
		maps.Copy(both, our[name])
		for _, key := range slices.Sorted(maps.Keys(both)) {
			if want, got := canonical(salt[name], key), canonical(our[name], key); want != got {
				into := &details
				if key == "order" {
					into = &orders
				}
				*into = append(*into, fmt.Sprintf("%s%s: %s is %s in Salt, and %s here", f.of(our[name]), name, key, brief(want), brief(got)))
			}
		}
	}
	for _, name := range ourOrder {
		if salt[name] == nil {
			details = append(details, f.of(our[name])+"only saltern has "+name)
		}
	}
	if inRunOrder(salts, runOrder) {
		return details, orders
	}
	for i := 0; details == nil && i < len(saltOrder); i++ {
		if saltOrder[i] != ourOrder[i] {
			details = append(details, fmt.Sprintf("%sstate %d is %s in Salt, and %s here", f.of(our[ourOrder[i]]), i+1, saltOrder[i], ourOrder[i]))
		}
	}
	return details, orders
}

var requisite = regexp.MustCompile(`^(require|watch|onchanges|onfail|prereq|listen|use)(_in|_any|_all)?$`)

// canonical drops what has no meaning: rounding in order, and the order within a list of requisites.
func canonical(s state, key string) string {
	v, has := s[key]
	if !has {
		return "absent"
	}
	if number, ok := v.(json.Number); ok && key == "order" {
		order, _ := number.Float64()
		v = math.Round(order*1e8) / 1e8
	}
	if items, ok := v.([]any); ok && requisite.MatchString(key) {
		v = slices.SortedFunc(slices.Values(items), func(a, b any) int { return strings.Compare(encode(a), encode(b)) })
	}
	return encode(v)
}

func encode(v any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // it has been decoded
	return strings.TrimSpace(out.String())
}
