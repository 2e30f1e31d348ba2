package render

import (
	"fmt"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/saltlib"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Cache holds what minions and releases can share. The zero Cache is ready,
// and safe for concurrent use.
type Cache struct {
	results   memo.Tables
	templates memo.Store[*parsed]
	data      memo.Store[Value]
	documents memo.Store[*Document]
	patterns  memo.Store[*Document]
	steps     memo.Store[*step]
	syntaxes  sync.Map
	// plaintexts lives as long as the results do, since a decrypted file may be reused without being decrypted again.
	plaintexts sync.Map
	// Derived holds what later stages make of a file's contents alone.
	Derived memo.Store[any]
}

// Bytes estimates the cache's memory.
func (c *Cache) Bytes() int64 { return c.results.Budget.Bytes() }

// Spend counts memory that a later stage keeps in Derived.
func (c *Cache) Spend(bytes int) { c.results.Budget.Spend(bytes) }

// AddPlaintext remembers a decrypted value, so that it can be masked.
func (c *Cache) AddPlaintext(text string) {
	if _, known := c.plaintexts.LoadOrStore(text, nil); !known {
		c.Spend(len(text) + 100)
	}
}

// Plaintexts yields the decrypted values that the cache's results may hold.
func (c *Cache) Plaintexts() iter.Seq[string] {
	return func(yield func(string) bool) {
		c.plaintexts.Range(func(text, _ any) bool { return yield(text.(string)) })
	}
}

// Parsed text takes about this many times its size.
const parsedGrowth = 12

type parsed struct {
	once     sync.Once
	template *jinja.Template
	err      *value.Error
	// warnings holds what can be told from the text.
	warnings []*finding.Finding
	// exportsCode is set once an import of the template has proved impossible to freeze.
	exportsCode atomic.Bool
}

func (c *Cache) syntaxSum(syntax jinja.Syntax) value.Sum {
	if syntax == jinja.DefaultSyntax() {
		return value.Sum{}
	}
	sum, ok := c.syntaxes.Load(syntax)
	if !ok {
		sum = value.SumText(fmt.Sprintf("%#v", syntax))
		c.syntaxes.Store(syntax, sum)
	}
	return sum.(value.Sum)
}

// parse reads a file as a template, once. It raises what is wrong with it.
func (c *Cache) parse(file *tree.File, syntax jinja.Syntax) *parsed {
	p := c.templates.Get(file.ID().Then(c.syntaxSum(syntax)), func() *parsed { return &parsed{} })
	text := file.Source()
	p.once.Do(func() {
		if p.err = value.Catch(func() { checkEncoding(text) }); p.err == nil {
			p.template, p.err = jinja.Parse(text, syntax, saltlib.Library())
		}
		if p.err == nil {
			p.warnings = lintTemplate(p.template)
		}
		c.results.Budget.Spend(parsedGrowth * len(text.Text))
	})
	if p.err != nil {
		panic(p.err)
	}
	return p
}
