package value

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"
)

// formatSpec is a parsed format specification, such as ">+#010,.2f".
type formatSpec struct {
	fill               string
	align, sign, group byte
	verb               byte
	alternate          bool
	width, precision   int
}

// leadingNumber cuts the digits off the front of text. It gives -1 if there are none.
func leadingNumber(text string) (int, string) {
	n, i := -1, 0
	for ; i < len(text) && IsDigit(text[i]); i++ {
		n = max(n, 0)*10 + int(text[i]-'0')
		CheckText(n)
	}
	return n, text[i:]
}

func parseFormatSpec(text string, numeric bool) formatSpec {
	whole := text
	spec := formatSpec{precision: -1}
	accept := func(options string) byte {
		if text == "" || strings.IndexByte(options, text[0]) < 0 {
			return 0
		}
		c := text[0]
		text = text[1:]
		return c
	}
	if _, size := utf8.DecodeRuneInString(text); size < len(text) && strings.IndexByte("<>^=", text[size]) >= 0 {
		spec.fill, text = text[:size], text[size:]
	}
	spec.align, spec.sign, spec.alternate = accept("<>^="), accept("+- "), accept("#") != 0
	if spec.fill == "" && accept("0") != 0 {
		spec.fill = "0"
		if spec.align == 0 && numeric {
			spec.align = '='
		}
	}
	spec.width, text = leadingNumber(text)
	spec.group = accept(",_")
	dotted := accept(".") != 0
	if dotted {
		spec.precision, text = leadingNumber(text)
	}
	if spec.verb = accept("sbcdoxXneEfFgG%"); text != "" || (dotted && spec.precision < 0) {
		panic(Errorf(ValueError, "%s is not a format specification", Repr(whole)))
	}
	if spec.fill == "" {
		spec.fill = " "
	}
	if spec.align == 0 {
		spec.align = '<'
		if numeric {
			spec.align = '>'
		}
	}
	return spec
}

// Format is Python's format(v, specification).
func Format(v Value, specification string) string {
	if specification == "" {
		return Str(v)
	}
	if when, ok := v.(DateTime); ok {
		return Strftime(when.Time, specification)
	}
	spec := parseFormatSpec(specification, IsNumber(v))
	verb := string(rune(spec.verb))
	_, whole := asBig(v)
	text, isText := AsString(v)
	switch {
	case isText && strings.Contains("\x00s", verb) && spec.sign == 0 && spec.group == 0 && !spec.alternate && spec.align != '=':
		return spec.text(text)
	case whole && strings.Contains("\x00bcdoxXn", verb):
		if spec.precision < 0 && (spec.group != ',' || strings.Contains("\x00d", verb)) {
			return spec.integer(v)
		}
	case IsNumber(v) && strings.Contains("\x00eEfFgGn%", verb):
		return spec.float(Real(v))
	}
	panic(Errorf(ValueError, "cannot format a value of type %s as %s", TypeName(Defined(v)), Repr(specification)))
}

func (s formatSpec) text(text string) string {
	if s.precision >= 0 {
		text = Slice(text, nil, s.precision, nil).(string)
	}
	return s.pad("", text)
}

func (s formatSpec) pad(prefix, body string) string {
	room := s.width - len(prefix) - utf8.RuneCountInString(body)
	switch s.align {
	case '<':
		return prefix + body + Repeat(s.fill, room)
	case '^':
		return Repeat(s.fill, room/2) + prefix + body + Repeat(s.fill, room-room/2)
	case '=':
		return prefix + Repeat(s.fill, room) + body
	}
	return Repeat(s.fill, room) + prefix + body
}

// number lays out sign, base prefix, grouped digits and whatever follows them.
func (s formatSpec) number(negative bool, prefix, digits, tail string, groupSize int) string {
	if negative {
		prefix = "-" + prefix
	} else if s.sign == '+' || s.sign == ' ' {
		prefix = string(s.sign) + prefix
	}
	if s.group == 0 || digits == "" {
		return s.pad(prefix, digits+tail)
	}
	if s.fill == "0" && s.align == '=' {
		room := s.width - len(prefix) - len(tail)
		digits = Repeat("0", room-(room-1)/(groupSize+1)-len(digits)) + digits
	}
	var grouped strings.Builder
	for i := range len(digits) {
		if i > 0 && (len(digits)-i)%groupSize == 0 {
			grouped.WriteByte(s.group)
		}
		grouped.WriteByte(digits[i])
	}
	return s.pad(prefix, grouped.String()+tail)
}

func (s formatSpec) integer(v Value) string {
	n, ok := asBig(v)
	if !ok {
		panic(Errorf(TypeError, "%%%c needs an integer, got %s", s.verb, TypeName(Defined(v))))
	}
	base, groupSize, prefix := 10, 3, ""
	if i := strings.IndexByte("boxX", s.verb); i >= 0 {
		base, groupSize = [...]int{2, 8, 16, 16}[i], 4
		if s.alternate {
			prefix = "0" + string(s.verb)
		}
	}
	digits := new(big.Int).Abs(n).Text(base)
	switch s.verb {
	case 'X':
		digits = strings.ToUpper(digits)
	case 'c':
		digits = string(rune(Index(v)))
	}
	return s.number(n.Sign() < 0, prefix, Repeat("0", s.precision-len(digits))+digits, "", groupSize)
}

func (s formatSpec) float(f float64) string {
	CheckText(max(s.precision, 0))
	body := s.floatBody(math.Abs(f))
	if s.verb == 'E' || s.verb == 'F' || s.verb == 'G' {
		body = strings.ToUpper(body)
	}
	tail := strings.TrimLeft(body, "0123456789")
	digits := body[:len(body)-len(tail)]
	if s.alternate && digits != "" && !strings.Contains(tail, ".") {
		tail = "." + tail
	}
	return s.number(math.Signbit(f) && !math.IsNaN(f), "", digits, tail, 3)
}

func (s formatSpec) floatBody(f float64) string {
	precision := s.precision
	if precision < 0 {
		precision = 6
	}
	switch {
	case math.IsInf(f, 0) || math.IsNaN(f) || (s.verb == 0 && s.precision < 0):
		return FormatFloat(f)
	case s.verb == '%':
		return strconv.FormatFloat(f*100, 'f', precision, 64) + "%"
	case s.verb|0x20 == 'e' || s.verb|0x20 == 'f':
		return strconv.FormatFloat(f, s.verb|0x20, precision, 64)
	}
	precision = max(precision, 1)
	mantissa, power, _ := strings.Cut(strconv.FormatFloat(f, 'e', precision-1, 64), "e")
	exponent, _ := strconv.Atoi(power)
	power = "e" + power
	if exponent >= -4 && exponent < precision && (s.verb != 0 || exponent < precision-1) {
		mantissa, power = strconv.FormatFloat(f, 'f', precision-1-exponent, 64), ""
	}
	if !s.alternate && strings.Contains(mantissa, ".") {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	if s.verb == 0 && power == "" && !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	return mantissa + power
}
