package jinja

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

// tuple parses expressions separated by commas; a lone one is not a tuple.
func (p *parser) tuple(item func() expression, bracketed bool, stop ...string) expression {
	var items []expression
	for t := p.peek(); t.kind != tagEnd && !t.is(")") && !t.isAny(stop...); t = p.peek() {
		items = append(items, item())
		if !p.accept(",") {
			if len(items) == 1 {
				return items[0]
			}
			break
		}
	}
	if len(items) == 0 && !bracketed {
		panic(p.unexpected("an expression"))
	}
	return &listExpr{items: items, tuple: true}
}

func (p *parser) expressions() expression { return p.tuple(p.expression, false) }

func (p *parser) expression() expression {
	defer p.restoreNesting(p.nesting)
	p.deeper()
	unknown := len(p.unknown)
	e := p.or()
	for p.peek().is("if") {
		p.deeper()
		choice := &conditionalExpr{at: p.take().at, then: e}
		if choice.test = p.or(); p.accept("else") {
			choice.otherwise = p.expression()
		}
		e, p.unknown = choice, p.unknown[:unknown]
	}
	return e
}

// chain parses operands joined by left-associative operators.
func (p *parser) chain(operand func() expression, join func(op token, left, right expression) expression, ops ...string) expression {
	level := p.nesting
	e := operand()
	for p.peek().isAny(ops...) {
		p.deeper()
		op := p.take()
		e = join(op, e, operand())
	}
	p.nesting = level
	return e
}

func logical(op token, left, right expression) expression {
	return &logicalExpr{op.at, op.text == "or", left, right}
}

func arithmetic(op token, left, right expression) expression {
	return &binaryExpr{op.at, op.text, left, right}
}

func (p *parser) or() expression      { return p.chain(p.and, logical, "or") }
func (p *parser) and() expression     { return p.chain(p.not, logical, "and") }
func (p *parser) sum() expression     { return p.chain(p.concat, arithmetic, "+", "-") }
func (p *parser) product() expression { return p.chain(p.power, arithmetic, "*", "/", "//", "%") }
func (p *parser) power() expression   { return p.chain(p.filtered, arithmetic, "**") }

func (p *parser) not() expression {
	if !p.peek().is("not") {
		return p.comparison()
	}
	p.deeper()
	return &notExpr{p.take().at, p.not()}
}

func (p *parser) comparison() expression {
	first := p.sum()
	var rest []comparand
	for {
		op := p.peek()
		if op.is("not") && p.peekAfter().is("in") {
			p.next++
		} else if !op.isAny("==", "!=", "<", "<=", ">", ">=", "in") {
			break
		}
		p.next++
		rest = append(rest, comparand{op.at, op.text, p.sum()})
	}
	if rest == nil {
		return first
	}
	return &compareExpr{first, rest, holdsGlob(rest[0].operand)}
}

func (p *parser) concat() expression {
	at := p.peek().at
	first := p.product()
	if !p.peek().is("~") {
		return first
	}
	e := &concatExpr{at: at, parts: []expression{first}}
	for p.accept("~") {
		e.parts = append(e.parts, p.product())
	}
	return e
}

func (p *parser) filtered() expression {
	defer p.restoreNesting(p.nesting)
	e := p.unary()
	for {
		switch {
		case p.accept("|"):
			e = p.filter(e)
		case p.accept("is"):
			e = p.test(e)
		case p.peek().is("("):
			e = p.call(e)
		default:
			return e
		}
		p.deeper()
	}
}

func (p *parser) unary() expression {
	if op := p.peek(); op.isAny("-", "+") {
		p.deeper()
		p.next++
		return p.postfix(&unaryExpr{op.at, op.text, p.unary()})
	}
	return p.postfix(p.primary())
}

var namedConstants = map[string]Value{"true": true, "True": true, "false": false, "False": false, "none": nil, "None": nil}

func (p *parser) primary() expression {
	t := p.peek()
	switch {
	case t.kind == nameToken:
		p.next++
		if constant, ok := namedConstants[t.text]; ok {
			return &constExpr{constant}
		}
		return p.name(t)
	case t.kind == stringToken:
		return &constExpr{p.stringLiteral()}
	case t.kind == numberToken:
		return &constExpr{p.number()}
	case p.accept("("):
		e := p.tuple(p.expression, true)
		p.expect(")")
		return e
	case p.accept("["):
		list := &listExpr{}
		p.commaList("]", func() { list.items = append(list.items, p.expression()) })
		return list
	case p.accept("{"):
		dict := &dictExpr{at: t.at}
		p.commaList("}", func() {
			dict.keys = append(dict.keys, p.expression())
			p.expect(":")
			dict.values = append(dict.values, p.expression())
		})
		return dict
	}
	panic(p.unexpected("an expression"))
}

func (p *parser) name(t token) *nameExpr {
	switch t.text {
	case "loop", "caller", "varargs", "kwargs":
		p.special[t.text]++
	}
	p.scope.read(t.text)
	n := &nameExpr{at: t.at, name: t.text, scope: p.scope, free: -1}
	p.names = append(p.names, n)
	return n
}

