package jinja

import (
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Template is a parsed file. It is immutable.
type Template struct {
	File   *source.File
	root   *scope
	body   []statement
	blocks map[string]*blockStmt
	// free lists the names that may come from the context.
	free []string
	// static is the output of a template without tags.
	static *source.Text
	// References lists the templates that it imports or includes by a literal name.
	References []Reference
	// Escaped lists the string literals that hold a backslash.
	Escaped []Literal
	// setsInLoop says that some set stands within a for.
	setsInLoop bool
	// comparands is findComparands, run when first needed.
	comparands func() map[string][]Value
	// literals is findLiterals, in the same way.
	literals func() string
}

// Literal is a string as it is typed, without its quotes.
type Literal struct {
	Typed string
	At    source.Pos
}

// Reference is the literal name of another template.
type Reference struct {
	Name string
	At   source.Pos
	// Certain says that every render needs the template.
	Certain bool
}

// FreeNames lists the variables that the template may take from its context.
func (t *Template) FreeNames() []string { return slices.Clone(t.free) }

// IsStatic reports whether the template is plain text.
func (t *Template) IsStatic() bool { return t.static != nil }

type parser struct {
	lib      *Library
	syntax   Syntax
	template *Template
	tokens   []token
	next     int
	nesting  int
	scope    *scope
	scopes   []*scope
	names    []*nameExpr
	// special counts the reads of names that a loop or macro declares only if they are used.
	special map[string]int
	// unknown holds the errors for unknown filters and tests, unless an if excuses them.
	unknown []*value.Error
	finish  []func()
	open    []token
}

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Parse reads a template. The error's Cause is its source.Pos.
func Parse(file *source.File, syntax Syntax, lib *Library) (*Template, *value.Error) {
	if strings.Contains(file.Text, "\r") {
		file = &source.File{Name: file.Name, Origin: file.Origin, Text: newlines.Replace(file.Text)}
	}
	t := &Template{File: file}
	s := scanners.Get().(*scanner)
	defer scanners.Put(s)
	err := value.Catch(func() {
		p := parser{lib: lib, syntax: syntax, template: t, tokens: s.lex(file, syntax), special: map[string]int{}}
		t.root = p.push(newScope(nil, true))
		t.body, _ = p.statements()
		if len(p.unknown) > 0 {
			panic(p.unknown[0])
		}
		p.resolve()
	})
	if err != nil {
		return nil, err
	}
	t.static, t.comparands, t.literals = staticOutput(t), sync.OnceValue(t.findComparands), sync.OnceValue(t.findLiterals)
	return t, nil
}

func staticOutput(t *Template) *source.Text {
	var text strings.Builder
	var segments []source.Segment
	for _, s := range t.body {
		piece, ok := s.(*textStmt)
		if !ok {
			return nil
		}
		segments = append(segments, source.Segment{File: t.File, Offset: piece.at, Start: int32(text.Len()), Literal: true})
		if len(t.body) == 1 {
			return &source.Text{Text: piece.text, Segments: segments}
		}
		text.WriteString(piece.text)
	}
	return &source.Text{Text: text.String(), Segments: segments}
}

func (p *parser) resolve() {
	for _, s := range p.scopes {
		s.link()
	}
	numbers := map[string]int{}
	for _, n := range p.names {
		if n.local, _ = n.scope.find(n.name); n.local != nil && !n.local.fallback {
			continue
		}
		number, ok := numbers[n.name]
		if !ok {
			number = len(p.template.free)
			numbers[n.name], p.template.free = number, append(p.template.free, n.name)
		}
		n.free = number
	}
	for _, finish := range p.finish {
		finish()
	}
}

func (p *parser) push(s *scope) *scope {
	p.scope, p.scopes = s, append(p.scopes, s)
	return s
}

func (p *parser) pos(at int32) source.Pos { return source.Pos{File: p.template.File, Offset: at} }

func (p *parser) peek() token { return p.tokens[p.next] }

func (p *parser) peekAfter() token { return p.tokens[min(p.next+1, len(p.tokens)-1)] }

func (p *parser) take() token {
	t := p.peek()
	if t.kind != endOfFile {
		p.next++
	}
	return t
}

// is reports whether the token is the given word or operator.
func (t token) is(text string) bool {
	return t.text == text && (t.kind == nameToken || t.kind == operatorToken)
}

func (t token) isAny(texts ...string) bool { return slices.ContainsFunc(texts, t.is) }

func (p *parser) accept(text string) bool {
	found := p.peek().is(text)
	if found {
		p.next++
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		panic(p.unexpected("'" + text + "'"))
	}
}

func (p *parser) expectName() token {
	if p.peek().kind != nameToken {
		panic(p.unexpected("a name"))
	}
	return p.take()
}

func (p *parser) expectEnd() {
	if p.peek().kind != tagEnd {
		panic(p.unexpected("the end of the tag"))
	}
	p.next++
}

func (p *parser) unexpected(wanted string) *value.Error {
	t := p.peek()
	got := "'" + t.text + "'"
	switch t.kind {
	case tagEnd:
		got = "the end of the tag"
	case stringToken:
		got = "a string"
	}
	e := syntaxError(p.pos(t.at), "expected %s, found %s", wanted, got)
	if t.is("{") && p.peekAfter().is("{") {
		e.Hint = "{{ }} cannot be used inside a tag; write the bare name, and join text with ~"
	}
	return e
}

// deeper bounds the height of the tree, and so the evaluator's stack.
func (p *parser) deeper() {
	if p.nesting++; p.nesting > 5*maxNesting {
		panic(syntaxError(p.pos(p.peek().at), "the template nests deeper than the limit of %d levels", 5*maxNesting))
	}
}

func (p *parser) restoreNesting(level int) { p.nesting = level }
