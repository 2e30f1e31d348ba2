package jinja

import "strings"

func (p *parser) templateStatement(name token) statement {
	switch name.text {
	case "block":
		return p.blockStatement()
	case "extends":
		if p.scope != p.template.root {
			panic(syntaxError(p.pos(name.at), "extends must stand at the top level"))
		}
		return &extendsStmt{p.reference(name)}
	case "include":
		s := &includeStmt{reference: p.reference(name)}
		if s.optional = p.peek().is("ignore") && p.peekAfter().is("missing"); s.optional {
			p.next += 2
		}
		p.context(s.reference, true, !s.optional)
		return s
	case "import":
		target, module := p.importAs(name)
		s := &setStmt{name.at, p.target(target), module}
		s.target.hidden = true
		return s
	}
	return p.fromStatement(name)
}

func (p *parser) reference(name token) *reference {
	return &reference{at: name.at, name: p.expression()}
}

func (p *parser) atContext() bool {
	return p.peek().isAny("with", "without") && p.peekAfter().is("context")
}

func (p *parser) context(ref *reference, usual, needed bool) {
	if ref.withContext = usual; p.atContext() {
		ref.withContext = p.peek().is("with")
		p.next += 2
	}
	scope := p.scope
	p.finish = append(p.finish, func() { ref.locals = scope.visible() })
	if literal, ok := ref.name.(*constExpr); ok && needed {
		if name, ok := literal.value.(string); ok {
			p.template.References = append(p.template.References, Reference{name, p.pos(ref.at), len(p.open) == 1})
		}
	}
}

func (p *parser) importAs(name token) (pattern, expression) {
	ref := p.reference(name)
	p.expect("as")
	target := p.assignable()
	p.context(ref, false, true)
	return pattern{name: target.text, at: target.at}, &moduleExpr{ref}
}

func (p *parser) fromStatement(name token) statement {
	s := &fromStmt{reference: p.reference(name)}
	p.expect("import")
	for !p.atContext() {
		t := p.assignable()
		if strings.HasPrefix(t.text, "_") {
			panic(syntaxError(p.pos(t.at), "a name that starts with an underscore cannot be imported"))
		}
		if s.names = append(s.names, t.text); p.accept("as") {
			t = p.assignable()
		}
		target := p.target(pattern{name: t.text, at: t.at})
		target.hidden = true
		if s.targets = append(s.targets, target); !p.accept(",") {
			break
		}
	}
	s.key = strings.Join(s.names, ",")
	p.context(s.reference, false, true)
	return s
}

func (p *parser) blockStatement() statement {
	name := p.expectName()
	s := &blockStmt{at: name.at, name: name.text, template: p.template, scoped: p.accept("scoped"), required: p.accept("required")}
	if p.template.blocks == nil {
		p.template.blocks = map[string]*blockStmt{}
	}
	if p.template.blocks[s.name] != nil {
		panic(syntaxError(p.pos(name.at), "the block %s is defined twice", s.name))
	}
	p.template.blocks[s.name] = s
	if outer := p.scope; s.scoped {
		p.special["loop"]++
		p.finish = append(p.finish, func() { s.locals = outer.visible() })
	}
	s.scope = p.scoped(newScope(nil, true), func() {
		s.super = p.scope.parameter("super")
		s.body, _ = p.body("endblock")
	})
	p.accept(s.name)
	return s
}
