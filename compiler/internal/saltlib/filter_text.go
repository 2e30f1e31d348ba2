package saltlib

import (
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/pyre"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/glob"
)

// regexOf compiles the second argument, with the two flags that start at the argument flags.
func regexOf(c value.Call, flags int, anchored bool) *pyre.Regexp {
	return pyre.Compile(c.Text(1), pyre.Flags{IgnoreCase: c.Bool(flags), Multiline: c.Bool(flags + 1)}, anchored)
}

func addRegexFilters(add adder) {
	for name, anchored := range map[string]bool{"regex_search": false, "regex_match": true} {
		add(name+"(txt, rgx, ignorecase=False, multiline=False)", func(c value.Call) Value {
			re := regexOf(c, 2, anchored)
			switch groups := re.Groups(c.Text(0)); {
			case groups == nil:
				return nil
			case len(groups.Items) == 0 && since(c, settings.Salt3007):
				return value.NewTuple(re.Find(c.Text(0)))
			default:
				return groups
			}
		})
	}
	add("regex_replace(txt, rgx, val, ignorecase=False, multiline=False)", func(c value.Call) Value {
		return regexOf(c, 3, false).Replace(c.Text(0), c.Text(2))
	})
	add("regex_escape(value)", func(c value.Call) Value { return pyre.Escape(c.Text(0)) })
}

func toBool(c value.Call) Value {
	v := c.Args[0]
	if text, ok := value.AsString(v); ok {
		return slices.Contains([]string{"yes", "1", "true"}, strings.ToLower(text))
	}
	if _, isBool := v.(bool); isBool || value.IsInteger(v) {
		return value.Compare(">", v, 0)
	}
	return !value.Hashable(v) && value.Len(v) > 0
}

func toNumber(v Value) Value {
	text, ok := value.AsString(v)
	if !ok {
		return value.ToInt(v)
	}
	if n, ok := value.ParseInt(text, 10); ok {
		return n
	}
	if f, ok := value.ParseFloat(text); ok {
		return f
	}
	return v
}

func shellQuote(c value.Call) Value {
	if !c.Bool(0) {
		return "''"
	}
	unsafe := func(r rune) bool {
		return r > unicode.MaxASCII || (!unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_@%+=:,./-", r))
	}
	if !strings.ContainsFunc(c.Text(0), unsafe) {
		return c.Args[0]
	}
	// Python builds this with + and replace, which escape the quotes if the text is Markup.
	replace, _ := jinja.Getattr(c.Args[0], "replace")
	inner := jinja.Of(c).Call(replace, []Value{"'", `'"'"'`}, nil)
	return value.Binary("+", value.Binary("+", "'", inner), "'")
}

func humanToBytes(c value.Call) Value {
	text := strings.TrimSpace(c.Str(0))
	unit := strings.TrimLeft(text, "0123456789.")
	amount := toNumber(text[:len(text)-len(unit)])
	if unit = strings.ToLower(strings.TrimSpace(unit)); unit == "" {
		unit = strings.ToLower(c.Text(1))
	}
	if !value.IsNumber(amount) || unit == "" {
		return 0
	}
	power, base := strings.IndexByte("bkmgtpezy", unit[0]), 1024
	switch suffix := unit[1:]; {
	case power < 0 || (suffix != "" && (power == 0 || (suffix != "b" && suffix != "ib"))):
		return 0
	case suffix == "b" && c.Bool(2):
		base = 1000
	}
	return value.ToInt(value.Binary("*", amount, value.Binary("**", base, power)))
}

func snakeCase(c value.Call) Value {
	runes := []rune(c.Text(0))
	value.MustItem(c.Args[0], 0)
	var out strings.Builder
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && (unicode.IsLower(runes[i-1]) || (i+1 < len(runes) && unicode.IsLower(runes[i+1]))) {
			out.WriteByte('_')
		}
		out.WriteString(jinja.Lower(string(r)))
	}
	return out.String()
}

// ExpressionMatches reports whether text fits an expression as a glob, or wholly as a regular expression.
func ExpressionMatches(text, expression string) (matched bool) {
	if glob.Match(expression, text) {
		return true
	}
	value.Try(func() { matched = pyre.Match(`\A`+expression+`\Z`, text) }, value.ValueError)
	return matched
}

