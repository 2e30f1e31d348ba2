package policy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/match"
	"github.com/saltern/saltern/compiler/internal/pillar"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Schema is a JSON Schema for pillar. It is immutable.
type Schema struct {
	Scope
	compiled *jsonschema.Schema
}

const schemaURL = "saltern:///pillar"

// SetJSON gives the schema its text, or says what is wrong with it.
func (s *Schema) SetJSON(text string) error {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return err
	}
	c := jsonschema.NewCompiler()
	c.AssertFormat()
	// With no loader, a $ref reaches neither a file nor the network.
	c.UseLoader(jsonschema.SchemeURLLoader{})
	if err = c.AddResource(schemaURL, document); err == nil {
		s.compiled, err = c.Compile(schemaURL)
	}
	var invalid *jsonschema.SchemaValidationError
	var outside *jsonschema.LoadURLError
	switch {
	case errors.As(err, &outside):
		return fmt.Errorf("it refers to %s, but only references within the schema are followed; move that part under $defs", strings.TrimPrefix(outside.URL, "saltern:///"))
	case errors.As(err, &invalid):
		lines := strings.Split(invalid.Err.Error(), "\n")
		return errors.New(strings.TrimLeft(lines[len(lines)-1], " -"))
	}
	return err
}

// Pillar is a minion's pillar, with what is needed to place and word a finding.
type Pillar struct {
	Data    *value.Dict
	Sources []pillar.Source
	// Top is where a key that no file sets is reported.
	Top source.Pos
	// IsSecretKey tells a key under which even keys may be secret.
	IsSecretKey func(string) bool
}

// maxViolations bounds what one schema reports for one minion.
const maxViolations = 100

// violation is a value that does not fit. key is the one that it lacks or must not have, if any.
type violation struct {
	path         []string
	key, problem string
}

// Check returns what is wrong with a minion's pillar.
func (s *Schema) Check(minion *match.Minion, p *Pillar) (findings []*finding.Finding) {
	selected, known := s.selects(minion)
	if known && !selected {
		return nil
	}
	v := validation{Pillar: p}
	var failure *jsonschema.ValidationError
	if errors.As(s.compiled.Validate(v.toJSON(p.Data)), &failure) && known {
		v.gather(failure, false)
	}
	if (v.hasUnknown || !known) && p.Top.File != nil {
		findings = append(findings, finding.NewGap(p.Top, "pillar is checked against its schema except for values that are not known"))
	}
	slices.SortFunc(v.found, func(a, b violation) int {
		return cmp.Or(slices.Compare(a.path, b.path), strings.Compare(a.key, b.key), strings.Compare(a.problem, b.problem))
	})
	for _, one := range v.found[:min(len(v.found), maxViolations)] {
		findings = append(findings, s.report(p, one))
	}
	return findings
}

func (s *Schema) report(p *Pillar, one violation) *finding.Finding {
	path := one.path
	if one.key != "" {
		path = append(slices.Clip(path), one.key)
	}
	shown := strings.Join(path, ":")
	if i := slices.IndexFunc(one.path, p.IsSecretKey); i >= 0 && i < len(path)-1 {
		shown = strings.Join(path[:i+1], ":") + ":…"
	}
	f := s.finding(p.Top, "the pillar key '"+shown+"' "+one.problem).In(shown)
	if len(path) == 0 {
		f.Message = "pillar " + one.problem
	}
	at, isSet := pillar.Setter(p.Sources, p.Data, one.path)
	switch {
	case len(one.path) == 0:
	case isSet:
		f.At = at.Pos()
	default:
		f.Hint = "no file of the tree sets this value; it comes from outside"
	}
	return f
}

type validation struct {
	*Pillar
	hasUnknown bool
	found      []violation
}

// isUnknown also holds for a gpg block that was left closed, and for a number that JSON lacks.
func isUnknown(data value.Value) bool {
	text, _ := data.(string)
	number, isFloat := data.(float64)
	return value.IsUnknown(data) || value.HideStandIns(text) != text || (isFloat && (math.IsNaN(number) || math.IsInf(number, 0)))
}

