package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/inventory"
)

// A template that makes each call depend on the one before needs a round for each.
const maxRounds = 2000

// resolve returns a plan that may be applied, with Salt ready for it, and the saltenvs whose custom modules it uses.
func (r *run) resolve(last lastPlan) (p *api.ServedPlan, loaded []string, err error) {
	// Starting from the last run's modules keeps custom grains from coming and going.
	loaded = []string{r.manifest.Saltenv}
	if last.Saltenv == r.manifest.Saltenv {
		loaded = last.Loaded
	}
	if loaded, err = r.introduce(loaded); err != nil {
		return nil, nil, err
	}
	if p, err = r.servedPlan(); err != nil {
		return nil, nil, err
	}
	var facts []plan.Call
	var pillar json.RawMessage
	for round := 0; round < maxRounds; round++ {
		if p == nil {
			if p, err = r.compile(facts); err != nil {
				return nil, nil, err
			}
		}
		// A limit on the turns keeps custom grains that decide their own saltenv from swapping for ever.
		if wanted := r.withOwn(p.Matched); p.Status != plan.Failed && !slices.Equal(wanted, loaded) && round < 3 {
			if loaded, err = r.introduce(wanted); err != nil {
				return nil, nil, err
			}
			p, pillar = nil, nil
			continue
		}
		if p.Status == plan.Failed || (p.Status != plan.OK && len(p.Pending) == 0) {
			return nil, nil, r.refuse(p)
		}
		if err := r.stock(saltenvsOf(p)); err != nil {
			return nil, nil, err
		}
		if !bytes.Equal(pillar, p.Pillar) {
			if pillar = p.Pillar; hasCiphertext(p) {
				return nil, nil, r.refuse(p)
			}
			if err := r.prepare(pillar, r.record.OperatorGrains); err != nil {
				return nil, nil, err
			}
			r.sendMine()
		}
		if p.Status == plan.OK {
			r.keepFacts(facts)
			return p, loaded, nil
		}
		answered, err := r.answer(p.Pending)
		if err != nil {
			r.show(p, func(d *diag.Diagnostic) bool { return d.Code == diag.NeedsFact && len(p.Pending) == 1 })
			return nil, nil, err
		}
		p, facts = nil, append(facts, answered...)
	}
	r.summary.Reason = "the plan needs too many rounds of facts"
	return nil, nil, failure(fmt.Sprintf("the plan still waits for facts after the limit of %d rounds; nothing was changed", maxRounds))
}

func (r *run) withOwn(saltenvs []string) []string {
	if slices.Contains(saltenvs, r.manifest.Saltenv) {
		return saltenvs
	}
	return append([]string{r.manifest.Saltenv}, saltenvs...)
}

// introduce loads the saltenvs' custom modules, and sends the grains that Salt then has. It returns those saltenvs that exist.
func (r *run) introduce(saltenvs []string) ([]string, error) {
	if err := r.stock(saltenvs); err != nil {
		return nil, err
	}
	saltenvs = slices.DeleteFunc(slices.Clone(saltenvs), func(name string) bool { return r.shelf.manifests[name] == nil })
	grains, err := r.loadModules(saltenvs)
	if err == nil {
		r.record, err = r.patch(api.MinionPatch{Grains: grains})
	}
	// A replica that is cut off takes no grains, but can serve a minion whose grains it has.
	if statusOf(err) == http.StatusServiceUnavailable {
		if record, readErr := r.client.Minion(r.ctx, r.minion); readErr == nil && hasGrains(record, grains) {
			r.record, err = record, nil
		}
	}
	if err == nil {
		err = r.checkEnabled(grains)
	}
	return saltenvs, err
}

func hasGrains(record *api.Minion, grains json.RawMessage) bool {
	name, _ := json.Marshal(object{"id": record.ID}) // a string cannot fail
	merged, err := inventory.Overlay(string(grains), string(name), cmp.Or(string(record.OperatorGrains), "{}"))
	return err == nil && sameJSON([]byte(merged), record.Grains)
}

func (r *run) loadModules(saltenvs []string) (grains json.RawMessage, err error) {
	code := filepath.Join(r.Dir, "custom")
	if err := r.shelf.unpackCode(code, saltenvs); err != nil {
		return nil, err
	}
	err = r.salt.do("load", object{"shelf": r.shelf.dir, "code": code, "saltenv": r.manifest.Saltenv, "options": r.manifest.Options, "test": r.Test}, &grains)
	return grains, err
}

func (r *run) prepare(pillar, operatorGrains json.RawMessage) error {
	return r.salt.do("prepare", object{"pillar": pillar, "operator_grains": operatorGrains}, nil)
}

// stock puts saltenvs of the run's release on the shelf. One that the release lacks is left for Salt to miss.
func (r *run) stock(saltenvs []string) error {
	for _, name := range saltenvs {
		if r.shelf.manifests[name] != nil {
			continue
		}
		m, err := r.manifest, error(nil)
		if name != m.Saltenv {
			m, err = r.client.Manifest(r.ctx, name, m.Release)
		}
		if err == nil {
			err = r.shelf.add(r.ctx, m, func(ctx context.Context, sum string) (io.ReadCloser, error) {
				return r.client.Blob(ctx, name, m.Release, sum)
			})
		}
		if err != nil && (m != nil || statusOf(err) != http.StatusNotFound) {
			return err
		}
	}
	return nil
}

