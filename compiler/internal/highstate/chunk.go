package highstate

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/glob"
)

// Flat is a state's function and arguments, each key once. Many minions may share it.
type Flat struct {
	Function   string
	FunctionAt source.Loc
	// Args leaves out name, names, order and the requisites.
	Args, Requisites []Arg
	// NameArg and OrderArg are nil if not given.
	NameArg, OrderArg *Arg
	names             []name
	hasFunction       bool
	emptyNames        *Arg
	// Open says that there may be more arguments, which are not known.
	Open bool
	// Checked and Encoded are for later stages to keep what they work out from Args.
	Checked atomic.Value
	Encoded atomic.Pointer[[]byte]
}

type name struct {
	value Value
	at    source.Loc
}

// Arg returns an argument other than a requisite, or nil.
func (f *Flat) Arg(key string) *Arg {
	for i := range f.Args {
		if f.Args[i].Key == key {
			return &f.Args[i]
		}
	}
	return nil
}

func setArg(args []Arg, arg Arg) []Arg {
	for i := range args {
		if args[i].Key == arg.Key {
			args[i] = arg
			return args
		}
	}
	return append(args, arg)
}

func (f *Flat) set(arg *Arg) {
	switch {
	case arg.Key == "name":
		f.NameArg = arg
	case arg.Key == "order":
		f.OrderArg = arg
	case arg.Key == "fun" || arg.Key == "state":
	case value.IsPattern(arg.Key):
		f.Args, f.Open = setArg(f.Args, *arg), true
	case arg.Requisites != nil || IsRequisite(arg.Key):
		f.Requisites = setArg(f.Requisites, *arg)
	default:
		f.Args = setArg(f.Args, *arg)
	}
}

func flatten(items []item) *Flat {
	f := &Flat{Args: make([]Arg, 0, len(items))}
	var distinct *value.Distinct
	for i := range items {
		it := &items[i]
		if it.isFunction {
			f.Function, f.FunctionAt, f.hasFunction = it.function, it.at, true
		}
		for j := range it.args {
			list, isList := it.args[j].Val.(*value.List)
			switch arg := &it.args[j]; {
			case arg.Key != "names":
				f.set(arg)
			case value.IsUnknown(arg.Val):
				f.names = append(f.names, name{value.Placeholder, arg.At})
			case isList && len(list.Items) == 0:
				f.emptyNames = arg
			case isList:
				if distinct == nil {
					distinct = &value.Distinct{}
				}
				for k, entry := range list.Items {
					if value.HoldsUnknown(entry) || distinct.Add(entry) {
						f.names = append(f.names, name{asText(entry), arg.At.At(list.Mark(k).Val)})
					}
				}
			}
		}
	}
	if f.Open && !f.hasFunction {
		f.Function, f.FunctionAt, f.hasFunction = value.Placeholder, items[0].at, true
	}
	return f
}

// Chunk is one state of the lowstate.
type Chunk struct {
	*Flat
	// Requisites replaces Flat's, with what other states have added.
	Requisites          []Arg
	State, ID, SLS, Env string
	// Name is text, except for an entry of names that is not.
	Name Value
	// Order is the number that the lowstate is sorted by, as Salt writes it.
	Order Value
	// NameOrder is the position within names, if it could not be added to an order.
	NameOrder int
	// Sequence is the position before sorting, and Rank is Order as a float.
	Sequence int
	Rank     float64
	// WrittenRank is the order before names and negative numbers are allowed for, or infinite without one.
	WrittenRank float64
	// Twin is an earlier chunk with the same tag. Only one of them runs.
	Twin *Chunk
	// NamedByIncluder says that a requisite names the chunk by one of its Includers, which the lowstate must then list.
	NamedByIncluder bool
	At, NameAt      source.Loc
	file            *loadedFile
}

// Via is the way to the chunk's file.
func (c *Chunk) Via() *finding.Link { return c.file.via }

// Includers lists the SLS files through whose includes the chunk's file was first reached.
func (c *Chunk) Includers() (names []string) {
	for file := c.file.includer; file != nil; file = file.includer {
		names = append(names, file.name)
	}
	return names
}

// Tag is the chunk's key among a run's results.
func (c *Chunk) Tag() string {
	return c.State + "_|-" + c.ID + "_|-" + value.Str(c.Name) + "_|-" + c.Function
}

// ExcludedAt returns the entry of exclude that removed the state with an ID, if there is one.
func (b *Builder) ExcludedAt(id string) (source.Loc, bool) {
	if s := b.byID[id]; s != nil && s.excludedBy != nil {
		return s.excludedBy.at, true
	}
	return source.Loc{}, false
}

