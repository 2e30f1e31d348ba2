package compiler

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/internal/yaml"
)

// record is a Minion, parsed.
type record struct {
	environments
	grains, pillar, fills, override *value.Dict
	version                         settings.Version
	facts                           map[string]value.Value
	factTexts                       map[string]string
}

func readRecord(m Minion, options *Options) (*record, error) { return readNextRecord(m, options, nil) }

// readNextRecord is readRecord for one of many. grains may be nil.
func readNextRecord(m Minion, options *Options, grains *value.JSONSeries) (*record, error) {
	r := &record{environments: environments{m.Saltenv, m.Pillarenv}, grains: value.NewDict(0), version: settings.Version(options.SaltVersion)}
	what := ""
	object := func(name, text string, series *value.JSONSeries, into **value.Dict) {
		if what = name; text != "" {
			parsed := series.Parse(text)
			if strings.Contains(text, `{"`+value.TagKey) {
				parsed = value.Untag(parsed)
			}
			*into = value.Mapping(parsed)
		}
	}
	raised := value.Catch(func() {
		object("grains", m.Grains, grains, &r.grains)
		object("pillar", m.Pillar, nil, &r.pillar)
		object("pillar", m.PillarFills, nil, &r.fills)
		object("pillar override", options.PillarOverride, nil, &r.override)
		if what = "facts"; m.Facts != "" {
			r.readFacts(m.Facts)
		}
	})
	if raised != nil {
		return nil, fmt.Errorf("in the %s of %q, %w", what, m.ID, raised)
	}
	// Within 3006, the minion's own patch release always counts.
	release, _ := r.grains.At("saltversion").(string)
	if own, ok := settings.VersionOf(cmp.Or(options.saltRelease, release)); ok && (options.VersionFromGrains || own.Major() == r.version) {
		r.version = own
	}
	return r, nil
}

func (r *record) readFacts(text string) {
	r.facts, r.factTexts = map[string]value.Value{}, map[string]string{}
	for _, item := range value.Items(value.ParseJSON(text, false)) {
		fact := value.Mapping(item)
		call := render.Call{Function: value.Text(fact.At("function"))}
		if args := fact.At("args"); args != nil {
			call.Args = value.Items(args)
		}
		if keywords := fact.At("kwargs"); keywords != nil {
			call.Keywords = value.Mapping(keywords)
		}
		call.Site, _ = fact.At("site").(string)
		key := call.Key() + call.Site
		if _, known := r.facts[key]; !known && fact.Has("value") {
			fields := call.Fields()
			fields.Set("value", fact.At("value"))
			if r.facts[key], r.factTexts[key] = fact.At("value"), string(value.Compact.Append(nil, fields)); strings.Contains(r.factTexts[key], value.TagKey) {
				r.facts[key] = value.Untag(r.facts[key])
			}
		}
	}
}

// YAMLToJSON reads YAML with Salt's typing, for inputs that people write by hand.
func YAMLToJSON(text string) (converted string, err error) {
	raised := value.Catch(func() { converted = string(value.Compact.Append(nil, yaml.Load(text, yaml.Renderer).Value)) })
	if raised == nil {
		return converted, nil
	}
	if problem, ok := raised.Cause.(yaml.Problem); ok && problem.Offset >= 0 {
		return "", fmt.Errorf("line %d: %w", 1+strings.Count(text[:min(int(problem.Offset), len(text))], "\n"), raised)
	}
	return "", raised
}

// Check reports what keeps a minion's record, or the options' pillar override, from being read.
func (m Minion) Check(options Options) error {
	_, err := readRecord(m, &options)
	return err
}
