package jinja

import (
	"strings"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

type pieceKind uint8

const (
	textPiece pieceKind = iota
	printPiece
	blockPiece
	linePiece
	commentPiece
	lineCommentPiece
)

// piece is literal text, or the inside of a tag that opens at open.
type piece struct {
	kind             pieceKind
	open, start, end int
}

// scanner splits a template into text and tags and applies whitespace control.
// It leaves the tags' insides in masked, in a form that gonja's lexer cuts as
// Jinja's would.
type scanner struct {
	Syntax
	file   *source.File
	text   string
	at     int
	pieces []piece
	masked []byte
	// maskEnds holds where each tag ends in masked, and lengths the real length of each stand-in.
	maskEnds []int
	lengths  []int32
	// standIns counts those that have been cut into tokens.
	standIns int
	tokens   []token
}

func (s *scanner) fail(at int, format string, args ...any) *value.Error {
	return syntaxError(source.Pos{File: s.file, Offset: int32(at)}, format, args...)
}

func (s *scanner) accept(prefix string) bool {
	found := strings.HasPrefix(s.text[s.at:], prefix)
	if found {
		s.at += len(prefix)
	}
	return found
}

func (s *scanner) skipSpace() {
	s.at = len(s.text) - len(strings.TrimLeftFunc(s.text[s.at:], value.IsSpace))
}

func (s *scanner) dropHeader() {
	for line := range strings.Lines(s.text) {
		if s.HeaderLine--; s.HeaderLine < 0 {
			return
		} else if s.HeaderLine > 0 {
			s.addText(s.at, s.at+len(line), 0, false)
		}
		s.at += len(line)
	}
}

func (s *scanner) run() {
	s.dropHeader()
	for s.at < len(s.text) {
		start := s.at
		kind, open := s.nextOpening()
		if kind == textPiece {
			s.addText(start, len(s.text), 0, false)
			return
		}
		s.addText(start, open, s.sign(), kind != printPiece)
		switch {
		case kind == commentPiece:
			s.comment(open)
		case kind == lineCommentPiece:
			line, _, _ := strings.Cut(s.text[s.at:], "\n")
			s.at += len(line)
		case kind == blockPiece && s.rawStart():
			s.raw(open)
		default:
			s.tag(kind, open)
		}
	}
}

func (s *scanner) sign() byte {
	if s.accept("-") || s.accept("+") {
		return s.text[s.at-1]
	}
	return 0
}

// nextOpening moves past the next tag's opening, the longest where several fit.
func (s *scanner) nextOpening() (kind pieceKind, open int) {
	oneInitial := s.LineStatement == "" && s.LineComment == "" &&
		s.BlockStart[0] == s.PrintStart[0] && s.BlockStart[0] == s.CommentStart[0]
	for open = s.at; open < len(s.text); open++ {
		if oneInitial {
			skip := strings.IndexByte(s.text[open:], s.BlockStart[0])
			if skip < 0 {
				break
			}
			open += skip
		}
		longest := 0
		try := func(candidate pieceKind, delimiter, blanks string) {
			rest, ok := strings.CutPrefix(strings.TrimLeft(s.text[open:], blanks), delimiter)
			if ok && len(delimiter) > longest {
				kind, longest, s.at = candidate, len(delimiter), len(s.text)-len(rest)
			}
		}
		try(printPiece, s.PrintStart, "")
		if open == 0 || s.text[open-1] == '\n' {
			try(linePiece, s.LineStatement, " \t\v")
		}
		if s.LineComment != "" && (open == 0 || strings.IndexByte(" \t\v\f", s.text[open-1]) < 0) {
			try(lineCommentPiece, s.LineComment, " \t\v\f")
		}
		try(commentPiece, s.CommentStart, "")
		try(blockPiece, s.BlockStart, "")
		if longest > 0 {
			return kind, open
		}
	}
	return textPiece, 0
}

// addText keeps the text before a tag, less what the tag's sign or lstrip_blocks removes.
func (s *scanner) addText(start, end int, sign byte, strippable bool) {
	text := s.text[start:end]
	if sign == '-' {
		text = strings.TrimRightFunc(text, value.IsSpace)
	} else if sign == 0 && strippable && s.LstripBlocks {
		line := strings.LastIndexByte(text, '\n') + 1
		startsLine := start+line == 0 || s.text[start+line-1] == '\n'
		if startsLine && strings.TrimFunc(text[line:], value.IsSpace) == "" {
			text = text[:line]
		}
	}
	if text != "" {
		s.pieces = append(s.pieces, piece{textPiece, start, start, start + len(text)})
	}
}

// acceptEnd passes a closing delimiter with its sign, and the space that it eats.
func (s *scanner) acceptEnd(delimiter string, block bool) bool {
	start := s.at
	sign := s.sign()
	if sign == 0 || (sign == '+' && !block) || !s.accept(delimiter) {
		if s.at, sign = start, 0; !s.accept(delimiter) {
			return false
		}
	}
	if sign == '-' {
		s.skipSpace()
	} else if sign == 0 && block && s.TrimBlocks {
		s.accept("\n")
	}
	return true
}

func (s *scanner) comment(open int) {
	length := strings.Index(s.text[s.at:], s.CommentEnd)
	if length < 0 {
		if s.at == len(s.text) {
			return
		}
		panic(s.fail(open, "%s opens a Jinja comment that is never closed", s.CommentStart).WithHint(
			"close it with " + s.CommentEnd + ", or, if this is shell text such as ${#list[@]}, put it between {% raw %} and {% endraw %}"))
	}
	s.at += length
	if length > 0 && (s.text[s.at-1] == '-' || s.text[s.at-1] == '+') {
		s.at--
	}
	s.acceptEnd(s.CommentEnd, true)
}

func (s *scanner) acceptWord(word string) bool {
	s.skipSpace()
	found := s.accept(word)
	s.skipSpace()
	return found
}

func (s *scanner) rawStart() bool {
	start := s.at
	if s.acceptWord("raw") && s.acceptEnd(s.BlockEnd, false) {
		return true
	}
	s.at = start
	return false
}

func (s *scanner) raw(open int) {
	for start := s.at; ; {
		skip := strings.Index(s.text[s.at:], s.BlockStart)
		if skip < 0 {
			panic(s.fail(open, "the raw block has no endraw"))
		}
		end := s.at + skip
		s.at = end + len(s.BlockStart)
		if sign := s.sign(); s.acceptWord("endraw") && s.acceptEnd(s.BlockEnd, true) {
			s.addText(start, end, sign, true)
			return
		}
		s.at = end + 1
	}
}

func (s *scanner) acceptTagEnd(kind pieceKind) bool {
	switch kind {
	case printPiece:
		return s.acceptEnd(s.PrintEnd, false)
	case blockPiece:
		return s.acceptEnd(s.BlockEnd, true)
	}
	start := s.at
	if s.skipSpace(); s.at == len(s.text) {
		return true
	}
	blank := strings.LastIndexByte(s.text[start:s.at], '\n') + 1
	s.at = start + blank
	return blank > 0
}
