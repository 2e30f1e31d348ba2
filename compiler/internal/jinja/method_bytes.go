package jinja

import (
	"encoding/hex"
	"math"
	"math/bits"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/saltern/saltern/compiler/internal/value"
)

var codecSpelling = strings.NewReplacer("-", "", "_", "")

// codecLimits holds the first character that each codec cannot write.
var codecLimits = map[string]rune{"ascii": 0x80, "usascii": 0x80, "latin1": 0x100, "iso88591": 0x100}

func codecOf(encoding string) string {
	codec := codecSpelling.Replace(strings.ToLower(encoding))
	if codec != "utf8" && codec != "utf16le" && codecLimits[codec] == 0 {
		panic(value.Errorf(value.ValueError, "the encoding %s is not supported", value.Repr(encoding)))
	}
	return codec
}

func onBadCharacter(errors, encoding, replacement string) string {
	switch errors {
	case "ignore":
		return ""
	case "replace":
		return replacement
	}
	panic(value.Errorf(value.ValueError, "the text is not valid in %s", encoding))
}

// Encode is Python's str.encode.
func Encode(text, encoding, errors string) value.Bytes {
	codec := codecOf(encoding)
	if codec == "utf8" {
		return value.Bytes(text)
	}
	var out []byte
	for _, r := range text {
		switch {
		case codec == "utf16le":
			for _, unit := range utf16.AppendRune(nil, r) {
				out = append(out, byte(unit), byte(unit>>8))
			}
		case r < codecLimits[codec]:
			out = append(out, byte(r))
		default:
			out = append(out, onBadCharacter(errors, encoding, "?")...)
		}
	}
	return value.Bytes(out)
}

func decode(c value.Call) Value {
	raw, codec := string(c.Args[0].(value.Bytes)), codecOf(c.Text(1))
	var out strings.Builder
	for raw != "" {
		r, size := rune(raw[0]), 1
		valid := r < codecLimits[codec]
		if codec == "utf8" {
			r, size = utf8.DecodeRuneInString(raw)
			valid = r != utf8.RuneError || size > 1
		}
		if raw = raw[size:]; valid {
			out.WriteRune(r)
		} else {
			out.WriteString(onBadCharacter(c.Text(2), c.Text(1), "\ufffd"))
		}
	}
	return out.String()
}

func init() {
	addMethod("bytes", "decode(self, encoding='utf-8', errors='strict')", decode)
	addMethod("bytes", "hex(self)", func(c value.Call) Value { return hex.EncodeToString([]byte(c.Args[0].(value.Bytes))) })
	addMethod("int", "bit_length(self)", func(c value.Call) Value { return bits.Len(uint(max(c.Int(0), -c.Int(0)))) })
	addMethod("int", "bit_count(self)", func(c value.Call) Value { return bits.OnesCount(uint(max(c.Int(0), -c.Int(0)))) })
	addMethod("float", "is_integer(self)", func(c value.Call) Value { return math.Mod(value.Real(c.Args[0]), 1) == 0 })
}
