package yaml

import (
	"encoding/base64"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/saltern/saltern/compiler/internal/value"
)

// builder makes values of yaml.v3's nodes.
type builder struct {
	dialect Dialect
	lines   *lineIndex
	anchors map[string]*yaml.Node
	built   map[*yaml.Node]built
	aliased bool
	// repeated, if set, hears of a repeated key, which is then no error.
	repeated func(key Value, at Problem)
	// size counts values as if each alias were written out.
	size int
}

type built struct {
	value Value
	// size is zero while the value is being built.
	size int
}

func (b *builder) offset(n *yaml.Node) int32 { return b.lines.offset(n.Line, n.Column) }

func (b *builder) fail(n *yaml.Node, format string, args ...any) *value.Error {
	return problem(b.offset(n), -1, format, args...)
}

// check refuses too much nesting, and what yaml.v3 takes and Salt's parser does not.
func (b *builder) check(n *yaml.Node, inFlow bool, depth int) {
	value.CheckDepth(depth)
	if n.Kind == yaml.ScalarNode {
		b.checkScalar(n, inFlow)
	}
	if n.Anchor != "" && n.Kind != yaml.AliasNode {
		if first := b.anchors[n.Anchor]; first != nil {
			panic(problem(b.offset(n), b.offset(first), "the anchor &%s is defined twice", n.Anchor))
		}
		b.anchors[n.Anchor] = n
	}
	for _, child := range n.Content {
		b.check(child, n.Style&yaml.FlowStyle != 0, depth+1)
	}
}

func target(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func (b *builder) grow(n *yaml.Node, values int) {
	if b.size += values; b.size > value.MaxItems {
		e := b.fail(n, "with its aliases written out, the document passes the limit of %d values", value.MaxItems)
		e.Kind = value.LimitError
		panic(e)
	}
}

func (b *builder) build(use *yaml.Node, depth int) Value {
	value.CheckDepth(depth)
	n := target(use)
	if n.Kind == yaml.ScalarNode {
		b.grow(use, 1)
		return b.scalar(n)
	}
	known, seen := b.built[n]
	switch {
	case seen && known.size == 0:
		panic(b.fail(use, "the alias refers to a value that contains it"))
	case seen && b.dialect != Filter:
		b.grow(use, known.size)
		b.aliased = value.MarkShared(known.value) || b.aliased
		return known.value
	}
	before := b.size
	b.grow(use, 1)
	b.built[n] = built{}
	v := b.container(n, depth)
	b.built[n] = built{v, b.size - before}
	return v
}

func (b *builder) container(n *yaml.Node, depth int) Value {
	tag := ""
	if n.Style&yaml.TaggedStyle != 0 {
		tag = n.Tag
	}
	switch {
	case n.Kind == yaml.MappingNode && tag == "!!set":
		return value.NewSet(b.mapping(n, depth).Keys())
	case n.Kind == yaml.MappingNode && (tag == "" || tag == "!!map" || tag == "!!omap"):
		return b.mapping(n, depth)
	case n.Kind == yaml.SequenceNode && (tag == "" || tag == "!!seq" || tag == "!!pairs"):
		list := &value.List{Items: make([]Value, len(n.Content)), Marks: make([]value.Mark, len(n.Content))}
		for i, child := range n.Content {
			at := b.offset(child)
			list.Items[i], list.Marks[i] = b.build(child, depth+1), value.Mark{Key: at, Val: at}
			if tag == "!!pairs" {
				list.Items[i] = value.MustItem(value.NewList(value.Items(&value.View{Dict: value.Mapping(list.Items[i]), Kind: value.ItemsView})), 0)
			}
		}
		return list
	}
	panic(b.unknownTag(n))
}

func (b *builder) unknownTag(n *yaml.Node) *value.Error {
	return b.fail(n, "Salt cannot read a value with the tag %s here", n.Tag).WithHint("quote a value that starts with !")
}

func isPlain(n *yaml.Node, text string) bool {
	return n.Kind == yaml.ScalarNode && n.Style == 0 && n.Value == text
}

// pairs lists a mapping's keys and values, those that it merges first.
func (b *builder) pairs(n *yaml.Node, depth int) [][2]*yaml.Node {
	value.CheckDepth(depth)
	var own, merged [][2]*yaml.Node
	for i := 0; i < len(n.Content); i += 2 {
		key, val := n.Content[i], n.Content[i+1]
		if !isPlain(target(key), "<<") {
			own = append(own, [2]*yaml.Node{key, val})
			continue
		}
		sources := []*yaml.Node{val}
		if target(val).Kind == yaml.SequenceNode {
			sources = target(val).Content
		}
		for _, source := range slices.Backward(sources) {
			if target(source).Kind != yaml.MappingNode {
				panic(b.fail(source, "<< merges a mapping or a list of mappings"))
			}
			more := b.pairs(target(source), depth+1)
			b.grow(source, len(more)+1)
			merged = append(merged, more...)
		}
	}
	if len(merged) > 0 && b.dialect != Stock {
		written := map[string]bool{}
		for _, pair := range own {
			written[target(pair[0]).Value] = true
		}
		merged = slices.DeleteFunc(merged, func(pair [2]*yaml.Node) bool { return written[target(pair[0]).Value] })
	}
	return append(merged, own...)
}

func (b *builder) mapping(n *yaml.Node, depth int) *value.Dict {
	pairs := b.pairs(n, depth)
	d := value.NewDict(len(pairs))
	d.Ordered = b.dialect == Renderer
	marks := make([]value.Mark, 0, len(pairs))
	for _, pair := range pairs {
		var key Value = "="
		if target(pair[0]).Kind != yaml.ScalarNode {
			panic(b.fail(pair[0], "a list or mapping cannot be a key").WithHint("a {{ }} that Jinja did not render reads like this; quote it or check its tags"))
		} else if !isPlain(target(pair[0]), "=") {
			key = b.scalar(target(pair[0]))
		}
		mark := value.Mark{Key: b.offset(pair[0]), Val: b.offset(pair[1])}
		if b.repeated != nil && d.Has(key) {
			b.repeated(key, Problem{mark.Key, marks[d.Find(key)].Key, true})
			key = &value.Unknown{Text: value.Str(key)}
		}
		if d.Set(key, b.build(pair[1], depth+1)) {
			marks = append(marks, mark)
		} else if b.dialect != Stock {
			e := value.Errorf(value.ValueError, "the key %s is given twice", value.Repr(key))
			e.Cause = Problem{mark.Key, marks[d.Find(key)].Key, true}
			panic(e)
		}
	}
	d.SetMarks(marks)
	return d
}

func (b *builder) scalar(n *yaml.Node) Value {
	kind := stringKind
	switch {
	case n.Style == 0:
		kind = resolve(n.Value)
	case n.Style&yaml.TaggedStyle == 0, n.Tag == "!!str", n.Tag == "!!python/unicode":
	case n.Tag == "!!binary":
		raw, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(n.Value), ""))
		if err != nil {
			panic(b.fail(n, "the !!binary value is not base64"))
		}
		return value.Bytes(raw)
	default:
		var known bool
		if kind, known = taggedKinds[n.Tag]; !known {
			panic(b.unknownTag(n))
		}
	}
	v, ok := construct(kind, n.Value, b.dialect)
	if !ok {
		panic(b.fail(n, "YAML cannot read %s as a value", value.Repr(n.Value)).WithHint("put it in quotes"))
	}
	return v
}
