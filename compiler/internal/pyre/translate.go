package pyre

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dlclark/regexp2"
)

// translator rewrites Python's syntax as .NET's, which regexp2 reads. Named
// groups lose their names, because .NET would number them after the others.
type translator struct {
	rest           string
	out            strings.Builder
	options        regexp2.RegexOptions
	names          map[string]int
	groups         int
	verbose, ascii bool
	invalid        bool
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func (t *translator) accept(prefix string) (ok bool) {
	t.rest, ok = strings.CutPrefix(t.rest, prefix)
	return ok
}

func (t *translator) until(end string) string {
	text, rest, found := strings.Cut(t.rest, end)
	t.rest, t.invalid = rest, t.invalid || !found
	return text
}

func (t *translator) take() string {
	_, size := utf8.DecodeRuneInString(t.rest)
	taken := t.rest[:size]
	t.rest = t.rest[size:]
	return taken
}

func (t *translator) run() string {
	for t.rest != "" {
		switch {
		case t.accept(`\`):
			t.escape(false)
		case t.accept("["):
			t.class()
		case t.accept("("):
			t.group()
		case t.verbose && t.accept("#"):
			_, t.rest, _ = strings.Cut(t.rest, "\n")
		case t.verbose && strings.IndexByte(" \t\n\r\f\v", t.rest[0]) >= 0:
			t.take()
		case strings.HasPrefix(t.rest, "{,") && strings.HasPrefix(strings.TrimLeft(t.rest[2:], "0123456789"), "}"):
			t.out.WriteString(t.take() + "0")
		default:
			t.out.WriteString(t.take())
		}
	}
	return t.out.String()
}

var asciiClasses = map[string]string{"w": "a-zA-Z0-9_", "d": "0-9", "s": ` \t\n\r\f\v`}

func (t *translator) escape(inClass bool) {
	c := t.take()
	members, narrowed := asciiClasses[strings.ToLower(c)]
	switch {
	case c == "":
		t.invalid = true
	case t.ascii && narrowed && c >= "a" && inClass:
		t.out.WriteString(members)
	case t.ascii && narrowed && c >= "a":
		t.out.WriteString("[" + members + "]")
	case t.ascii && narrowed && !inClass:
		t.out.WriteString("[^" + members + "]")
	case c == "Z":
		t.out.WriteString(`\z`)
	case c == "U" && len(t.rest) >= 8:
		code, err := strconv.ParseInt(t.rest[:8], 16, 32)
		t.rest, t.invalid = t.rest[8:], t.invalid || err != nil
		t.out.WriteString(regexp2.Escape(string(rune(code))))
	case isLetter(c[0]):
		t.invalid = t.invalid || !strings.Contains("AbBdDsSwWafnrtvxu", c)
		t.out.WriteString(`\` + c)
	case c[0] >= '0' && c[0] <= '9':
		t.out.WriteString(`\` + c)
	case c[0] < utf8.RuneSelf:
		fmt.Fprintf(&t.out, `\x%02x`, c[0])
	default:
		t.out.WriteString(c)
	}
}

func (t *translator) class() {
	t.out.WriteString("[")
	if t.accept("^") {
		t.out.WriteString("^")
	}
	if t.accept("]") {
		t.out.WriteString(`\]`)
	}
	for t.rest != "" && t.rest[0] != ']' {
		switch {
		case t.accept(`\`):
			t.escape(true)
		case t.accept("["):
			t.out.WriteString(`\[`)
		default:
			t.out.WriteString(t.take())
		}
	}
	t.out.WriteString(t.take())
}

func (t *translator) groupNumber(name string) string {
	if number, ok := t.names[name]; ok {
		return strconv.Itoa(number)
	}
	_, err := strconv.Atoi(name)
	t.invalid = t.invalid || err != nil
	return name
}

func (t *translator) group() {
	switch {
	case t.accept("?P<"):
		t.groups++
		t.names[t.until(">")] = t.groups
		t.out.WriteString("(")
	case t.accept("?P="):
		t.out.WriteString(`(?:\` + t.groupNumber(t.until(")")) + ")")
	case t.accept("?("):
		t.out.WriteString("(?(" + t.groupNumber(t.until(")")) + ")")
	case t.accept("?#"):
		t.until(")")
	case t.accept("?"):
		t.extension()
	default:
		t.groups++
		t.out.WriteString("(")
	}
}

func (t *translator) extension() {
	after := strings.TrimLeft(t.rest, "aiLmsux")
	flags := t.rest[:len(t.rest)-len(after)]
	if flags == "" || !strings.HasPrefix(after, ")") {
		lookbehind := strings.HasPrefix(after, "<=") || strings.HasPrefix(after, "<!")
		t.invalid = t.invalid || after == "" || (strings.IndexByte(":=!-", after[0]) < 0 && !lookbehind)
		t.out.WriteString("(?")
		return
	}
	// Python applies these to the whole pattern, wherever they stand.
	t.rest = after[1:]
	for flag, option := range map[string]regexp2.RegexOptions{"i": regexp2.IgnoreCase, "m": regexp2.Multiline, "s": regexp2.Singleline} {
		if strings.Contains(flags, flag) {
			t.options |= option
		}
	}
	t.verbose = t.verbose || strings.Contains(flags, "x")
	t.ascii = t.ascii || strings.Contains(flags, "a")
}