func (p *parser) stringLiteral() string {
	var parts []string
	for p.peek().kind == stringToken {
		t := p.take()
		part, ok := unquote(strings.ReplaceAll(t.text, "\n", p.syntax.Newline))
		if !ok {
			panic(syntaxError(p.pos(t.at), `the string has a malformed \x, \u, \U or \N escape`).
				WithHint("double each backslash that is meant literally"))
		}
		if parts = append(parts, part); strings.Contains(t.text, `\`) {
			p.template.Escaped = append(p.template.Escaped, Literal{t.text[1 : len(t.text)-1], p.pos(t.at)})
		}
	}
	return strings.Join(parts, "")
}

func (p *parser) number() Value {
	t := p.take()
	if n, ok := value.ParseInt(t.text, 0); ok {
		return n
	}
	if f, ok := value.ParseFloat(t.text); ok && strings.ContainsAny(t.text, ".eE") {
		return f
	}
	panic(syntaxError(p.pos(t.at), "the number is too long"))
}

func (p *parser) commaList(closing string, item func()) {
	for !p.accept(closing) {
		if item(); !p.peek().is(closing) && !p.accept(",") {
			panic(p.unexpected("',' or '" + closing + "'"))
		}
	}
}

func (p *parser) postfix(e expression) expression {
	for t := p.peek(); t.isAny(".", "[", "("); t = p.peek() {
		p.deeper()
		switch {
		case t.is("("):
			e = p.call(e)
		case p.accept("["):
			e = p.subscript(e, t.at)
		case p.peekAfter().kind == numberToken:
			p.next++
			e = &itemExpr{t.at, e, &constExpr{p.number()}}
		default:
			p.next++
			name := p.expectName()
			e = &attrExpr{name.at, e, newAttribute(name.text)}
		}
	}
	return e
}

func (p *parser) subscript(owner expression, at int32) expression {
	var keys []expression
	for !p.accept("]") {
		if len(keys) > 0 {
			p.expect(",")
		}
		var bounds [3]expression
		colons := 0
		for ; ; colons++ {
			bounds[colons] = &constExpr{}
			if t := p.peek(); !t.is(":") && (colons == 0 || !t.isAny("]", ",")) {
				bounds[colons] = p.expression()
			}
			if colons == 2 || !p.accept(":") {
				break
			}
		}
		if colons > 0 && len(keys) == 0 {
			p.expect("]")
			return &sliceExpr{at, owner, bounds}
		}
		keys = append(keys, bounds[0])
	}
	if len(keys) == 1 {
		return &itemExpr{at, owner, keys[0]}
	}
	return &itemExpr{at, owner, &listExpr{items: keys, tuple: true}}
}

func (p *parser) call(callee expression) *callExpr {
	return &callExpr{at: p.peek().at, callee: callee, arguments: p.arguments()}
}

func (p *parser) arguments() (args arguments) {
	if !p.accept("(") {
		return args
	}
	p.commaList(")", func() {
		t := p.peek()
		valid := args.starKeywords == nil
		switch {
		case p.accept("**"):
			args.starKeywords = p.expression()
		case p.accept("*"):
			valid = valid && args.star == nil
			args.star = p.expression()
		case t.kind == nameToken && p.peekAfter().is("="):
			p.next += 2
			valid = valid && !slices.Contains(args.names, t.text)
			args.names, args.keywords = append(args.names, t.text), append(args.keywords, p.expression())
		default:
			valid = valid && args.star == nil && args.names == nil
			args.positional = append(args.positional, p.expression())
		}
		if !valid || len(args.names) > 5*maxNesting {
			panic(syntaxError(p.pos(t.at), "this argument is repeated or out of order"))
		}
	})
	return args
}

// builtin parses the name of a filter or test. Inside an if, an unknown one fails only when reached.
func (p *parser) builtin(kind string, table value.Table, input expression) *filterExpr {
	t := p.expectName()
	for p.accept(".") {
		t.text += "." + p.expectName().text
	}
	e := &filterExpr{at: t.at, input: input, builtin: table[t.text], total: kind == "filter" && p.lib.Total[t.text]}
	if e.builtin == nil {
		err := syntaxError(p.pos(t.at), "there is no %s named '%s'", kind, t.text).WithHint(spell.Hint(t.text, table.Names()))
		e.builtin = value.Define(t.text+"(*args, **kwargs)", func(value.Call) Value { panic(err) })
		e.builtin.Flow = value.Always
		if p.scope.branches == 0 {
			p.unknown = append(p.unknown, err)
		}
	}
	return e
}

func (p *parser) filter(input expression) expression {
	e := p.builtin("filter", p.lib.Filters, input)
	e.arguments = p.arguments()
	e.total, e.reloads = e.total && e.constant(), e.loadsCall(p.lib.Reload)
	return e
}

func (p *parser) test(input expression) expression {
	negated := p.accept("not")
	e := p.builtin("test", p.lib.Tests, input)
	switch t := p.peek(); {
	case t.is("("):
		e.arguments = p.arguments()
	case t.is("is"):
		panic(syntaxError(p.pos(t.at), "tests cannot be chained with is"))
	case t.isAny("else", "or", "and"):
	case t.kind == nameToken || t.kind == stringToken || t.kind == numberToken || t.isAny("[", "{"):
		e.positional = []expression{p.postfix(p.primary())}
	}
	if negated {
		return &notExpr{e.at, e}
	}
	return e
}
