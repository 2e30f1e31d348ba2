package outline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// ExpressionAt returns the expression that a cursor is on: a variable with its attributes and
// filters up to the one under the cursor, or elsewhere in a tag all that the tag computes.
func (o *Outline) ExpressionAt(offset int) (Span, bool) {
	t := o.tagAt(offset)
	if t == nil {
		return Span{}, false
	}
	first, end := t.computes()
	if first >= end {
		return Span{}, false
	}
	i := slices.IndexFunc(t.tokens, func(word token) bool { return word.Start <= offset && offset < word.End })
	// A key or a literal argument stands for what it is given to.
	if t.at(i).kind == stringToken && t.is(i-1, "[", "(") && t.isOperandEnd(i-2) {
		i--
	}
	if t.is(i, ".", "|") {
		i++
	}
	if i >= first && i < end {
		if start, stop := t.operandStart(i), t.operandEnd(i); start >= first && stop <= end && (t.isVariable(start) || stop > start+1) {
			return t.span(start, stop), true
		}
	}
	// A loop's own condition is no part of what it goes through.
	if t.is(0, "for") {
		end = max(t.until(first, "if", "recursive"), first+1)
	}
	return t.span(first, end), true
}

// computes returns the tokens of a tag's expression.
func (t *tag) computes() (first, end int) {
	switch {
	case t.prints:
		return 0, len(t.tokens)
	case t.is(0, "if", "elif", "do"):
		return 1, len(t.tokens)
	case t.is(0, "set"):
		return t.until(1, "=") + 1, len(t.tokens)
	case t.is(0, "for"):
		return t.until(1, "in") + 1, len(t.tokens)
	case t.is(0, "from", "import", "import_yaml", "import_json", "import_text", "include", "extends"):
		return 1, t.until(1, "import", "as", "ignore", "with", "without")
	}
	return 0, 0
}

// isOperandEnd reports whether a bracket after a token would call it or index it.
func (t *tag) isOperandEnd(i int) bool {
	word := t.at(i)
	return word.kind == stringToken || t.is(i, ")", "]", "}") || (word.kind == nameToken && (t.prints || i > 0) && (!t.is(i, keywords...) || t.is(i-1, ".")))
}

// operandStart goes back from a token over all that it is an attribute, a filter, a call or an item of. It is -1 for a token that is no operand.
func (t *tag) operandStart(i int) int {
	for i >= 0 {
		switch {
		case t.is(i, ")", "]", "}") && t.at(i).mate < i && t.at(t.at(i).mate).mate == i:
			i = t.at(i).mate
		case t.is(i, "(", "[") && t.isOperandEnd(i-1):
			i--
		case t.at(i).kind != signToken && t.is(i-1, ".", "|"):
			i -= 2
		case t.isVariable(i) || t.is(i, "(", "[", "{") || t.at(i).kind == stringToken || t.at(i).kind == numberToken:
			return i
		default:
			return -1
		}
	}
	return -1
}

// operandEnd goes on from a token over what calls it. Salt's own variables are of interest only with their keys.
func (t *tag) operandEnd(i int) int {
	whole := t.is(i, "salt", "pillar", "grains", "opts") || (t.is(i-1, ".") && t.is(i-2, "salt"))
	for i = max(i, t.at(i).mate) + 1; ; {
		switch {
		case t.at(i).mate > i && (t.is(i, "(") || (whole && t.is(i, "["))):
			i = t.at(i).mate + 1
		case whole && t.is(i, ".") && t.at(i+1).kind == nameToken:
			i += 2
		default:
			return i
		}
	}
}

// Words lists the names and strings of an expression. With deep, it adds those of the statements that give its variables their values.
func (o *Outline) Words(expression Span, deep bool) (words []string) {
	assigning := map[string][]*tag{}
	for i := 0; deep && i < len(o.tags); i++ {
		t := &o.tags[i]
		targets := t.tokens[:t.until(0, "=", "in", "(")]
		if t.is(0, "from", "import", "import_yaml", "import_json", "import_text") {
			targets = t.tokens
		}
		for j := 1; !t.prints && !t.is(0, "if", "elif") && j < len(targets); j++ {
			if targets[j].kind == nameToken && !t.is(j, keywords...) && !t.is(j-1, ".") {
				assigning[targets[j].text] = append(assigning[targets[j].text], t)
			}
		}
	}
	seen := map[*tag]bool{}
	var add func(t *tag, within Span)
	add = func(t *tag, within Span) {
		for i, word := range t.tokens {
			// The keys of a dictionary are judged with its value.
			if word.Start < within.Start || word.End > within.End || word.kind == signToken || t.is(i+1, ":", "=") {
				continue
			}
			// A variable named key is nearly always a loop's, and says nothing of its value.
			if word.text != "key" || !t.isVariable(i) {
				words = append(words, word.text)
			}
			if others := assigning[word.text]; t.isVariable(i) {
				delete(assigning, word.text)
				for _, other := range others {
					if !seen[other] {
						seen[other] = true
						add(other, other.Span)
					}
				}
			}
		}
	}
	if t := o.tagAt(expression.Start); t != nil {
		add(t, expression)
	}
	return words
}

// Wrap returns the text with each expression passed through a function, after the expression's number.
// Two expressions either lie apart or one within the other.
func (o *Outline) Wrap(function string, numbers map[Span]int) string {
	type insertion struct {
		at, order int
		text      string
	}
	var all []insertion
	for s, number := range numbers {
		all = append(all, insertion{s.Start, len(o.Text) - s.End + 1, fmt.Sprintf(" %s(%d, (", function, number)}, insertion{s.End, 0, "))"})
	}
	slices.SortFunc(all, func(a, b insertion) int { return cmp.Or(a.at-b.at, a.order-b.order) })
	var out strings.Builder
	copied := 0
	for _, i := range all {
		out.WriteString(o.Text[copied:i.at] + i.text)
		copied = i.at
	}
	return out.String() + o.Text[copied:]
}
