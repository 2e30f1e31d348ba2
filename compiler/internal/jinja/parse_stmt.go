package jinja

import (
	"maps"
	"slices"
	"strings"

	"github.com/saltern/saltern/internal/spell"
)

var statementNames = strings.Fields(`for if elif else set with macro call filter block extends include import from
	do print break continue autoescape raw endfor endif endset endwith endmacro endcall endfilter endblock endraw`)

// statements parses up to one of the closing tags, whose name it returns.
func (p *parser) statements(closing ...string) (body []statement, end token) {
	for {
		switch t := p.take(); t.kind {
		case textToken:
			body = append(body, &textStmt{t.at, strings.ReplaceAll(t.text, "\n", p.syntax.Newline)})
		case printStart:
			body = append(body, &printStmt{at: t.at, value: p.expressions()})
			p.expectEnd()
		case blockStart:
			name := p.expectName()
			if name.isAny(closing...) {
				return body, name
			}
			p.open = append(p.open, name)
			body = append(body, p.statement(name, closing)...)
			p.open = p.open[:len(p.open)-1]
			p.expectEnd()
		default:
			if closing != nil {
				open := p.open[len(p.open)-1]
				panic(syntaxError(p.pos(open.at), "this %s has no %s", open.text, closing[len(closing)-1]).
					WithHint("add {% " + closing[len(closing)-1] + " %} where the block ends"))
			}
			return body, t
		}
	}
}

// body parses the rest of an opening tag and the statements that follow it.
func (p *parser) body(closing ...string) ([]statement, token) {
	p.accept(":")
	p.expectEnd()
	return p.statements(closing...)
}

// scoped parses in a new scope.
func (p *parser) scoped(s *scope, parse func()) *scope {
	outer := p.scope
	p.push(s)
	parse()
	p.scope = outer
	return s
}

func (p *parser) inner(parse func()) *scope { return p.scoped(newScope(p.scope, false), parse) }

func (p *parser) statement(name token, closing []string) []statement {
	defer p.restoreNesting(p.nesting)
	p.deeper()
	var s statement
	switch name.text {
	case "if":
		s = p.ifStatement()
	case "for":
		s = p.forStatement(name)
	case "set":
		s = p.setStatement(name)
	case "with":
		s = p.withStatement(name)
	case "do":
		s = &doStmt{p.expressions()}
	case "macro":
		macro := p.macro(p.assignable().text, "endmacro", nil)
		s = &setStmt{name.at, p.target(pattern{name: macro.name}), macro}
	case "call":
		s = p.callStatement(name)
	case "filter":
		s = &printStmt{at: name.at, value: p.capture("endfilter", true)}
	case "autoescape":
		s = p.autoescapeStatement()
	case "break", "continue":
		if !p.scope.loops {
			panic(syntaxError(p.pos(name.at), "%s is outside a loop", name.text))
		}
		s = map[string]flow{"break": breakLoop, "continue": continueLoop}[name.text]
	case "print":
		return p.printStatement(name)
	case "block", "extends", "include", "import", "from":
		s = p.templateStatement(name)
	default:
		return p.extensionStatement(name, closing)
	}
	return []statement{s}
}

func (p *parser) printStatement(name token) (prints []statement) {
	for p.peek().kind != tagEnd {
		if prints != nil {
			p.expect(",")
		}
		prints = append(prints, &printStmt{at: name.at, value: p.expression()})
	}
	return prints
}