// toJSON makes null of what is unknown. gather drops whatever follows from that.
func (v *validation) toJSON(data value.Value) any {
	if isUnknown(data) {
		v.hasUnknown = true
		return nil
	}
	switch data := data.(type) {
	case nil, bool, int, float64, string:
		return data
	case *big.Int:
		return json.Number(data.String())
	case *value.List:
		items := make([]any, len(data.Items))
		for i, item := range data.Items {
			items[i] = v.toJSON(item)
		}
		return items
	case *value.Dict:
		object := make(map[string]any, data.Len())
		for _, e := range data.Entries() {
			if item := v.toJSON(e.Val); !value.IsUnknown(e.Key) {
				object[value.Str(e.Key)] = item
			}
		}
		return object
	}
	return value.Str(data)
}

// gather lists the causes of a failure that hold whatever the unknowns are. conditional says that an if led to it.
func (v *validation) gather(e *jsonschema.ValidationError, conditional bool) {
	conditional = conditional || slices.ContainsFunc(strings.Split(e.SchemaURL, "/"), func(part string) bool {
		return part == "then" || part == "else" || strings.HasPrefix(part, "unevaluated")
	})
	var data value.Value = v.Data
	for _, key := range e.InstanceLocation {
		data, _ = pillar.Child(data, key)
	}
	if isUnknown(data) || (conditional && v.hasUnknown) {
		return
	}
	lacks := func(keys []string, problem string) {
		for i := 0; i < len(keys) && !value.IsOpen(data); i++ {
			v.found = append(v.found, violation{e.InstanceLocation, keys[i], problem})
		}
	}
	switch k := e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range e.Causes {
			v.gather(cause, conditional)
		}
	case *kind.Required:
		lacks(k.Missing, "is missing")
	case *kind.DependentRequired:
		lacks(k.Missing, "is missing, and '"+k.Prop+"' needs it")
	case *kind.AdditionalProperties:
		for _, key := range k.Properties {
			v.found = append(v.found, violation{append(slices.Clip(e.InstanceLocation), key), "", notAllowed})
		}
	case *kind.Type:
		v.found = append(v.found, violation{e.InstanceLocation, "", fmt.Sprintf("has the type %s, but must be %s", k.Got, strings.Join(k.Want, " or "))})
	default:
		within := validation{Pillar: v.Pillar}
		if within.toJSON(data); !within.hasUnknown {
			v.found = append(v.found, violation{e.InstanceLocation, "", describe(k)})
		}
	}
}

const notAllowed = "is not allowed by the schema"

// describe words a failure from the schema's side alone. The library's own messages quote the value.
func describe(failure jsonschema.ErrorKind) string {
	number := func(r *big.Rat) string {
		f, _ := r.Float64()
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
	literal := func(v any) string {
		text, _ := json.Marshal(v) // it was read from JSON
		return string(text)
	}
	switch k := failure.(type) {
	case *kind.FalseSchema:
		return notAllowed
	case *kind.Enum:
		return "must be one of " + literal(k.Want)
	case *kind.Const:
		return "must be " + literal(k.Want)
	case *kind.Format:
		return "must have the format " + k.Want
	case *kind.Pattern:
		return "must match " + k.Want
	case *kind.Minimum:
		return "must be at least " + number(k.Want)
	case *kind.Maximum:
		return "must be at most " + number(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be more than " + number(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be less than " + number(k.Want)
	case *kind.MinLength:
		return fmt.Sprintf("must have a length of at least %d", k.Want)
	case *kind.MaxLength:
		return fmt.Sprintf("must have a length of at most %d", k.Want)
	case *kind.MinItems:
		return fmt.Sprintf("must have a length of at least %d", k.Want)
	case *kind.MaxItems:
		return fmt.Sprintf("must have a length of at most %d", k.Want)
	case *kind.UniqueItems:
		return "must not hold an item twice"
	case *kind.AnyOf:
		return "fits none of the schema's alternatives"
	case *kind.OneOf:
		return "must fit exactly one of the schema's alternatives"
	case *kind.Not:
		return "has a form that the schema rules out"
	}
	return "does not meet the schema's " + strings.Join(failure.KeywordPath(), " ")
}
