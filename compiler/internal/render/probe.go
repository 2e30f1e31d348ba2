package render

import (
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Probed is the code of a finding that is no mistake, but a value that an editor has asked for. As a
// finding, it is replayed for each minion that reuses the render. Its State is the probe's number.
const Probed diag.Code = "probed"

// Prober describes a value, and returns what the template is to go on with.
type Prober func(v Value) (shown, pattern string, same Value)

// One render keeps this many different values of a probe.
const maxProbed = 50

// probe is the function that an editor wraps around an expression.
type probe struct{ *host }

// Call implements value.Callable.
func (p probe) Call(_ any, args []Value, _ []value.Keyword) Value {
	if len(args) != 2 {
		return nil
	}
	// A value may be computed from the minion's name, so its namesakes cannot replay this.
	p.jinja.Lose()
	f := &finding.Finding{Code: Probed, Gap: true, At: p.jinja.Pos(), State: value.Str(args[0])}
	var same Value
	f.Message, f.Hint, same = p.Prober(args[1])
	own, count := p.findings, 0
	if p.effects != nil {
		own = own[p.effects.firstFinding:]
	}
	for _, other := range own {
		if other.Code == Probed && other.State == f.State {
			if count++; count == maxProbed || (other.Message == f.Message && other.Hint == f.Hint) {
				return same
			}
		}
	}
	p.findings = append(p.findings, f)
	return same
}
