package jinja

import (
	"slices"

	"github.com/saltern/saltern/compiler/internal/value"
)

// maxRange is the sandbox's limit, which Salt's templates also have.
const maxRange = 100_000

type namespace struct {
	*value.Dict
	printing bool
}

func (n *namespace) TypeName() string               { return "Namespace" }
func (n *namespace) Attr(name string) (Value, bool) { return n.GetString(name) }

func (n *namespace) Repr() string {
	if n.printing {
		return "<Namespace {...}>"
	}
	n.printing = true
	defer func() { n.printing = false }()
	return "<Namespace " + value.Repr(n.Dict) + ">"
}

type cycler struct {
	items []Value
	at    int
}

func (c *cycler) TypeName() string { return "Cycler" }

func (c *cycler) Attr(name string) (Value, bool) {
	switch name {
	case "current":
		return c.items[c.at], true
	case "items":
		return value.NewTuple(c.items...), true
	case "pos":
		return c.at, true
	case "next", "reset":
		return &boundMethod{otherMethods["cycler."+name], c}, true
	}
	return nil, false
}

// UpdateDict is dict.update: from a mapping or pairs, then from keywords.
func UpdateDict(d *value.Dict, args []Value, keywords []value.Keyword) *value.Dict {
	if len(args) > 1 {
		panic(value.Errorf(value.TypeError, "expected at most one dictionary, got %d arguments", len(args)))
	}
	for _, from := range args {
		if _, isDict := from.(*value.Dict); value.IsUnknown(from) || (!isDict && value.IsOpen(from)) {
			d.Blur()
			continue
		}
		if other, ok := value.Defined(from).(*value.Dict); ok {
			d.Update(other)
			continue
		}
		for _, item := range value.Items(from) {
			pair := value.Items(item)
			if len(pair) != 2 {
				panic(value.Errorf(value.ValueError, "a dictionary is made from another or from pairs, but an item has length %d", len(pair)))
			}
			d.Set(pair[0], pair[1])
		}
	}
	for _, k := range keywords {
		d.Set(k.Name, k.Val)
	}
	return d
}

func newRange(c value.Call) Value {
	r := &value.Range{Stop: c.Int(0), Step: 1}
	if len(c.Rest) > 0 {
		r.Start, r.Stop = r.Stop, value.Index(c.Rest[0])
	}
	if len(c.Rest) > 1 {
		r.Step = value.Index(c.Rest[1])
	}
	if r.Step == 0 || len(c.Rest) > 2 {
		panic(value.Errorf(value.ValueError, "range() takes a start, a stop and a step that is not zero"))
	}
	if r.Len() > maxRange {
		panic(value.Errorf(value.RuntimeError, "range() is limited to %d items in Salt's sandbox", maxRange))
	}
	return r
}

func init() {
	globals.Add("range(stop, *more)", newRange)
	globals.Add("dict(*args, **kwargs)", func(c value.Call) Value {
		d := UpdateDict(value.NewDict(0), c.Rest, c.Keywords)
		Of(c).charge(2 * d.Len())
		return d
	})
	globals.Add("namespace(*args, **kwargs)", func(c value.Call) Value {
		return &namespace{Dict: UpdateDict(value.NewDict(0), c.Rest, c.Keywords)}
	})
	globals.Add("cycler(first, *more)", func(c value.Call) Value { return &cycler{items: slices.Concat(c.Args, c.Rest)} })
	globals.Add("joiner(sep=...)", func(c value.Call) Value {
		separator, used := c.Args[0], false
		if separator == value.Omitted {
			separator = ", "
		}
		return value.Define("joiner()", func(value.Call) Value {
			if !used {
				used = true
				return ""
			}
			return separator
		})
	})
	addMethod("cycler", "next(self)", func(c value.Call) Value {
		self := c.Args[0].(*cycler)
		item := self.items[self.at]
		self.at = (self.at + 1) % len(self.items)
		return item
	})
	addMethod("cycler", "reset(self)", func(c value.Call) Value {
		c.Args[0].(*cycler).at = 0
		return nil
	})
}