func (p *parser) extensionStatement(name token, closing []string) []statement {
	tag := p.lib.Tags[name.text]
	filter := &filterExpr{at: name.at, builtin: p.lib.Filters[tag.Filter]}
	switch tag.Shape {
	case ImportTag:
		target, module := p.importAs(name)
		filter.input = module
		return []statement{&setStmt{name.at, p.target(target), filter}}
	case CaptureTag:
		p.expect("as")
		target := p.pattern(false)
		filter.input = p.capture(tag.End, false)
		return []statement{&setStmt{name.at, p.target(target), filter}}
	case LabelTag:
		p.expect("as")
		label := p.expression()
		body, _ := p.body(tag.End)
		return append([]statement{&doStmt{label}}, body...)
	}
	if !strings.HasPrefix(name.text, "end") && !name.isAny("else", "elif") {
		known := slices.AppendSeq(slices.Clone(statementNames), maps.Keys(p.lib.Tags))
		panic(syntaxError(p.pos(name.at), "there is no tag named '%s'", name.text).WithHint(spell.Hint(name.text, known)))
	}
	if closing == nil {
		panic(syntaxError(p.pos(name.at), "this %s belongs to no open block", name.text))
	}
	open := p.open[len(p.open)-2]
	line, _, _ := p.pos(open.at).Place()
	panic(syntaxError(p.pos(name.at), "found %s, but the %s of line %d needs its %s first",
		name.text, open.text, line, closing[len(closing)-1]))
}

func (p *parser) ifStatement() statement {
	s := &ifStmt{}
	p.scope.branches++
	for end := (token{text: "elif"}); end.text == "elif"; {
		b := branch{at: p.peek().at, test: p.tuple(p.or, false)}
		b.body, end = p.body("elif", "else", "endif")
		s.branches = append(s.branches, b)
		if end.text == "else" {
			if p.peek().is("if") {
				panic(p.unexpected("the end of the tag").WithHint("write elif"))
			}
			s.otherwise, _ = p.body("endif")
		}
	}
	p.scope.branches--
	return s
}

// pattern is the left side of an assignment, before it is bound to a scope.
type pattern struct {
	name, attr string
	at         int32
	parts      []pattern
}

func (p *parser) assignable() token {
	t := p.expectName()
	if _, constant := namedConstants[t.text]; constant {
		panic(syntaxError(p.pos(t.at), "cannot assign to %s", t.text))
	}
	return t
}

func (p *parser) pattern(attributes bool) pattern {
	var parts []pattern
	for {
		var part pattern
		if p.accept("(") {
			part = p.pattern(false)
			p.expect(")")
		} else {
			t := p.assignable()
			if part = (pattern{name: t.text, at: t.at}); attributes && p.accept(".") {
				part.attr = p.expectName().text
			}
		}
		comma := p.accept(",")
		if parts = append(parts, part); !comma && len(parts) == 1 {
			return part
		}
		if !comma || p.peek().isAny(")", "in") || p.peek().kind == tagEnd {
			return pattern{parts: parts}
		}
	}
}

func (p *parser) target(from pattern) *target { return p.bind(from, p.scope.store) }

func (p *parser) bind(from pattern, declare func(string) *variable) *target {
	t := &target{attr: from.attr}
	switch {
	case from.attr != "":
		t.owner = p.name(token{text: from.name, at: from.at})
	case from.name == "loop" && p.isInLoop():
		panic(syntaxError(p.pos(from.at), "cannot assign to loop inside a for"))
	case from.parts == nil:
		t.variable, t.topLevel = declare(from.name), p.scope == p.template.root
	}
	for _, part := range from.parts {
		t.parts = append(t.parts, p.bind(part, declare))
	}
	return t
}

func (p *parser) isInLoop() bool {
	return slices.ContainsFunc(p.open, func(open token) bool { return open.text == "for" })
}

func (p *parser) setStatement(name token) statement {
	p.template.setsInLoop = p.template.setsInLoop || p.isInLoop()
	target := p.pattern(true)
	var val expression
	switch {
	case p.accept("="):
		val = p.expressions()
	case p.peek().is("["):
		panic(p.unexpected("'='").WithHint("set cannot assign to an item; write {% do mapping.update({key: value}) %}"))
	default:
		val = p.capture("endset", false)
	}
	return &setStmt{name.at, p.target(target), val}
}

// capture parses optional filters and a body, whose output they are applied to.
func (p *parser) capture(end string, startsWithFilter bool) expression {
	e := &captureExpr{}
	e.scope = p.inner(func() {
		e.text = p.scope.parameter("(captured)")
		e.result = &nameExpr{local: e.text, free: -1}
		for startsWithFilter || p.accept("|") {
			p.deeper()
			e.result, startsWithFilter = p.filter(e.result), false
		}
		e.body, _ = p.body(end)
	})
	return e
}

