package finding

import (
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/source"
)

// Departed is a module that has left Salt's core.
type Departed struct {
	// Module describes it, as in "state module mysql_user".
	Module string
	// Extension is the package that has taken it over, or "" if none is known.
	Extension string
}

const hasLeft = " has left Salt's core"

// NewDeparted reports the use of such a module.
func NewDeparted(at source.Pos, d Departed) *Finding {
	f := New(diag.UnknownModule, at, "the %s%s", d.Module, hasLeft)
	if f.Departed, f.Hint = &d, "install its extension with `salt-pip install "+d.Extension+"`; then ignore this code on this line, or set its severity to off"; d.Extension == "" {
		f.Hint = "no extension is known for it; copy the module from the old release into the tree, or do without it"
	}
	return f
}

// IsDeparted reports whether a diagnostic was made by NewDeparted.
func IsDeparted(d diag.Diagnostic) bool {
	return d.Code == diag.UnknownModule && strings.Contains(d.Message, hasLeft)
}
