package value

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// FromBig returns n as an int where it fits.
func FromBig(n *big.Int) Value {
	if n.IsInt64() {
		return int(n.Int64())
	}
	checkBits(n.BitLen())
	return n
}

func checkBits(bits int) {
	if bits > MaxIntBits {
		panic(Errorf(LimitError, "an integer grows past the limit of %d bits", MaxIntBits))
	}
}

func asBig(v Value) (*big.Int, bool) {
	if n, ok := AsInt(v); ok {
		return big.NewInt(int64(n)), true
	}
	n, ok := v.(*big.Int)
	return n, ok
}

func asFloat(v Value) (float64, bool) {
	switch v := v.(type) {
	case float64:
		return v, true
	case *big.Int:
		f, _ := new(big.Float).SetInt(v).Float64()
		return f, true
	}
	n, ok := AsInt(v)
	return float64(n), ok
}

// IsNumber reports whether v is a bool, int or float.
func IsNumber(v Value) bool {
	_, ok := asFloat(v)
	return ok
}

// IsInteger reports whether v is an int of any size, and not a bool.
func IsInteger(v Value) bool {
	switch v.(type) {
	case int, *big.Int:
		return true
	}
	return false
}

// Index returns v where Python wants an integer, such as a width or a position.
func Index(v Value) int {
	n, ok := AsInt(v)
	if !ok {
		panic(Errorf(TypeError, "expected an integer, got %s", TypeName(Defined(v))))
	}
	return n
}

// Text returns v where Python wants a string.
func Text(v Value) string {
	text, ok := AsString(v)
	if !ok {
		panic(Errorf(TypeError, "expected a string, got %s", TypeName(Defined(v))))
	}
	return text
}

// Real returns v where Python wants a number.
func Real(v Value) float64 {
	f, ok := asFloat(v)
	if !ok {
		panic(Errorf(TypeError, "expected a number, got %s", TypeName(Defined(v))))
	}
	return f
}

// ToInt is Python's int(v).
func ToInt(v Value) Value {
	if text, ok := AsString(v); ok {
		if n, ok := ParseInt(text, 10); ok {
			return n
		}
		panic(Errorf(ValueError, "%s is not an integer", Repr(text)))
	}
	if n, ok := asBig(v); ok {
		return FromBig(n)
	}
	f := Real(v)
	if math.IsNaN(f) || math.IsInf(f, 0) {
		panic(Errorf(ValueError, "%s is not an integer", Repr(f)))
	}
	n, _ := big.NewFloat(f).Int(nil)
	return FromBig(n)
}

// ToFloat is Python's float(v).
func ToFloat(v Value) float64 {
	text, ok := AsString(v)
	if !ok {
		return Real(v)
	}
	f, ok := ParseFloat(text)
	if !ok {
		panic(Errorf(ValueError, "%s is not a number", Repr(text)))
	}
	return f
}

// ParseInt is Python's int(text, base).
func ParseInt(text string, base int) (Value, bool) {
	text = strings.TrimFunc(text, IsSpace)
	sign := ""
	if text != "" && (text[0] == '-' || text[0] == '+') {
		sign, text = text[:1], text[1:]
	}
	if len(text) > 2 && text[0] == '0' {
		if i := strings.IndexByte("box", text[1]|0x20); i >= 0 {
			if prefixed := [...]int{2, 8, 16}[i]; base == 0 || base == prefixed {
				base, text = prefixed, strings.TrimPrefix(text[2:], "_")
			}
		}
	}
	if base == 0 {
		if strings.HasPrefix(text, "0") && strings.Trim(text, "0_") != "" {
			return nil, false
		}
		base = 10
	}
	if base < 2 || base > 36 || text == "" || strings.ContainsAny(text[:1], "_+-") ||
		strings.HasSuffix(text, "_") || strings.Contains(text, "__") || len(text) > 4300 {
		return nil, false
	}
	text = sign + strings.ReplaceAll(text, "_", "")
	n, err := strconv.Atoi(text)
	if base == 10 && !errors.Is(err, strconv.ErrRange) {
		return n, err == nil
	}
	large, ok := new(big.Int).SetString(text, base)
	if !ok {
		return nil, false
	}
	return FromBig(large), true
}

// ParseFloat is Python's float(text).
func ParseFloat(text string) (float64, bool) {
	text = strings.TrimFunc(text, IsSpace)
	for i := range len(text) {
		if text[i] == '_' && (i == 0 || i == len(text)-1 || !IsDigit(text[i-1]) || !IsDigit(text[i+1])) {
			return 0, false
		}
	}
	f, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	return f, (err == nil || errors.Is(err, strconv.ErrRange)) && !strings.ContainsAny(text, "xX")
}

// IsDigit reports whether c is an ASCII digit.
func IsDigit(c byte) bool { return '0' <= c && c <= '9' }

// FormatFloat is Python's repr(f).
func FormatFloat(f float64) string {
	switch {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case f != 0 && (math.Abs(f) < 1e-4 || math.Abs(f) >= 1e16):
		return strconv.FormatFloat(f, 'e', -1, 64)
	}
	text := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

// Round is Python's round(v, digits): to the nearest, ties to even.
func Round(v Value, digits int) Value {
	digits = max(-400, min(digits, 400))
	n, whole := asBig(v)
	exact := new(big.Rat)
	if whole {
		exact.SetInt(n)
	} else if exact.SetFloat64(Real(v)) == nil {
		return v
	}
	scale := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(digits, -digits))), nil))
	if digits < 0 {
		scale.Inv(scale)
	}
	exact.Mul(exact, scale)
	floor, rest := new(big.Int).DivMod(exact.Num(), exact.Denom(), new(big.Int))
	if half := rest.Lsh(rest, 1).Cmp(exact.Denom()); half > 0 || (half == 0 && floor.Bit(0) == 1) {
		floor.Add(floor, big.NewInt(1))
	}
	exact.SetInt(floor).Quo(exact, scale)
	if whole {
		return FromBig(exact.Num())
	}
	f, _ := exact.Float64()
	return math.Copysign(f, Real(v))
}
