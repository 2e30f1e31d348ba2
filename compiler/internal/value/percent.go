package value

import (
	"strings"
	"unicode/utf8"
)

// Percent is Python's format % args. With escape, arguments are HTML-escaped, as for Markup.
func Percent(format string, args Value, escape bool) string {
	p := percent{format: format, args: []Value{args}, escape: escape}
	if tuple, ok := args.(*List); ok && tuple.Tuple {
		p.args = tuple.Items
	} else {
		switch args.(type) {
		case *Dict, *List, *Undefined, *Range:
			p.mapping = args
		}
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(p.format, "%")
		out.WriteString(before)
		if p.format = after; !found {
			break
		}
		out.WriteString(p.field())
		CheckText(out.Len())
	}
	if len(p.args) > 0 && p.mapping == nil {
		panic(Errorf(TypeError, "the format string has fewer fields than arguments"))
	}
	return out.String()
}

type percent struct {
	format  string
	args    []Value
	mapping Value
	escape  bool
}

func (p *percent) accept(options string) byte {
	if p.format == "" || strings.IndexByte(options, p.format[0]) < 0 {
		return 0
	}
	c := p.format[0]
	p.format = p.format[1:]
	return c
}

func (p *percent) next() Value {
	if len(p.args) == 0 {
		panic(Errorf(TypeError, "the format string has more fields than arguments"))
	}
	arg := p.args[0]
	p.args = p.args[1:]
	return arg
}

func (p *percent) number() int {
	if p.accept("*") != 0 {
		return Index(p.next())
	}
	n, rest := leadingNumber(p.format)
	p.format = rest
	return max(n, 0)
}

func (p *percent) field() string {
	if p.accept("%") != 0 {
		return "%"
	}
	if p.accept("(") != 0 {
		key, rest, closed := strings.Cut(p.format, ")")
		if !closed || p.mapping == nil {
			panic(Errorf(TypeError, "a %%(name) field needs its closing bracket and a dictionary"))
		}
		p.format, p.args = rest, []Value{MustItem(p.mapping, key)}
	}
	spec := formatSpec{fill: " ", align: '>', precision: -1}
	zero := false
	for flag := p.accept("-+ #0"); flag != 0; flag = p.accept("-+ #0") {
		switch flag {
		case '-':
			spec.align = '<'
		case '#':
			spec.alternate = true
		case '0':
			zero = true
		default:
			spec.sign = max(spec.sign, flag)
		}
	}
	if spec.width = p.number(); spec.width < 0 {
		spec.width, spec.align = -spec.width, '<'
	}
	if p.accept(".") != 0 {
		spec.precision = max(p.number(), 0)
	}
	p.accept("hlL")
	if spec.verb = p.accept("srac diuoxXeEfFgG"); spec.verb == 0 || spec.verb == ' ' {
		panic(Errorf(ValueError, "the format string has an incomplete or unknown %% field").WithHint("write a literal % as %%"))
	}
	arg := p.next()
	if strings.IndexByte("srac", spec.verb) >= 0 {
		return spec.text(p.convert(spec.verb, arg))
	}
	if zero && spec.align == '>' {
		spec.fill, spec.align = "0", '='
	}
	switch spec.verb {
	case 'd', 'i', 'u':
		Real(arg)
		spec.verb, arg = 'd', ToInt(arg)
	case 'o', 'x', 'X':
	default:
		return spec.float(Real(arg))
	}
	return spec.integer(arg)
}

func (p *percent) convert(verb byte, arg Value) string {
	if verb == 'c' {
		if text, ok := AsString(arg); ok && utf8.RuneCountInString(text) == 1 {
			return text
		}
		return string(rune(Index(arg)))
	}
	if verb != 's' {
		arg = Convert(verb, arg)
	}
	if p.escape {
		return string(Escape(arg))
	}
	return Str(arg)
}

// Convert applies the conversion s, r or a.
func Convert(verb byte, v Value) string {
	switch verb {
	case 's':
		return Str(v)
	case 'r':
		return Repr(v)
	case 'a':
		return ASCII(v)
	}
	panic(Errorf(ValueError, "unknown conversion !%c", verb))
}
