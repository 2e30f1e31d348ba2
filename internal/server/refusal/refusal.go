// Package refusal holds the errors that are the asker's to mend, and whose text may be shown to them.
package refusal

import (
	"errors"
	"fmt"
)

// Kind says why a request is refused.
type Kind int

// The kinds.
const (
	Invalid Kind = iota
	Unauthenticated
	Forbidden
	NotFound
	Conflict
	TooLarge
	NotReady
)

// Error is a refused request.
type Error struct {
	Kind    Kind
	Message string
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an error of this kind.
func (k Kind) Errorf(format string, args ...any) error {
	return &Error{k, fmt.Sprintf(format, args...)}
}

// Is reports whether an error is a refusal of a kind.
func Is(err error, kind Kind) bool {
	refused, ok := errors.AsType[*Error](err)
	return ok && refused.Kind == kind
}