func checkLists(c value.Call) Value {
	listed := func(list Value) bool {
		if _, one := value.AsString(list); one {
			list = value.NewTuple(list)
		}
		text, isText := value.AsString(c.Args[0])
		return slices.ContainsFunc(value.Items(list), func(item Value) bool {
			expression, ok := value.AsString(item)
			return ok && isText && ExpressionMatches(text, expression)
		})
	}
	return (!c.Bool(2) || !listed(c.Args[2])) && (!c.Bool(1) || listed(c.Args[1]))
}

// strftime reads a Unix time in UTC. The present time is the node's to give.
func strftime(c value.Call) Value {
	if c.Args[0] == nil {
		return askFilter(c, "strftime", c.Args)
	}
	if when, ok := c.Args[0].(value.DateTime); ok && !when.DateOnly {
		return value.Strftime(when.Time, c.Text(1))
	}
	if text, ok := value.AsString(c.Args[0]); ok && !value.IsNumber(toNumber(text)) {
		// Salt reads a date in words only where the timelib package is installed.
		return askFilter(c, "strftime", c.Args)
	}
	seconds := value.ToFloat(c.Args[0])
	if !(seconds > -6e10 && seconds < 25e10) {
		panic(value.Errorf(value.ValueError, "%s is not a Unix time", c.Str(0)))
	}
	return value.Strftime(time.UnixMicro(int64(math.RoundToEven(seconds*1e6))).UTC(), c.Text(1))
}

func mysqlToDict(c value.Call) Value {
	rows := value.NewDict(0)
	var headers []string
	for _, item := range value.Items(c.Args[0]) {
		if !value.Truth(item) || strings.HasPrefix(value.Text(item), "+") {
			continue
		}
		cells := strings.Split(value.Text(item), "|")
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		if len(headers) < 2 {
			headers = cells
			continue
		}
		row := value.NewDict(0)
		for i := 1; i < len(headers)-1; i++ {
			row.Set(headers[i], toNumber(value.MustItem(value.Strings(cells), i)))
		}
		rows.Set(value.MustItem(row, c.Args[1]), row)
	}
	return rows
}

func addTextFilters(add adder) {
	add("skip(data)", func(value.Call) Value { return "" })
	add("to_bool(val)", toBool)
	add("to_num(text)", func(c value.Call) Value { return toNumber(c.Args[0]) }, "str_to_num")
	add("to_bytes(s, encoding=None, errors='strict')", func(c value.Call) Value {
		if text, ok := value.AsString(c.Args[0]); ok && c.Args[1] != nil {
			return jinja.Encode(text, c.Text(1), c.Text(2))
		}
		return value.Bytes(rawBytes(c.Args[0]))
	})
	add("quote(txt)", shellQuote)
	add("is_hex(value)", func(c value.Call) Value {
		text, _ := value.AsString(c.Args[0])
		_, ok := value.ParseInt(text, 16)
		return ok
	})
	add("contains_whitespace(text)", func(c value.Call) Value {
		return slices.ContainsFunc(value.Items(c.Args[0]), func(item Value) bool {
			return item != "" && strings.TrimFunc(value.Text(item), value.IsSpace) == ""
		})
	})
	add("human_to_bytes(size, default_unit='B', handle_metric=False)", humanToBytes)
	add("to_snake_case(camel_input)", snakeCase)
	add("to_camelcase(snake_input, uppercamel=False)", func(c value.Call) Value {
		words := strings.Split(c.Text(0), "_")
		for i := range words {
			if i > 0 || c.Bool(1) {
				words[i] = jinja.Capitalize(words[i])
			}
		}
		return strings.Join(words, "")
	})
	add("check_whitelist_blacklist(value, whitelist=None, blacklist=None)", checkLists)
	add("strftime(date=None, format='%Y-%m-%d')", strftime, "date_format")
	add("path_join(first, *parts, use_posixpath=False)", func(c value.Call) Value { return pathJoin(slices.Concat(c.Args[:1], c.Rest)) })
	add("mysql_to_dict(data, key)", mysqlToDict)
}
