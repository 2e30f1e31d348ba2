package value

import (
	"math"
	"math/big"
	"slices"
	"strings"
)

// Binary applies one of + - * / // % and **.
func Binary(op string, a, b Value) Value {
	if x, ok := AsInt(a); ok {
		if y, ok := AsInt(b); ok && x == int(int32(x)) && y == int(int32(y)) {
			switch {
			case op == "+":
				return x + y
			case op == "-":
				return x - y
			case op == "*":
				return x * y
			case op == "%" && x >= 0 && y > 0:
				return x % y
			}
		}
	}
	if IsNumber(a) && IsNumber(b) {
		x, leftWhole := asBig(a)
		y, rightWhole := asBig(b)
		if leftWhole && rightWhole {
			return integerOp(op, x, y)
		}
		return floatOp(op, Real(a), Real(b))
	}
	if result, ok := sequenceOp(op, a, b); ok {
		return result
	}
	e := Errorf(TypeError, "cannot apply %s to %s and %s", op, TypeName(Defined(a)), TypeName(Defined(b)))
	_, leftText := AsString(a)
	if _, rightText := AsString(b); op == "+" && (leftText || rightText) {
		e.Hint = "join text with ~, which converts both sides"
	}
	panic(e)
}

func divisionByZero() *Error { return Errorf(RuntimeError, "division by zero") }

func integerOp(op string, x, y *big.Int) Value {
	z := new(big.Int)
	switch op {
	case "+":
		return FromBig(z.Add(x, y))
	case "-":
		return FromBig(z.Sub(x, y))
	case "*":
		return FromBig(z.Mul(x, y))
	case "**":
		if y.Sign() < 0 {
			return floatOp(op, Real(x), Real(y))
		}
		if x.BitLen() > 1 {
			checkBits(Product(x.BitLen()-1, int(min(Real(y), 1<<40))))
		}
		return FromBig(z.Exp(x, y, nil))
	}
	if y.Sign() == 0 {
		panic(divisionByZero())
	}
	if op == "/" {
		f, _ := new(big.Rat).SetFrac(x, y).Float64()
		if x.Sign() == 0 {
			return math.Copysign(0, float64(y.Sign()))
		}
		return f
	}
	quotient, rest := z.QuoRem(x, y, new(big.Int))
	if rest.Sign() != 0 && rest.Sign() != y.Sign() {
		quotient.Sub(quotient, big.NewInt(1))
		rest.Add(rest, y)
	}
	if op == "%" {
		return FromBig(rest)
	}
	return FromBig(quotient)
}

func floatOp(op string, x, y float64) Value {
	switch op {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "**":
		return power(x, y)
	}
	if y == 0 {
		panic(divisionByZero())
	}
	if op == "/" {
		return x / y
	}
	rest := math.Mod(x, y)
	quotient := math.Round((x - rest) / y)
	if rest != 0 && (rest < 0) != (y < 0) {
		rest += y
		quotient--
	}
	if op == "%" {
		return math.Copysign(rest, y)
	}
	return math.Copysign(quotient, x/y)
}

func power(x, y float64) float64 {
	if x == 0 && y < 0 {
		panic(divisionByZero())
	}
	result := math.Pow(x, y)
	finite := !math.IsInf(x+y, 0) && !math.IsNaN(x+y)
	if finite && (math.IsNaN(result) || math.IsInf(result, 0)) {
		panic(Errorf(RuntimeError, "%s ** %s is not a finite real number", Repr(x), Repr(y)))
	}
	// Go's Pow rounds at each step and C's only once, which shows in 10 ** -5.
	if finite && y == math.Trunc(y) && y != 0 && math.Abs(y) <= 400 && x != 0 {
		base, exponent := new(big.Rat).SetFloat64(x), big.NewInt(int64(math.Abs(y)))
		base.SetFrac(new(big.Int).Exp(base.Num(), exponent, nil), new(big.Int).Exp(base.Denom(), exponent, nil))
		if y < 0 {
			base.Inv(base)
		}
		result, _ = base.Float64()
	}
	return result
}

func sequenceOp(op string, a, b Value) (Value, bool) {
	switch op {
	case "+":
		return concat(a, b)
	case "*":
		if count, ok := AsInt(a); ok {
			return repeat(b, count)
		}
		if count, ok := AsInt(b); ok {
			return repeat(a, count)
		}
	case "%":
		switch a := a.(type) {
		case string:
			return Percent(a, b, false), true
		case Markup:
			return Markup(Percent(string(a), b, true)), true
		}
	case "-":
		_, leftView := a.(*View)
		_, rightView := b.(*View)
		if (isSetLike(a) && (isSetLike(b) || leftView)) || (rightView && isSetLike(b)) {
			removed := NewSet(Items(b))
			return NewSet(slices.DeleteFunc(slices.Clone(Items(a)), removed.Members.Has)), true
		}
	}
	return nil, false
}

func concat(a, b Value) (Value, bool) {
	switch x := a.(type) {
	case string, Markup:
		left, _ := AsString(x)
		right, ok := AsString(b)
		if !ok {
			return nil, false
		}
		CheckText(len(left) + len(right))
		_, leftSafe := a.(Markup)
		if _, rightSafe := b.(Markup); leftSafe || rightSafe {
			return Escape(a) + Escape(b), true
		}
		return left + right, true
	case Bytes:
		y, ok := b.(Bytes)
		CheckText(len(x) + len(y))
		return x + y, ok
	case *List:
		if y, ok := b.(*List); ok && x.Tuple == y.Tuple {
			CheckLength(len(x.Items) + len(y.Items))
			return &List{Items: slices.Concat(x.Items, y.Items), Tuple: x.Tuple}, true
		}
	}
	return nil, false
}

// Repeat is text * count.
func Repeat(text string, count int) string {
	CheckText(Product(len(text), count))
	return strings.Repeat(text, max(count, 0))
}

func repeat(v Value, count int) (Value, bool) {
	switch v := v.(type) {
	case string:
		return Repeat(v, count), true
	case Markup:
		return Markup(Repeat(string(v), count)), true
	case Bytes:
		return Bytes(Repeat(string(v), count)), true
	case *List:
		CheckLength(Product(len(v.Items), count))
		return &List{Items: slices.Repeat(v.Items, max(min(count, MaxItems), 0)), Tuple: v.Tuple}, true
	}
	return nil, false
}

// Unary applies + or -.
func Unary(op string, v Value) Value {
	if f, ok := v.(float64); ok {
		if op == "-" {
			return -f
		}
		return f
	}
	if !IsNumber(v) {
		panic(Errorf(TypeError, "cannot apply %s to %s", op, TypeName(Defined(v))))
	}
	return Binary(op, 0, v)
}

var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&#34;", "'", "&#39;")

// Escape is markupsafe's escape().
func Escape(v Value) Markup {
	if safe, ok := v.(Markup); ok {
		return safe
	}
	escaped := escaper.Replace(Str(v))
	CheckText(len(escaped))
	return Markup(escaped)
}
