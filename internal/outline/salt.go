package outline

import (
	"slices"
	"strings"
)

func (o *Outline) readYAML(role Role) {
	for _, e := range o.entries() {
		switch key := o.typed(e.key); {
		case key == "include":
			o.readIncludes(e, role)
		case role == Top:
			o.readTop(e)
		case role == Pillar:
			o.readPillar(e, nil)
		case key == "exclude":
			o.readRequisites(e)
		case key == "extend":
			for _, extended := range e.children {
				o.readState(extended, o.mention(Requisite, extended.name(), ""))
			}
		case e.hasKey() && !e.isItem:
			o.readState(e, o.mention(StateID, e.key, ""))
		}
	}
}

func (o *Outline) typed(s Span) string { return o.Text[s.Start:s.End] }

// mention adds some of the YAML. An empty span gives a mention that is not in the outline.
func (o *Outline) mention(kind Kind, s Span, of string) *Mention {
	return o.add(kind, s, of, o.partsOf(s)...)
}

func (o *Outline) readIncludes(e *entry, role Role) {
	for _, item := range e.children {
		if item.hasKey() && role == States {
			o.mention(SLS, item.value, o.typed(item.key))
		} else if item.isItem {
			o.mention(SLS, item.name(), "")
		}
	}
}

func (o *Outline) readTop(env *entry) {
	for _, target := range env.children {
		for _, item := range target.scalars() {
			if !item.hasKey() {
				o.mention(SLS, item.value, o.typed(env.key))
			} else if !slices.Contains([]string{"match", "order", "ignore_missing"}, o.typed(item.key)) {
				o.mention(SLS, item.value, o.typed(item.key))
			}
		}
	}
}

func (o *Outline) readPillar(e *entry, path []Part) {
	if !e.hasKey() || e.isItem || len(path) > 4*maxKeys {
		return
	}
	path = below(path, o.partsOf(e.key)...)
	o.add(PillarKey, e.key, "", path...)
	for _, child := range e.children {
		o.readPillar(child, path)
	}
}

func (o *Outline) readState(e *entry, id *Mention) {
	for _, body := range e.scalars() {
		if body.isItem {
			continue
		}
		module, _, hasFunction := strings.Cut(o.typed(body.name()), ".")
		function, name := o.mention(Function, body.name(), ""), o.typed(body.name())
		items := body.children
		function.Within = id
		if i := slices.IndexFunc(items, func(item *entry) bool { return item.isItem && !item.hasKey() }); i >= 0 && !hasFunction {
			function, name = o.mention(Function, items[i].value, module), module+"."+o.typed(items[i].value)
			function.Within, items = id, slices.Delete(slices.Clone(items), i, i+1)
		}
		for _, item := range items {
			if item.isItem {
				o.mention(Argument, item.name(), name).Within = function
				o.readArgument(item, id, module)
			}
		}
	}
}

var requisites = []string{"require", "watch", "prereq", "onchanges", "onfail", "listen", "use"}

func (o *Outline) readArgument(e *entry, id *Mention, module string) {
	key := o.typed(e.key)
	switch stem, ending, _ := strings.Cut(key, "_"); {
	case slices.Contains(requisites, stem) && slices.Contains([]string{"", "in", "any", "all"}, ending):
		o.readRequisites(e)
	case key == "name" || key == "names":
		for _, item := range e.scalars() {
			o.mention(StateName, item.name(), module).Within = id
		}
	case key == "source" || key == "sources":
		for _, item := range e.scalars() {
			if text := o.masked[item.value.Start:item.value.End]; !strings.Contains(text, "salt://") && (strings.HasPrefix(text, string(printed)) || !strings.Contains(text, "/")) {
				o.mention(Source, item.value, "")
			}
		}
	case ending == "pillar":
		for _, item := range e.scalars() {
			if parts := o.partsOf(item.value); slices.ContainsFunc(parts, Part.IsComputed) {
				o.mention(PillarRead, item.value, "")
			} else if len(parts) > 0 {
				o.readPath(item.value)
			}
		}
	}
}

func (o *Outline) readRequisites(e *entry) {
	for _, item := range e.children {
		if item.isItem {
			o.mention(Requisite, item.value, o.typed(item.key))
		}
	}
}