// HasSLS reports whether the minion is given an SLS, whether or not it declares states. The name may be a glob.
func (b *Builder) HasSLS(name string) bool {
	for key, loaded := range b.loaded {
		if !glob.IsPattern(name) {
			break
		} else if loaded && glob.Match(name, key[1]) {
			return true
		}
	}
	return slices.ContainsFunc(b.envs, func(env string) bool { return b.loaded[[2]string{env, name}] })
}

func (b *builder) chunks() []*Chunk {
	all := make([]Chunk, 0, len(b.states)+len(b.states)/4)
	for _, s := range b.states {
		if s.excludedBy != nil || strings.HasPrefix(s.id, "__") {
			continue
		}
		for _, m := range s.modules {
			all = b.appendChunks(all, s, m)
		}
	}
	chunks := make([]*Chunk, len(all))
	for i := range all {
		chunks[i] = &all[i]
	}
	if b.linkTwins(chunks); b.Version() >= settings.Salt3008 {
		chunks = keepLastTwins(chunks)
	}
	for i, c := range chunks {
		c.Sequence = i
	}
	sortChunks(chunks, b.Version())
	return chunks
}

func (b *builder) appendChunks(all []Chunk, s *state, m *instance) []Chunk {
	c := Chunk{State: m.name, ID: s.id, SLS: s.sls, Env: s.env, Name: s.key, At: s.at, NameAt: s.at, file: s.file}
	if c.Flat = m.prepare(s.id, m.module).flat; m.changed {
		c.Flat = flatten(m.own)
	}
	if !c.hasFunction {
		return all
	}
	if c.Requisites = c.Flat.Requisites; m.own != nil && !m.changed {
		c.Requisites = slices.Clone(c.Requisites)
		for _, it := range m.own[len(m.items):] {
			if it.args[0].Key != "order" {
				c.Requisites = setArg(c.Requisites, it.args[0])
			}
		}
	}
	for i := 0; i < len(c.Requisites) && len(b.grown) > 0; i++ {
		if grown := b.grown[c.Requisites[i].Requisites]; grown != nil {
			c.Requisites = slices.Clone(c.Requisites)
			c.Requisites[i].Requisites = grown
		}
	}
	if c.OrderArg != nil {
		c.Order = c.OrderArg.Val
	}
	if m.autoOrder != 0 && !m.changed {
		c.Order = m.autoOrder
	}
	if c.NameArg != nil {
		if _, isText := c.NameArg.Val.(string); isText {
			c.Name, c.NameAt = c.NameArg.Val, c.NameArg.At
		} else if c.names == nil && c.NameArg.Val != nil {
			b.Findings.Add(c.Via(), finding.New(diag.Ignored, c.NameArg.At.Pos(), "name is %s, so Salt uses the ID '%s' in its place", describe(c.NameArg.Val), c.ID).
				WithHint("put it in quotes, or use names for a list").In(c.ID))
		}
	}
	if c.names == nil {
		if c.emptyNames != nil {
			b.Findings.Add(c.Via(), finding.New(diag.Ignored, c.emptyNames.At.Pos(), "names is empty, so Salt runs the state once, for '%s'", value.Str(c.Name)).
				WithHint("leave the state out with an if where the list is empty").In(c.ID))
		}
		return append(all, c.withOverrides())
	}
	if c.NameArg != nil && !m.changed && !value.IsPattern(value.Str(c.Name)) && c.Name != s.key &&
		!slices.ContainsFunc(c.names, func(n name) bool { return n.value == c.Name || n.value == value.Placeholder }) {
		b.Findings.Add(c.Via(), finding.New(diag.Ignored, c.NameArg.At.Pos(), "Salt ignores name, since the state also has names").
			WithHint("add it to the list under names, or remove it").Also(c.names[0].at.Pos(), "these count").In(c.ID))
	}
	for i, n := range c.names {
		all = append(all, b.named(c, n, i+1).withOverrides())
	}
	return all
}

// withOverrides follows arguments that replace the keys which Salt sets itself.
func (c Chunk) withOverrides() Chunk {
	for i := range c.Args {
		switch text, isText := c.Args[i].Val.(string); {
		case !isText:
		case c.Args[i].Key == "__id__":
			c.ID = text
		case c.Args[i].Key == "__sls__":
			c.SLS = text
		case c.Args[i].Key == "__env__":
			c.Env = text
		}
	}
	return c
}

