package jinja

import (
	"fmt"
	"math"

	"github.com/saltern/saltern/compiler/internal/value"
)

func intFilter(c value.Call) Value {
	input, result := value.Defined(c.Args[0]), c.Args[1]
	if text, ok := value.AsString(input); ok {
		base, _ := value.AsInt(c.Args[2])
		if n, ok := value.ParseInt(text, base); ok {
			return n
		}
		if input, ok = value.ParseFloat(text); !ok {
			return result
		}
	}
	value.Try(func() { result = value.ToInt(input) }, value.TypeError, value.ValueError)
	return result
}

func roundFilter(c value.Call) Value {
	method := c.Str(2)
	switch {
	case method == "common" && c.Args[1] == nil:
		return value.ToInt(value.Round(c.Args[0], 0))
	case method == "common":
		return value.Round(c.Args[0], c.Int(1))
	case method != "ceil" && method != "floor":
		panic(value.Errorf(value.ValueError, "round's method is common, ceil or floor"))
	}
	value.Real(c.Args[0])
	scale := value.Binary("**", 10, c.Args[1])
	scaled := value.Binary("*", c.Args[0], scale)
	if f, ok := scaled.(float64); ok && method == "ceil" {
		scaled = math.Ceil(f)
	} else if ok {
		scaled = math.Floor(f)
	}
	return value.Binary("/", value.ToInt(scaled), scale)
}

func fileSize(c value.Call) Value {
	size, base, units := value.ToFloat(c.Args[0]), 1000.0, []string{"kB", "MB", "GB", "TB", "PB", "EB", "ZB", "YB"}
	if c.Bool(1) {
		base, units = 1024, []string{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB", "ZiB", "YiB"}
	}
	if size == 1 {
		return "1 Byte"
	}
	if size < base {
		return value.Str(value.ToInt(size)) + " Bytes"
	}
	i, limit := 0, base*base
	for ; size >= limit && i < len(units)-1; i++ {
		limit *= base
	}
	return fmt.Sprintf("%s %s", value.Format(base*size/limit, ".1f"), units[i])
}

func init() {
	filters.Add("int(value, default=0, base=10)", intFilter)
	filters.Add("round(value, precision=0, method='common')", roundFilter)
	filters.Add("filesizeformat(value, binary=False)", fileSize)
	filters.Add("float(value, default=0.0)", func(c value.Call) Value {
		result := c.Args[1]
		value.Try(func() { result = value.ToFloat(c.Args[0]) }, value.TypeError, value.ValueError)
		return result
	})
	filters.Add("abs(value)", func(c value.Call) Value {
		if math.Signbit(value.Real(c.Args[0])) {
			return value.Unary("-", c.Args[0])
		}
		return value.Unary("+", c.Args[0])
	})
}