// saltenvsOf lists those that a plan's states and calls name.
func saltenvsOf(p *api.ServedPlan) (names []string) {
	names = ownSaltenvs(p)
	for _, f := range p.Files {
		names = append(names, f.Saltenv)
	}
	for _, call := range p.Pending {
		var args []string
		if call.Function == "saltern.render" && json.Unmarshal(call.Args, &args) == nil && len(args) > 1 {
			names = append(names, args[1])
		}
	}
	for _, raw := range p.States {
		for _, found := range namedSaltenv.FindAllSubmatch(raw, -1) {
			names = append(names, string(found[1]))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

var namedSaltenv = regexp.MustCompile(`(?:"saltenv":"|[?&]saltenv=)([^"&\\]+)`)

func ownSaltenvs(p *api.ServedPlan) (names []string) {
	for _, raw := range p.States {
		var state struct {
			Saltenv string `json:"__env__"`
		}
		if json.Unmarshal(raw, &state) == nil && state.Saltenv != "" && !slices.Contains(names, state.Saltenv) {
			names = append(names, state.Saltenv)
		}
	}
	return names
}

// mayBeLossy finds what plain JSON makes of a key that is not text, and of bytes. A false alarm costs one compile.
var mayBeLossy = regexp.MustCompile(`[{,]"(-?[0-9][^"]*|true|false|null|__saltern__)":|"(b'|b\\"|-?Infinity"|NaN")`)

// servedPlan returns the precompiled plan, or nil if this run needs one of its own.
func (r *run) servedPlan() (*api.ServedPlan, error) {
	p, err := patiently(r.ctx, func() (*api.ServedPlan, error) { return r.client.Plan(r.ctx, r.minion, r.Saltenv, "", 0) })
	if err != nil {
		return nil, err
	}
	r.etag, p.Matched = p.ETag, ownSaltenvs(p)
	if p.Status != plan.OK || p.Release != r.manifest.Release || len(r.SLS) > 0 || r.Pillar != nil || *r.Test || hasCiphertext(p) ||
		mayBeLossy.Match(p.Pillar) || slices.ContainsFunc(p.States, func(state json.RawMessage) bool { return mayBeLossy.Match(state) }) {
		return nil, nil
	}
	return p, nil
}

// hasCiphertext reports whether gpg blocks that should have been decrypted are still in a plan.
func hasCiphertext(p *api.ServedPlan) bool {
	holdsBlock := func(text json.RawMessage) bool { return bytes.Contains(text, []byte("-----BEGIN PGP MESSAGE-----")) }
	return slices.ContainsFunc(p.Diagnostics, func(d diag.Diagnostic) bool { return d.Code == diag.Encrypted }) &&
		(holdsBlock(p.Pillar) || slices.ContainsFunc(p.States, holdsBlock))
}

func (r *run) compile(facts []plan.Call) (*api.ServedPlan, error) {
	request := api.PlanRequest{Release: r.manifest.Release, SLS: r.SLS, Pillar: r.Pillar, Exact: true, Test: *r.Test}
	request.Facts, _ = json.Marshal(facts) // they have been decoded
	return patiently(r.ctx, func() (*api.ServedPlan, error) { return r.client.Compile(r.ctx, r.minion, request) })
}

func (r *run) patch(change api.MinionPatch) (*api.Minion, error) {
	return patiently(r.ctx, func() (*api.Minion, error) { return r.client.PatchMinion(r.ctx, r.minion, change) })
}

// patiently waits out the server's limit on a token's rate.
func patiently[T any](ctx context.Context, call func() (T, error)) (T, error) {
	answer, err := call()
	for tries := 0; statusOf(err) == http.StatusTooManyRequests && tries < 30 && sleep(ctx, time.Second); tries++ {
		answer, err = call()
	}
	return answer, err
}

// refuse shows why a plan cannot be applied.
func (r *run) refuse(p *api.ServedPlan) error {
	r.show(p, func(d *diag.Diagnostic) bool {
		return d.Severity == diag.Error || d.Code == diag.NeedsPillar || d.Code == diag.Encrypted
	})
	r.summary.Reason = cmp.Or(map[plan.Status]string{plan.Failed: "the plan cannot be compiled"}[p.Status], "the plan is incomplete")
	if hasCiphertext(p) {
		r.summary.Reason = "the plan holds gpg blocks that the server cannot decrypt"
	}
	return failure(r.summary.Reason + "; nothing was changed")
}

func (r *run) show(p *api.ServedPlan, chosen func(*diag.Diagnostic) bool) {
	for i := range p.Diagnostics {
		if chosen(&p.Diagnostics[i]) && r.JSON {
			r.Warn(fmt.Sprintf("%s:%d: %s", p.Diagnostics[i].File, p.Diagnostics[i].Line, p.Diagnostics[i].Message))
		} else if chosen(&p.Diagnostics[i]) {
			_, _ = io.WriteString(r.Out, r.Style.Diagnostic(&p.Diagnostics[i])+"\n")
		}
	}
}