func (p *parser) forStatement(name token) statement {
	s := &forStmt{at: name.at}
	target := p.pattern(false)
	p.expect("in")
	s.items = p.tuple(p.or, false, "recursive")
	// A recursive loop is a function, which must be known before its scopes are made.
	end := p.next
	for p.tokens[end].kind != tagEnd {
		end++
	}
	recursive := p.tokens[end-1].is("recursive") && end > p.next
	s.outer = p.scoped(newScope(p.scope, recursive), func() {
		if p.accept("if") {
			s.testScope = p.inner(func() { s.testTarget, s.test = p.bind(target, p.scope.parameter), p.expression() })
		}
		s.recursive = p.accept("recursive") && recursive
		var closing token
		s.scope = p.inner(func() {
			p.scope.loops = true
			s.target = p.bind(target, p.scope.parameter)
			reads := p.special["loop"]
			if s.body, closing = p.body("else", "endfor"); s.recursive || p.special["loop"] > reads {
				s.loop = p.scope.parameter("loop")
			}
		})
		if closing.text == "else" {
			s.elseScope = p.inner(func() { s.otherwise, _ = p.body("endfor") })
		}
	})
	s.ownFrame = recursive
	return s
}

func (p *parser) withStatement(name token) statement {
	s := &withStmt{at: name.at}
	var patterns []pattern
	for p.peek().kind != tagEnd {
		if patterns != nil {
			p.expect(",")
		}
		patterns = append(patterns, p.pattern(false))
		p.expect("=")
		s.values = append(s.values, p.expression())
	}
	s.scope = p.inner(func() {
		for _, pattern := range patterns {
			s.targets = append(s.targets, p.bind(pattern, p.scope.parameter))
		}
		s.body, _ = p.body("endwith")
	})
	return s
}

func (p *parser) autoescapeStatement() statement {
	s := &withStmt{at: p.peek().at, escape: p.expression()}
	s.scope = p.inner(func() { s.body, _ = p.body("endautoescape") })
	return s
}

// macro parses parameters and a body. A call block has its call between them.
func (p *parser) macro(name, end string, between func()) *macroExpr {
	m := &macroExpr{name: name, template: p.template}
	outer := p.scope
	m.scope = p.scoped(newScope(outer, true), func() {
		if between == nil || p.peek().is("(") {
			p.parameters(m)
		}
		if between != nil {
			own := p.scope
			p.scope = outer
			between()
			p.scope = own
		}
		before := maps.Clone(p.special)
		m.body, _ = p.body(end)
		m.markResult(p.lib.Reload)
		implicit := func(name string) *variable {
			own := p.scope.byName[name]
			if p.special[name] == before[name] || (own != nil && (own.param || !p.scope.seen[name])) {
				return nil
			}
			return p.scope.parameter(name)
		}
		m.caller, m.varargs, m.kwargs = implicit("caller"), implicit("varargs"), implicit("kwargs")
	})
	return m
}

func (p *parser) parameters(m *macroExpr) {
	p.expect("(")
	for optional := false; !p.accept(")"); {
		if m.params != nil {
			p.expect(",")
		}
		t := p.assignable()
		var fallback expression
		if p.accept("=") {
			optional, fallback = true, p.expression()
		}
		if (optional && fallback == nil) || p.scope.byName[t.text] != nil {
			panic(syntaxError(p.pos(t.at), "the parameter %s is repeated, or needs a default like those before it", t.text))
		}
		m.params, m.defaults = append(m.params, p.scope.parameter(t.text)), append(m.defaults, fallback)
	}
}

func (p *parser) callStatement(name token) statement {
	var call *callExpr
	caller := p.macro("", "endcall", func() {
		var ok bool
		if call, ok = p.expression().(*callExpr); !ok {
			panic(syntaxError(p.pos(name.at), "a call block needs a macro call"))
		}
	})
	call.names, call.keywords = append(call.names, "caller"), append(call.keywords, caller)
	return &printStmt{at: name.at, value: call}
}
