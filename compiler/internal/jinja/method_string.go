package jinja

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/saltern/saltern/compiler/internal/value"
)

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// Lower is Python's str.lower.
func Lower(text string) string {
	if isASCII(text) {
		return strings.ToLower(text)
	}
	return cases.Lower(language.Und).String(text)
}

func upper(text string) string {
	if isASCII(text) {
		return strings.ToUpper(text)
	}
	return cases.Upper(language.Und).String(text)
}

// Capitalize is Python's str.capitalize.
func Capitalize(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	if size > 1 {
		return cases.Title(language.Und).String(text[:size]) + Lower(text[size:])
	}
	return upper(text[:size]) + Lower(text[size:])
}

func isCased(r rune) bool { return unicode.IsLower(r) || unicode.IsUpper(r) || unicode.IsTitle(r) }

func isLower(text string) bool {
	return strings.ContainsFunc(text, unicode.IsLower) && !strings.ContainsFunc(text, unicode.IsUpper)
}

func isUpper(text string) bool {
	return strings.ContainsFunc(text, unicode.IsUpper) && !strings.ContainsFunc(text, unicode.IsLower)
}

// mapWords rewrites each longest run of characters for which inWord holds.
func mapWords(text string, inWord func(rune) bool, rewrite func(string) string) string {
	var out strings.Builder
	for text != "" {
		word := strings.TrimLeftFunc(text, func(r rune) bool { return !inWord(r) })
		rest := strings.TrimLeftFunc(word, inWord)
		out.WriteString(text[:len(text)-len(word)])
		out.WriteString(rewrite(word[:len(word)-len(rest)]))
		text = rest
	}
	return out.String()
}

func title(text string) string { return mapWords(text, isCased, Capitalize) }

func swapCase(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsUpper(r) {
			out.WriteString(Lower(string(r)))
		} else {
			out.WriteString(upper(string(r)))
		}
	}
	return out.String()
}

func consistsOf(class func(rune) bool) func(string) bool {
	return func(text string) bool { return text != "" && strings.TrimLeftFunc(text, class) == "" }
}