// named makes the chunk for one entry of names, which may carry arguments of its own.
func (b *builder) named(c Chunk, n name, position int) Chunk {
	c.Name, c.NameAt, c.NameOrder = n.value, n.at, position
	entry, ok := n.value.(*value.Dict)
	if !ok {
		return c
	}
	var args []Arg
	raised := value.Catch(func() {
		first := value.MustItem(value.NewList(entry.Keys()), 0)
		c.Name = asText(first)
		for _, override := range value.Items(entry.Entries()[0].Val) {
			args = new(slsParser).appendArgs(args, value.Mapping(override), n.at)
		}
	})
	if raised != nil && raised.Kind == value.UnknownError {
		args = append(args, unknownItem(n.at).args...)
	} else if raised != nil {
		b.Findings.Add(c.Via(), finding.Fatal(diag.SLSStructure, n.at.Pos(), "the entry '%s' of names must be a name alone, or map to a list of arguments", value.Str(c.Name)).
			WithHint("remove the colon, or start each argument under it with a hyphen").In(c.ID))
	}
	own := &Flat{
		Function: c.Function, FunctionAt: c.FunctionAt, OrderArg: c.OrderArg, names: c.names, Open: c.Open,
		Args: slices.Clone(c.Args), Requisites: slices.Clone(c.Requisites),
	}
	for i := range args {
		if own.set(&args[i]); args[i].Key == "order" {
			c.Order = args[i].Val
		} else if key := args[i].Key; key != "prereq" && slices.Contains(reverseRequisites, key) {
			b.Findings.Add(c.Via(), finding.New(diag.Ignored, args[i].At.Pos(), "Salt ignores %s within an entry of names", key).
				WithHint("move it up among the state's own arguments, or give this name a state of its own").In(c.ID))
		}
	}
	if c.Flat, c.Requisites = own, own.Requisites; own.NameArg != nil {
		c.Name = own.NameArg.Val
	}
	return c
}

func (b *builder) linkTwins(chunks []*Chunk) {
	var byName map[string]*Chunk
	for _, c := range chunks {
		if c.NameOrder == 0 {
			continue
		}
		if c.NameOrder == 1 {
			byName = map[string]*Chunk{}
		}
		if c.Twin = byName[value.Str(c.Name)]; c.Twin == nil || value.IsPattern(value.Str(c.Name)) {
			c.Twin = nil
			byName[value.Str(c.Name)] = c
			continue
		}
		b.Findings.Add(c.Via(), finding.New(diag.Ignored, c.NameAt.Pos(), "'%s' is in names twice, and Salt runs only one of the two", value.Str(c.Name)).
			WithHint("merge the two entries").Also(c.Twin.NameAt.Pos(), "the first entry").In(c.ID))
	}
}

// keepLastTwins follows Salt 3008, where a chunk replaces an earlier one with its tag.
func keepLastTwins(chunks []*Chunk) []*Chunk {
	last := map[*Chunk]*Chunk{}
	for _, c := range chunks {
		if c.Twin != nil {
			last[c.Twin] = c
		}
	}
	return slices.DeleteFunc(chunks, func(c *Chunk) bool {
		kept := last[cmp.Or(c.Twin, c)]
		c.Twin = nil
		return kept != nil && kept != c
	})
}

// lastGap is how far after every numbered state those with `order: last` come.
const lastGap = 1_000_000

func sortChunks(chunks []*Chunk, version settings.Version) {
	// Unordered states follow the highest number by up to a hundred, depending on the order in which numbers are met.
	unordered := 1
	for _, c := range chunks {
		if n, ok := value.AsInt(c.Order); ok && n >= unordered {
			unordered = n + 100
		}
	}
	for _, c := range chunks {
		switch {
		case c.Order == nil && c.OrderArg == nil:
			c.Order, c.Rank, c.WrittenRank = unordered, float64(unordered), math.Inf(1)
			if c.NameOrder > 0 && version >= settings.Salt3008 {
				c.Rank, c.NameOrder = c.Rank+float64(c.NameOrder)/10000, 0
				c.Order = c.Rank
			}
			continue
		case c.Order == "last":
			c.Order = unordered + lastGap
		case c.Order == "first":
			c.Order = 0
		case !value.IsNumber(c.Order):
			c.Order = unordered
		}
		if c.WrittenRank = value.Real(c.Order); c.NameOrder > 0 {
			c.Order, c.NameOrder = value.Real(c.Order)+float64(c.NameOrder)/10000, 0
		}
		if value.Real(c.Order) < 0 {
			c.Order = value.Binary("+", unordered+lastGap, c.Order)
		}
		c.Rank = value.Real(c.Order)
	}
	slices.SortFunc(chunks, func(a, b *Chunk) int {
		if a.Rank != b.Rank {
			return cmp.Compare(a.Rank, b.Rank)
		}
		return cmp.Or(strings.Compare(a.Label(), b.Label()), a.Sequence-b.Sequence)
	})
}

// Label breaks ties between chunks of the same order.
func (c *Chunk) Label() string { return c.State + value.Str(c.Name) + c.Function }
