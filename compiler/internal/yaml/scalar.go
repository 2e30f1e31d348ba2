package yaml

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/saltern/saltern/compiler/internal/value"
)

// kind is the type that YAML 1.1 gives a scalar.
type kind uint8

const (
	stringKind kind = iota
	nullKind
	boolKind
	intKind
	floatKind
	timeKind
	// reservedKind is "=" and "<<", which have a tag but no value.
	reservedKind
)

var taggedKinds = map[string]kind{
	"!!null": nullKind, "!!bool": boolKind, "!!int": intKind, "!!float": floatKind, "!!timestamp": timeKind,
}

var timestamp = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d{4})-(\d\d?)-(\d\d?)(?:(?:[Tt]|[ \t]+)(\d\d?):(\d\d):(\d\d)(?:\.(\d*))?(?:[ \t]*(?:Z|[-+]\d\d?(?::\d\d)?))?)?$`)
})

// resolve types a scalar that is written without quotes.
func resolve(text string) kind {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nullKind
	case "yes", "Yes", "YES", "no", "No", "NO", "true", "True", "TRUE", "false", "False", "FALSE",
		"on", "On", "ON", "off", "Off", "OFF":
		return boolKind
	case "=", "<<":
		return reservedKind
	case ".nan", ".NaN", ".NAN":
		return floatKind
	}
	if c := text[0]; c > '9' || c < '+' {
		return stringKind
	}
	if len(text) >= 10 && text[4] == '-' {
		if parts := timestamp().FindStringSubmatch(text); parts != nil && (len(text) == 10 || parts[4] != "") {
			return timeKind
		}
	}
	return resolveNumber(text)
}

func only(text, allowed string) bool { return strings.Trim(text, allowed) == "" }

func cutSign(text string) (rest string, negative bool) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

func resolveNumber(text string) kind {
	const digits = "0123456789_"
	unsigned, _ := cutSign(text)
	whole, fraction, dotted := strings.Cut(unsigned, ".")
	lead, sixties, sexagesimal := strings.Cut(whole, ":")
	switch {
	case unsigned == ".inf" || unsigned == ".Inf" || unsigned == ".INF":
		return floatKind
	case len(unsigned) > 2 && unsigned[:2] == "0b" && only(unsigned[2:], "01_"),
		len(unsigned) > 2 && unsigned[:2] == "0x" && only(unsigned[2:], digits+"abcdefABCDEF"):
		return intKind
	case whole == "" && (unsigned != text || fraction == "" || !value.IsDigit(fraction[0])),
		whole != "" && (!value.IsDigit(whole[0]) || !only(lead, digits)),
		sexagesimal && !areSixties(sixties):
		return stringKind
	case !dotted && (whole[0] != '0' || only(whole, "01234567_")):
		return intKind
	case !dotted:
		return stringKind
	}
	exponent := strings.TrimLeft(fraction, digits)
	if exponent == "" || (!sexagesimal && len(exponent) > 2 && exponent[0]|0x20 == 'e' &&
		only(exponent[1:2], "+-") && only(exponent[2:], digits[:10])) {
		return floatKind
	}
	return stringKind
}

func areSixties(text string) bool {
	for part := range strings.SplitSeq(text, ":") {
		if part == "" || len(part) > 2 || !only(part, "0123456789") || (len(part) == 2 && part[0] > '5') {
			return false
		}
	}
	return true
}

func construct(k kind, text string, dialect Dialect) (Value, bool) {
	switch k {
	case nullKind:
		return nil, true
	case boolKind:
		lower := strings.ToLower(text)
		return lower == "yes" || lower == "true" || lower == "on", resolve(lower) == boolKind
	case intKind:
		// Salt drops leading zeros, so that a mode such as 0644 is not octal.
		if dialect != Stock && len(text) > 1 && text[0] == '0' && text[1] != 'b' && text[1] != 'x' {
			if text = strings.TrimLeft(text, "0"); text == "" {
				return 0, true
			}
		}
		return constructInt(strings.ReplaceAll(text, "_", ""))
	case floatKind:
		return constructFloat(strings.ToLower(strings.ReplaceAll(text, "_", "")))
	case timeKind:
		if dialect == Stock {
			return constructTime(text)
		}
	}
	return text, k != reservedKind
}

func constructInt(text string) (Value, bool) {
	digits, negative := cutSign(text)
	total := Value(0)
	for part := range strings.SplitSeq(digits, ":") {
		base := 10
		if len(part) == len(digits) && len(part) > 1 && part[0] == '0' {
			if base = 8; part[1] == 'b' || part[1] == 'x' {
				base = 0
			}
		}
		n, ok := value.ParseInt(part, base)
		if !ok {
			return nil, false
		}
		if total == 0 {
			total = n
		} else {
			total = value.Binary("+", value.Binary("*", total, 60), n)
		}
	}
	if negative {
		return value.Unary("-", total), true
	}
	return total, true
}

func constructFloat(text string) (Value, bool) {
	digits, negative := cutSign(text)
	if digits == ".inf" || digits == ".nan" {
		digits = digits[1:]
	}
	total := 0.0
	for part := range strings.SplitSeq(digits, ":") {
		f, ok := value.ParseFloat(part)
		if !ok {
			return nil, false
		}
		total = total*60 + f
	}
	if negative {
		total = math.Copysign(total, -1)
	}
	return total, true
}

func constructTime(text string) (Value, bool) {
	parts := timestamp().FindStringSubmatch(text)
	if parts == nil {
		return nil, false
	}
	parts[7] = (parts[7] + "000000")[:6]
	var n [8]int
	for i := 1; i < len(n); i++ {
		n[i], _ = strconv.Atoi(parts[i])
	}
	t := time.Date(n[1], time.Month(n[2]), n[3], n[4], n[5], n[6], n[7]*1000, time.UTC)
	return value.DateTime{Time: t, DateOnly: parts[4] == ""}, t.Day() == n[3] && int(t.Month()) == n[2]
}

// IsPlainString reports whether YAML keeps text as a string when it stands without quotes.
func IsPlainString(text string) bool { return resolve(text) == stringKind }
