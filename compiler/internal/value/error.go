package value

import "fmt"

// Limits on a single value. They keep one operation from exhausting the machine.
const (
	MaxText    = 64 << 20 // bytes in a string
	MaxItems   = 4 << 20  // items in a container, or visited by one operation
	MaxDepth   = 400      // containers within containers
	MaxIntBits = 1 << 16
)

// Kind is the class of a raised Error.
type Kind string

// The kinds that callers tell apart. Most are Python's own.
const (
	TypeError      Kind = "TypeError"
	ValueError     Kind = "ValueError"
	KeyError       Kind = "KeyError"
	IndexError     Kind = "IndexError"
	RuntimeError   Kind = "RuntimeError"
	UndefinedError Kind = "UndefinedError"
	LimitError     Kind = "LimitError"
)

// Error is a Python exception.
type Error struct {
	Kind    Kind
	Message string
	Hint    string
	// Cause carries what the raising package wants its catcher to know.
	Cause any
}

func (e *Error) Error() string { return e.Message }

// Timeout is the Cause of a LimitError that a faster machine might not have raised.
type Timeout struct{}

// IsTimeout reports whether the error came of running out of time.
func (e *Error) IsTimeout() bool {
	_, is := e.Cause.(Timeout)
	return is
}

// Errorf makes an Error to panic with.
func Errorf(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// WithHint adds advice to the error.
func (e *Error) WithHint(hint string) *Error {
	e.Hint = hint
	return e
}

// Catch runs f and returns the Error that it raised, if any.
func Catch(f func()) (raised *Error) {
	defer func() {
		if p := recover(); p != nil {
			var ok bool
			if raised, ok = p.(*Error); !ok {
				panic(p)
			}
		}
	}()
	f()
	return nil
}

// Try reports whether f ran without raising one of the kinds. Others pass through.
func Try(f func(), kinds ...Kind) bool {
	raised := Catch(f)
	if raised == nil {
		return true
	}
	for _, kind := range kinds {
		if raised.Kind == kind {
			return false
		}
	}
	panic(raised)
}

// CheckText refuses a string of n bytes if that is past the limit.
func CheckText(n int) {
	if n > MaxText || n < 0 {
		panic(Errorf(LimitError, "a text grows past the limit of %d MiB", MaxText>>20))
	}
}

// CheckLength refuses a container of n items if that is past the limit.
func CheckLength(n int) {
	if n > MaxItems || n < 0 {
		panic(Errorf(LimitError, "a value grows past the limit of %d items", MaxItems))
	}
}

// CheckDepth refuses to descend further, which also ends walks around a cycle.
func CheckDepth(depth int) {
	if depth > MaxDepth {
		panic(Errorf(LimitError, "a value contains itself or nests deeper than the limit of %d levels", MaxDepth))
	}
}

// Product multiplies two sizes without overflowing; a negative one counts as zero.
func Product(a, b int) int {
	if a <= 0 || b <= 0 {
		return 0
	}
	if a > (1<<40)/b {
		return 1 << 40
	}
	return a * b
}
