// Package pillar compiles a minion's pillar from pillar roots and git pillar.
package pillar

import (
	"cmp"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/data"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/match"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/top"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Roots is the layer of pillar_roots. Each later layer is one git entry of ext_pillar.
const Roots tree.Layer = 1

type compiler struct {
	*render.Job
	minion  match.Minion
	targets []*top.Target
	// aliased says that a file with YAML aliases has been merged.
	aliased bool
	reads   []read
	// onSource may be nil. nesting holds the keys that the present includes put their data under.
	onSource func(Source)
	nesting  []string

	env      tree.Env
	optional []string
	rendered map[string]rendering
	// overwritten leads from a file's data to what the overwrite strategy has made of it.
	overwritten map[*value.Dict]*value.Dict
}

// rendering is a file's own data, and the defaults that it was rendered with.
type rendering struct {
	data, defaults *value.Dict
	aliased        bool
}

type read struct {
	render.PillarRead
	own *value.Dict
	via *finding.Link
}

// Compiled is a minion's pillar.
type Compiled struct {
	// Pillar is frozen.
	Pillar  *value.Dict
	Targets []*top.Target
	// Foreign describes the sources of ext_pillar that could not be run.
	Foreign []string
}

// Compile makes the minion's pillar. onSource, if set, hears of each file.
func Compile(job *render.Job, minion match.Minion, onSource func(Source)) Compiled {
	c := compiler{Job: job, minion: minion, onSource: onSource}
	options, layers := job.Settings(), job.PillarLayers()
	pillar := value.NewDict(0)
	job.Door().SetData(minion.Grains, pillar, options.Opts)
	if !options.ExtPillarFirst {
		pillar = c.layer(layers.First)
	}
	for layer := layers.First + 1; layer < layers.End; layer++ {
		pillar = c.merge(pillar, c.layer(layer))
	}
	var foreign []string
	if options.ForeignPillar != nil {
		pillar, foreign = c.extPillars(pillar)
	}
	if options.ExtPillarFirst {
		if c.minion.Pillar = pillar; foreign != nil {
			c.minion.Pillar, job.Unsure = value.Opened(pillar), true
		}
		job.Door().SetPillar(c.minion.Pillar)
		pillar = c.merge(pillar, c.layer(layers.First))
	} else {
		c.warnOfReads(pillar)
	}
	if job.Unsure {
		pillar = withoutOptional(pillar)
	}
	for _, path := range options.DecryptPillar {
		if !job.Door().Decrypts() {
			job.Findings.Add(nil, finding.New(diag.Encrypted, source.Pos{}, "there is no key for the values of decrypt_pillar, so stand-ins take their place"))
			if job.EachCall {
				continue
			}
		}
		if raised := value.Catch(func() { pillar = c.decryptAt(pillar, path).(*value.Dict) }); raised != nil {
			job.Lose(nil, finding.Fatal(diag.Renderer, source.Pos{}, "in the pillar key %s, %s", strings.Join(path, ":"), raised.Message).WithHint(raised.Hint))
		}
	}
	if options.PillarOpts {
		pillar = pillar.Copy(1)
		pillar.Set("master", options.Opts)
	}
	return Compiled{pillar, c.targets, foreign}
}

// extPillars merges what the sources other than git give, and describes those that could not be run.
func (c *compiler) extPillars(pillar *value.Dict) (_ *value.Dict, foreign []string) {
	options := c.Settings()
	for _, ext := range options.ForeignPillar {
		soFar := pillar
		if c.Python != nil && (c.Partial || foreign != nil) {
			soFar = value.Opened(pillar)
		}
		more, why := c.ExtPillar(ext, tree.Env{Name: cmp.Or(Pillarenv(options), "base"), Layer: c.PillarLayers().First}, soFar)
		switch {
		case more != nil:
			c.Unsure = c.Unsure || value.HoldsUnknown(more)
			pillar = c.merge(pillar, more)
		case why != "":
			foreign = append(foreign, ext.Name+" (it "+why+")")
		default:
			foreign = append(foreign, ext.Name)
		}
	}
	if c.Python != nil {
		c.Door().SetData(c.minion.Grains, value.NewDict(0), options.Opts)
	}
	return pillar, foreign
}

func (c *compiler) decryptAt(v value.Value, path []string) value.Value {
	if len(path) == 0 {
		return c.Decrypted(v, source.Loc{}, c.Door().Decrypts())
	}
	d, ok := v.(*value.Dict)
	if !ok || !d.Has(path[0]) {
		return v
	}
	d = d.Copy(0)
	d.Set(path[0], c.decryptAt(d.At(path[0]), path[1:]))
	return d
}

func (c *compiler) merge(a, b *value.Dict) *value.Dict {
	return data.MergeFrozen(a, b, c.Settings().PillarStrategy, c.Settings().MergeLists, c.aliased)
}

// Pillarenv is the one pillar environment that the settings choose, or "".
func Pillarenv(options *settings.Settings) string {
	if options.Pillarenv == "" && options.PillarenvFromSaltenv {
		return options.Saltenv
	}
	return options.Pillarenv
}

func (c *compiler) layer(layer tree.Layer) *value.Dict {
	merged := top.Load(c.Job, layer, Pillarenv(c.Settings()))
	c.targets = append(c.targets, merged.Targets...)
	pillar := value.NewDict(0)
	matches := merged.Match(c.Job, &c.minion)
	if order := c.Settings().EnvOrder; c.Patched() && order != nil {
		// Those that env_order does not name come last.
		place := func(m top.Match) int { return slices.Index(append(slices.Clip(order), m.Env), m.Env) }
		matches = slices.SortedStableFunc(slices.Values(matches), func(a, b top.Match) int { return place(a) - place(b) })
	}
	for _, m := range matches {
		c.env, c.rendered, c.optional = tree.Env{Name: m.Env, Layer: layer}, map[string]rendering{}, nil
		for _, t := range merged.Targets {
			for i := 0; t.IgnoreMissing && t.Env == c.env && i < len(t.Entries); i++ {
				c.optional = append(c.optional, t.Entries[i].SLS)
			}
		}
		seen := make(map[string]bool, len(m.Entries))
		for _, entry := range m.Entries {
			if seen[entry.SLS] {
				continue
			}
			if seen[entry.SLS] = !c.Unsure || entry.Link.Pos().Branch == 0; !c.HasEnv(c.env) {
				c.Lose(nil, render.MissingEnv(c.env, entry.Link.Pos()))
				continue
			}
			for _, name := range c.ExpandSLS(c.env, entry.SLS) {
				if more := c.load(name, nil, entry.Link, 0); more != nil {
					pillar = c.merge(pillar, more)
				}
			}
		}
	}
	return pillar
}

// load renders an SLS and merges its includes. It returns nil if the SLS gives nothing.
func (c *compiler) load(name string, defaults *value.Dict, via *finding.Link, depth int) *value.Dict {
	if c.Unsure && value.IsPattern(name) {
		if c.LoseUnknown(); c.optional == nil {
			c.LoseSLS(c.env, name, via)
		}
		return nil
	}
	stored := c.FindSLS(c.env, name)
	switch {
	case stored == nil && (slices.Contains(c.optional, name) || !c.Door().Layers[c.env.Layer].Has(c.env.Name)):
		return nil
	case stored == nil && via.Label == "include" && strings.Contains(name, ".."):
		c.Lose(via.From, finding.Fatal(diag.SLSMissing, via.Pos(), "there is no such pillar SLS: an include in pillar cannot climb to a parent folder with '..'").
			WithHint("write the SLS's full name, from the root of the pillar tree"))
		return nil
	case stored == nil:
		c.LoseMissing(c.env, name, via.Pos(), via.From)
		return nil
	case depth > value.MaxDepth:
		c.Lose(via.From, finding.Fatal(diag.Limit, via.Pos(), "includes nest deeper than the limit of %d", value.MaxDepth))
		return nil
	}
	result := c.Collect(render.Request{Env: c.env, File: stored, SLS: name, Context: defaults}, via)
	_, again := c.rendered[name]
	c.rendered[name] = rendering{defaults: defaults}
	if result.Document == nil {
		return nil
	}
	f := parsed(result.Document)
	if f.open {
		c.LoseUnknown()
	}
	c.Findings.Add(via, f.findings...)
	for _, r := range result.PillarReads {
		c.reads = append(c.reads, read{r, f.data, via})
	}
	if c.onSource != nil {
		defer c.noteSource(result.Document, f.data)
	}
	own := rendering{f.data, defaults, result.Document.Aliased}
	if c.Unsure && via.Pos().Branch != 0 && f.data != nil {
		own.data = withOptional(value.NewDict(0), f.data)
	}
	c.rendered[name], c.aliased = own, c.aliased || own.aliased
	if delete(c.overwritten, f.data); again {
		own.data = own.separate()
	}
	if f.includes == nil {
		return own.data
	}
	return c.withIncludes(own, f.includes, name, strings.HasSuffix(stored.Path, "/init.sls"), via, depth)
}

// separate returns the data for a second use, in which its aliases must not be those of the first.
func (r rendering) separate() *value.Dict {
	if !r.aliased || r.data == nil {
		return r.data
	}
	var freezer value.Copier
	return freezer.Copy(value.Thaw(r.data)).(*value.Dict)
}

func (c *compiler) withIncludes(own rendering, includes []include, name string, isInit bool, via *finding.Link, depth int) *value.Dict {
	var parts []*value.Dict
	defaults := own.defaults
	for _, inc := range includes {
		// As in Salt, one include's defaults stay for the plain ones after it.
		if inc.defaults != nil {
			defaults = inc.defaults
		}
		link := &finding.Link{At: inc.at, Label: "include", From: via}
		for _, target := range c.targetsOf(inc.name, name, isInit) {
			earlier, again := c.rendered[target]
			earlier.data = c.current(earlier.data)
			part := earlier.separate()
			if again && part != nil && c.Unsure && link.Pos().Branch != 0 {
				part = withOptional(value.NewDict(0), part)
			}
			if !again {
				outer := c.nesting
				if inc.key != "" {
					c.nesting = append(c.nesting, inc.key)
				}
				part = c.load(target, defaults, link, depth+1)
				c.nesting = outer
			} else if inc.defaults != nil && inc.defaults.Len() > 0 && !c.Unsure && (earlier.defaults == nil || !value.Equal(inc.defaults, earlier.defaults)) {
				c.Findings.Add(via, finding.New(diag.PillarIncludedTwice, inc.at.Pos(), "'%s' is rendered only once, so these defaults are ignored", target).
					WithHint("use a Jinja macro or {% include %} to repeat a file with other values"))
			}
			switch {
			case part == nil || part.Len() == 0:
			case c.Settings().IncludesOverride:
				own.data = c.mergeIncluded(own.data, nest(part, inc.key))
			default:
				parts = append(parts, nest(part, inc.key))
			}
		}
	}
	parts = append(parts, own.data)
	merged := parts[0]
	for _, part := range parts[1:] {
		merged = c.mergeIncluded(merged, part)
	}
	return merged
}

// mergeIncluded is merge where a may be a file's own data. Salt's overwrite
// strategy changes that in place, so a later include of the file gets the changed keys.
func (c *compiler) mergeIncluded(a, b *value.Dict) *value.Dict {
	a = c.current(a)
	if b = c.current(b); c.Settings().PillarStrategy != "overwrite" {
		return c.merge(a, b)
	}
	changed := a.Copy(0)
	for _, e := range b.Entries() {
		if a.Has(e.Key) {
			changed.Set(e.Key, e.Val)
		}
	}
	if c.overwritten == nil {
		c.overwritten = map[*value.Dict]*value.Dict{}
	}
	c.overwritten[a] = changed
	return c.merge(a, b)
}

func (c *compiler) current(d *value.Dict) *value.Dict {
	for c.overwritten[d] != nil {
		d = c.overwritten[d]
	}
	return d
}

// targetsOf lists what an include loads. Salt tries a relative name from the root as well.
func (c *compiler) targetsOf(written, within string, isInit bool) []string {
	targets := c.MatchSLS(c.env, strings.ReplaceAll(strings.TrimLeft(written, "."), "/", "."))
	if strings.HasPrefix(written, ".") {
		if !isInit {
			within = within[:max(strings.LastIndexByte(within, '.'), 0)]
		}
		if written = within + written; within == "" {
			written = written[1:]
		}
	}
	if targets = append(targets, c.MatchSLS(c.env, written)...); targets == nil {
		return []string{written}
	}
	return targets
}

func nest(part *value.Dict, key string) *value.Dict {
	if key != "" {
		for _, fragment := range slices.Backward(strings.Split(key, ":")) {
			part = value.DictOf(fragment, part)
		}
	}
	return part
}

// warnOfReads reports look-ups of keys that another pillar file sets, which the reader cannot see.
func (c *compiler) warnOfReads(pillar *value.Dict) {
	for _, r := range c.reads {
		found, set := data.Traverse(pillar, r.Path, ":")
		if _, own := data.Traverse(r.own, r.Path, ":"); set && !own && !value.IsUnknown(found) {
			c.Findings.Add(r.via, finding.New(diag.PillarReadsPillar, r.At, "pillar is still empty here, so this does not see '%s', which another pillar file sets", r.Path).
				WithHint("keep the value in a YAML file that both load with import_yaml"))
		}
	}
}
