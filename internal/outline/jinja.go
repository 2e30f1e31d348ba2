package outline

import (
	"slices"
	"strings"
)

// scope is the names that a file has bound so far. Jinja's own scopes are not told apart.
type scope struct {
	// imported leads from a name to the Use that imports it, and modules from an alias to its Import.
	imported, modules map[string]*Mention
}

func (o *Outline) readJinja() {
	s := scope{map[string]*Mention{}, map[string]*Mention{}}
	for i := range o.tags {
		t := &o.tags[i]
		bound := map[int]bool{}
		if !t.prints {
			o.readStatement(t, s, bound)
		}
		for j, word := range t.tokens {
			switch {
			case word.kind == stringToken && strings.HasPrefix(word.text, "salt://"):
				o.readQuotedURL(t, j)
			case word.kind == nameToken && !bound[j] && t.isVariable(j):
				o.readUse(t, j, s)
				o.readPillarLookup(t, j)
			}
		}
	}
}

var keywords = []string{"and", "or", "not", "in", "is", "if", "else", "as", "import", "with", "without", "context", "recursive", "true", "false", "none", "True", "False", "None"}

// isVariable tells one from a keyword, an attribute, a filter, a test and an argument's name.
func (t *tag) isVariable(i int) bool {
	return t.at(i).kind == nameToken && (t.prints || i > 0) && !t.is(i, keywords...) && !t.is(i-1, ".", "|", "is") &&
		!(t.is(i-1, "not") && t.is(i-2, "is")) && !t.is(i+1, "=")
}

// readStatement reads what a tag imports and binds. It marks the tokens that are then no Use.
func (o *Outline) readStatement(t *tag, s scope, bound map[int]bool) {
	bind := func(i int) {
		if word := t.at(i); word.kind == nameToken {
			bound[i] = true
			o.add(Binding, word.Span, "", Part{Text: word.text})
			delete(s.imported, word.text)
			delete(s.modules, word.text)
		}
	}
	switch t.at(0).text {
	case "from":
		end := t.until(1, "import")
		file := o.readImport(t, end)
		for i := end + 1; file != nil && t.at(i).kind == nameToken && !t.is(i, "with", "without"); i += 2 {
			use := o.add(Use, t.at(i).Span, "", Part{Text: t.at(i).text})
			if use.From, bound[i] = file, true; t.is(i+1, "as") {
				i += 2
			}
			if s.imported[t.at(i).text] = use; !t.is(i+1, ",") {
				break
			}
		}
	case "import", "import_yaml", "import_json", "import_text":
		end := t.until(1, "as")
		file := o.readImport(t, end)
		if bind(end + 1); t.is(0, "import") && file != nil {
			s.modules[t.at(end+1).text] = file
		}
	case "include", "extends":
		end := t.until(1, "ignore", "with", "without")
		o.readImport(t, end)
		bound[end], bound[end+1] = true, true
	case "load_yaml", "load_json", "load_text":
		bind(2)
	case "macro":
		bind(1)
		for i := 3; i < t.at(2).mate; i = t.until(i, ",") + 1 {
			bind(i)
		}
	case "set", "for", "with":
		for i, end := 1, t.until(1, "=", "in", "|"); i < end && !t.is(2, "."); i++ {
			bind(i)
		}
	}
}

// readImport reads the file that a statement names, up to a token.
func (o *Outline) readImport(t *tag, end int) *Mention {
	switch {
	case end < 2:
		return nil
	case end == 2 && t.at(1).kind == stringToken:
		return o.add(Import, t.at(1).inside(), "", Part{Text: t.at(1).text})
	}
	return o.add(Import, t.span(1, end), "", Part{Expression: t.span(1, end)})
}

func (o *Outline) readUse(t *tag, i int, s scope) {
	word := t.tokens[i]
	use := o.add(Use, word.Span, "", Part{Text: word.text})
	if imported := s.imported[word.text]; imported != nil {
		use.Parts, use.From = imported.Parts, imported.From
	}
	if member := t.at(i + 2); s.modules[word.text] != nil && t.is(i+1, ".") && member.kind == nameToken {
		o.add(Use, member.Span, "", Part{Text: member.text}).From = s.modules[word.text]
	}
}

// A name is computed from at most this many tokens, and a path into pillar has at most so many keys.
const maxOperand, maxKeys = 64, 32

func (o *Outline) readQuotedURL(t *tag, i int) {
	part := Part{Text: t.at(i).text}
	if t.is(i+1, "~", "+", "%", ".", "|") {
		rest := tag{tokens: t.tokens[:min(len(t.tokens), i+maxOperand)]}
		part = Part{Expression: t.span(i, rest.until(i, ",", ":", "if", "else", "and", "or", "in", "==", "!="))}
	}
	o.add(Source, t.at(i).inside(), "", part)
}

// readPillarLookup reads one that starts with the variable at a token.
func (o *Outline) readPillarLookup(t *tag, i int) {
	var path []Part
	switch {
	case t.is(i, "pillar"):
		i++
	case !t.is(i, "salt"):
		return
	case t.is(i+1, "[") && slices.Contains([]string{"pillar.get", "config.get"}, t.at(i+2).text) && t.is(i+4, "("):
		path, i = o.readKey(t, i+4, nil, true)
	case t.is(i+1, ".") && t.is(i+2, "pillar", "config") && t.is(i+4, "get") && t.is(i+5, "("):
		path, i = o.readKey(t, i+5, nil, true)
	default:
		return
	}
	for i > 0 && len(path) < 2*maxKeys {
		switch key := t.at(i + 1); {
		case t.is(i, "["):
			path, i = o.readKey(t, i, path, false)
		case t.is(i, ".") && t.is(i+1, "get") && t.is(i+2, "("):
			path, i = o.readKey(t, i+2, path, false)
		case t.is(i, ".") && key.kind == nameToken && !t.is(i+2, "("):
			path, i = below(path, Part{Text: key.text}), i+2
			o.add(PillarRead, key.Span, "", path...)
		default:
			return
		}
	}
}

func below(path []Part, key ...Part) []Part {
	if len(path) == 0 {
		return key
	}
	return slices.Concat(path, []Part{{Text: ":"}}, key)
}

// readKey reads the first thing within some brackets as a key, or with colons as a path.
// It returns the longer path and the position after the brackets, which is 0 if they are not closed.
func (o *Outline) readKey(t *tag, bracket int, path []Part, colons bool) (longer []Part, next int) {
	if mate := t.at(bracket).mate; mate > 0 {
		next = mate + 1
	}
	rest := tag{tokens: t.tokens[:min(len(t.tokens), bracket+maxOperand)]}
	first, end := t.at(bracket+1), rest.until(bracket+1, ",")
	switch {
	case end <= bracket+1 || t.is(bracket+2, "="):
		return nil, 0
	case end > bracket+2 || first.kind != stringToken:
		computed := t.span(bracket+1, end)
		longer = below(path, Part{Expression: computed})
		o.add(PillarRead, computed, "", longer...)
		return longer, next
	case !colons:
		longer = below(path, Part{Text: first.text})
		o.add(PillarRead, first.inside(), "", longer...)
		return longer, next
	}
	o.readPath(first.inside())
	return []Part{{Text: first.text}}, next
}

// readPath adds each key of a path such as web:port.
func (o *Outline) readPath(path Span) {
	start := path.Start
	for _, key := range strings.SplitN(o.Text[path.Start:path.End], ":", maxKeys) {
		o.add(PillarRead, Span{start, start + len(key)}, "", Part{Text: o.Text[path.Start : start+len(key)]})
		start += len(key) + 1
	}
}