func isAlnum(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

func strip(text string, chars Value, left, right bool) string {
	class := value.IsSpace
	if chars != nil {
		set := value.Text(chars)
		class = func(r rune) bool { return strings.ContainsRune(set, r) }
	}
	if left {
		text = strings.TrimLeftFunc(text, class)
	}
	if right {
		text = strings.TrimRightFunc(text, class)
	}
	return text
}

// Center is Python's str.center.
func Center(text string, width int, fill string) string {
	room := max(width-utf8.RuneCountInString(text), 0)
	left := room/2 + room&width&1
	return value.Repeat(fill, left) + text + value.Repeat(fill, room-left)
}

func fillOf(c value.Call) string {
	if utf8.RuneCountInString(c.Text(2)) != 1 {
		panic(value.Errorf(value.TypeError, "the fill must be one character"))
	}
	return c.Text(2)
}

func separatorOf(v Value) string {
	if value.Text(v) == "" {
		panic(value.Errorf(value.ValueError, "the separator is empty"))
	}
	return value.Text(v)
}

func split(text string, separator Value, limit int) []string {
	if limit < 0 || limit > value.MaxItems {
		limit = value.MaxItems
	}
	var parts []string
	if separator != nil {
		parts = strings.SplitN(text, separatorOf(separator), min(limit, strings.Count(text, value.Text(separator)))+1)
	}
	for separator == nil {
		if text = strings.TrimLeftFunc(text, value.IsSpace); text == "" {
			break
		}
		end := strings.IndexFunc(text, value.IsSpace)
		if end < 0 || len(parts) == limit {
			end = len(text)
		}
		parts, text = append(parts, text[:end]), text[end:]
	}
	value.CheckLength(len(parts))
	return parts
}

func reversed(text string) string { return value.Slice(text, nil, nil, -1).(string) }

func rsplit(text string, separator Value, limit int) []string {
	if separator != nil {
		separator = reversed(value.Text(separator))
	}
	parts := split(reversed(text), separator, limit)
	slices.Reverse(parts)
	for i, part := range parts {
		parts[i] = reversed(part)
	}
	return parts
}

// window applies the start and end arguments. ok is false if they leave no place at all.
func window(c value.Call) (text string, offset int, ok bool) {
	text = c.Text(0)
	if c.Args[2] == nil && c.Args[3] == nil {
		return text, 0, true
	}
	length := utf8.RuneCountInString(text)
	span := value.Span(length, c.Args[2], c.Args[3], nil)
	ok = span.Start <= span.Stop && (c.Args[2] == nil || c.Int(2) <= length)
	return value.Slice(text, span.Start, span.Stop, nil).(string), span.Start, ok
}

func finder(index func(string, string) int, mustFind bool) func(value.Call) Value {
	return func(c value.Call) Value {
		text, offset, ok := window(c)
		if i := index(text, c.Text(1)); ok && i >= 0 {
			return offset + utf8.RuneCountInString(text[:i])
		}
		if mustFind {
			panic(value.Errorf(value.ValueError, "the text does not contain %s", value.Repr(c.Args[1])))
		}
		return -1
	}
}

func affixTest(has func(string, string) bool) func(value.Call) Value {
	return func(c value.Call) Value {
		text, _, ok := window(c)
		if tuple, isList := c.Args[1].(*value.List); isList && tuple.Tuple {
			return slices.ContainsFunc(tuple.Items, func(affix Value) bool { return has(text, value.Text(affix)) }) && ok
		}
		return has(text, c.Text(1)) && ok
	}
}

func expandTabs(text string, size int) string {
	var out strings.Builder
	column := 0
	for _, r := range text {
		piece := string(r)
		if r == '\t' {
			if piece = ""; size > 0 {
				piece = value.Repeat(" ", size-column%size)
			}
		}
		if column += utf8.RuneCountInString(piece); r == '\n' || r == '\r' {
			column = 0
		}
		out.WriteString(piece)
		value.CheckText(out.Len())
	}
	return out.String()
}

func init() {
	for name, convert := range map[string]func(string) string{
		"lower": Lower, "upper": upper, "capitalize": Capitalize, "title": title, "swapcase": swapCase,
		"casefold": func(text string) string { return cases.Fold().String(text) },
	} {
		stringMethods.Add(name+"(self)", func(c value.Call) Value { return convert(c.Text(0)) })
	}
	for name, test := range map[string]func(string) bool{
		"islower": isLower, "isupper": isUpper, "isascii": isASCII, "isalnum": consistsOf(isAlnum),
		"isalpha": consistsOf(unicode.IsLetter), "isdecimal": consistsOf(unicode.IsDigit),
		"isdigit":      consistsOf(func(r rune) bool { return unicode.IsDigit(r) || strings.ContainsRune("¹²³⁰⁴⁵⁶⁷⁸⁹", r) }),
		"isnumeric":    consistsOf(unicode.IsNumber),
		"isspace":      consistsOf(value.IsSpace),
		"isprintable":  func(text string) bool { return consistsOf(unicode.IsPrint)(text + " ") },
		"istitle":      func(text string) bool { return strings.ContainsFunc(text, isCased) && title(text) == text },
		"isidentifier": func(text string) bool { return consistsOf(isWordRune)(text) && !value.IsDigit(text[0]) },
	} {
		stringMethods.Add(name+"(self)", func(c value.Call) Value { return test(c.Text(0)) })
	}
	addSearchMethods(stringMethods.Add)
	addEditMethods(stringMethods.Add)
}

type adder func(signature string, run func(value.Call) Value, aliases ...string)

func addSearchMethods(add adder) {
	const params = "(self, sub, start=None, end=None)"
	add("find"+params, finder(strings.Index, false))
	add("rfind"+params, finder(strings.LastIndex, false))
	add("index"+params, finder(strings.Index, true))
	add("rindex"+params, finder(strings.LastIndex, true))
	add("startswith"+params, affixTest(strings.HasPrefix))
	add("endswith"+params, affixTest(strings.HasSuffix))
	add("count"+params, func(c value.Call) Value {
		if text, _, ok := window(c); ok {
			return strings.Count(text, c.Text(1))
		}
		return 0
	})
	add("split(self, sep=None, maxsplit=-1)", func(c value.Call) Value { return value.Strings(split(c.Text(0), c.Args[1], c.Int(2))) })
	add("rsplit(self, sep=None, maxsplit=-1)", func(c value.Call) Value { return value.Strings(rsplit(c.Text(0), c.Args[1], c.Int(2))) })
	add("splitlines(self, keepends=False)", func(c value.Call) Value { return value.Strings(value.SplitLines(c.Text(0), c.Bool(1))) })
	add("partition(self, sep)", func(c value.Call) Value {
		if before, after, found := strings.Cut(c.Text(0), separatorOf(c.Args[1])); found {
			return value.NewTuple(before, c.Args[1], after)
		}
		return value.NewTuple(c.Args[0], "", "")
	})
	add("rpartition(self, sep)", func(c value.Call) Value {
		text, separator := c.Text(0), separatorOf(c.Args[1])
		if i := strings.LastIndex(text, separator); i >= 0 {
			return value.NewTuple(text[:i], c.Args[1], text[i+len(separator):])
		}
		return value.NewTuple("", "", c.Args[0])
	})
}

func addEditMethods(add adder) {
	add("strip(self, chars=None)", func(c value.Call) Value { return strip(c.Text(0), c.Args[1], true, true) })
	add("lstrip(self, chars=None)", func(c value.Call) Value { return strip(c.Text(0), c.Args[1], true, false) })
	add("rstrip(self, chars=None)", func(c value.Call) Value { return strip(c.Text(0), c.Args[1], false, true) })
	add("removeprefix(self, prefix)", func(c value.Call) Value { return strings.TrimPrefix(c.Text(0), c.Text(1)) })
	add("removesuffix(self, suffix)", func(c value.Call) Value { return strings.TrimSuffix(c.Text(0), c.Text(1)) })
	add("replace(self, old, new, count=-1)", func(c value.Call) Value { return value.Replace(c.Text(0), c.Text(1), c.Text(2), c.Int(3)) })
	add("expandtabs(self, tabsize=8)", func(c value.Call) Value { return expandTabs(c.Text(0), c.Int(1)) })
	add("center(self, width, fill=' ')", func(c value.Call) Value { return Center(c.Text(0), c.Int(1), fillOf(c)) })
	add("ljust(self, width, fill=' ')", func(c value.Call) Value { return c.Text(0) + value.Repeat(fillOf(c), c.Int(1)-value.Len(c.Args[0])) })
	add("rjust(self, width, fill=' ')", func(c value.Call) Value { return value.Repeat(fillOf(c), c.Int(1)-value.Len(c.Args[0])) + c.Text(0) })
	add("zfill(self, width)", func(c value.Call) Value {
		text, sign := c.Text(0), 0
		if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
			sign = 1
		}
		return text[:sign] + value.Repeat("0", c.Int(1)-value.Len(text)) + text[sign:]
	})
	add("join(self, iterable)", func(c value.Call) Value {
		items := value.Items(c.Args[1])
		parts := make([]string, len(items))
		for i, item := range items {
			parts[i] = value.Text(item)
		}
		return value.Join(parts, c.Text(0))
	})
	add("format(*args, **kwargs)", func(c value.Call) Value {
		return format(Of(c), c.Rest[0], c.Rest[1:], UpdateDict(value.NewDict(0), nil, c.Keywords))
	})
	add("format_map(self, mapping)", func(c value.Call) Value { return format(Of(c), c.Args[0], nil, c.Dict(1)) })
	add("encode(self, encoding='utf-8', errors='strict')", func(c value.Call) Value { return Encode(c.Text(0), c.Text(1), c.Text(2)) })
	add("maketrans(self, from, to=None, drop='')", makeTranslation)
	add("translate(self, table)", translate)
}

func makeTranslation(c value.Call) Value {
	table := value.NewDict(0)
	if c.Args[2] == nil {
		for _, e := range c.Dict(1).Entries() {
			if text, ok := e.Key.(string); ok {
				r, _ := utf8.DecodeRuneInString(text)
				e.Key = int(r)
			}
			table.Set(e.Key, e.Val)
		}
		return table
	}
	from, to := []rune(c.Text(1)), []rune(c.Text(2))
	if len(from) != len(to) {
		panic(value.Errorf(value.ValueError, "maketrans() needs two texts of one length"))
	}
	for i, r := range from {
		table.Set(int(r), int(to[i]))
	}
	for _, r := range c.Text(3) {
		table.Set(int(r), nil)
	}
	return table
}

func translate(c value.Call) Value {
	var parts []string
	for _, r := range c.Text(0) {
		to, ok := value.Item(c.Args[1], int(r))
		if code, isCode := to.(int); isCode {
			to = string(rune(code))
		} else if !ok {
			to = string(r)
		}
		if to != nil {
			parts = append(parts, value.Text(to))
		}
	}
	return value.Join(parts, "")
}
