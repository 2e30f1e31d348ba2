package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/saltlib"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Call is a question that only a node, or for pillar only a master, can answer.
type Call struct {
	Function string
	Args     []Value
	Keywords *value.Dict
	At       source.Pos
	Stack    []source.Pos
	// Renderer names the renderer that makes a whole file a question.
	Renderer string
	// Site tells this call from an equal one elsewhere in the same run, or is "".
	Site string
	// Text is the call as JSON. It is "" unless the call is surely made, with arguments that are known.
	Text string
	// Possible says that only some answers lead to the call.
	Possible bool
	// Why says what the site's Python did that keeps the answer unknown, or is "".
	Why string
	// StandsIn says that all it lacks is an answer that is assumed to be a stand-in.
	StandsIn bool
}

var sortedJSON = value.JSONStyle{Comma: ",", Colon: ":", Strict: true, SortKeys: true}

// Key identifies the call among a minion's facts.
func (c *Call) Key() string {
	if c.Keywords == nil {
		c.Keywords = value.NewDict(0)
	}
	// Going through JSON makes every key a string, as it is in a file of facts.
	plain := value.ParseJSON(string(value.Compact.Append(nil, value.NewTuple(value.NewList(c.Args), c.Keywords))), false).(*value.List)
	c.Args, c.Keywords = plain.Items[0].(*value.List).Items, plain.Items[1].(*value.Dict)
	return string(sortedJSON.Append([]byte(c.Function), plain))
}

// Fields is the call as a plan lists it.
func (c *Call) Fields() *value.Dict {
	fields := value.DictOf("function", c.Function, "args", value.NewList(c.Args), "kwargs", c.Keywords)
	if c.Site != "" {
		fields.Set("site", c.Site)
	}
	return fields
}

// String names the call without its arguments, which may hold secrets.
func (c *Call) String() string {
	switch c.Function {
	case saltlib.FactRender:
		return fmt.Sprintf("the %s renderer", c.Renderer)
	case saltlib.FactFilter:
		return fmt.Sprintf("the %s filter", value.Str(c.Args[0]))
	case saltlib.FactLoaded:
		return fmt.Sprintf("the question whether %s is loaded", value.Str(c.Args[0]))
	}
	return "salt['" + strings.ToValidUTF8(c.Function, "?") + "']"
}

// Reason ends a message about a call without an answer. who is the one that can give it.
func (c *Call) Reason(who string) string {
	if c.Why != "" {
		return "which " + c.Why
	}
	return "which only the " + who + " can answer"
}

// Ask implements saltlib.Host.
func (h *host) Ask(function string, args []Value, keywords []value.Keyword) Value {
	return h.answer(&Call{
		Function: function, Args: args, Keywords: jinja.UpdateDict(value.NewDict(0), nil, keywords),
		At: h.jinja.Pos(), Stack: h.jinja.Stack(), Possible: h.jinja.InBranch() || h.inBranch,
	})
}

func (h *host) answer(call *Call) Value {
	h.noteDeparted(call)
	args, keywords := call.Args, call.Keywords
	if h.jinja.Unsure && (value.HoldsUnknown(value.NewList(args)) || value.HoldsUnknown(keywords)) {
		for _, arg := range args {
			value.Defined(arg)
		}
		// The arguments are live, and of no use to anyone.
		call.Args, call.Keywords = slices.DeleteFunc(slices.Clone(args), func(v Value) bool { return !value.IsScalar(v) }), nil
	} else if answer, ok := h.fact(call); ok {
		return answer
	}
	if answer, ok := h.callPython(call, args, keywords); ok {
		return answer
	}
	switch answer, ok := h.assume(call, args); {
	case ok && !value.IsUnknown(answer):
		return answer
	case ok:
		call.StandsIn = true
	}
	return h.leaveOpen(call)
}

// fact returns the node's own answer to a call whose arguments are known.
func (h *host) fact(call *Call) (Value, bool) {
	key := call.Key()
	// Salt makes each call anew, and two passwords that are made by equal calls must differ.
	if h.EachCall && !h.InPillar() && call.Function != saltlib.FactRender && call.Function != saltlib.FactLoaded {
		h.asked[key]++
		call.Site = fmt.Sprintf("%s:%s:%s#%d", h.rendering.Env.Name, h.rendering.File.Path, h.rendering.SLS, h.asked[key])
	}
	for _, name := range slices.Compact([]string{key + call.Site, key}) {
		if h.InPillar() {
			break
		}
		if answer, ok := h.door.Fact(name); ok {
			return answer, true
		}
	}
	if !call.Possible && h.request.Branch == 0 {
		call.Text = string(value.Compact.Append(nil, call.Fields()))
	}
	return nil, false
}

// maxCalls bounds the calls that one render lists. A loop may make millions.
const maxCalls = 1000

// leaveOpen notes a call that has no answer.
func (h *host) leaveOpen(call *Call) Value {
	if call.StandsIn {
		h.unsure = true
	} else if len(h.calls) < maxCalls {
		h.calls = append(h.calls, call)
	}
	if h.EachCall && !h.InPillar() {
		panic(value.Errorf(jinja.Aborted, "waiting for %s", call))
	}
	h.jinja.Unsure = true
	return &value.Unknown{}
}
