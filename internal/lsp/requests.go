package lsp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/saltern/saltern/internal/live"
	"github.com/saltern/saltern/internal/navigate"
	"github.com/saltern/saltern/internal/outline"
	"github.com/saltern/saltern/internal/report"
)

// question is a request about an open file of a tree.
type question struct {
	*navigate.Navigator
	view *live.View
	file *live.File
	page page
}

// ask returns nil for a file that is not checked, of which its diagnostics say why.
func (s *server) ask(ctx context.Context, name uri.URI) (*question, error) {
	s.mu.Lock()
	d := s.documents[name]
	if d != nil {
		s.active = name
	}
	s.mu.Unlock()
	if d == nil {
		return nil, nil
	}
	view, err := d.tree.session.View(ctx)
	if err != nil || view.At(d.path) == nil {
		return nil, ctx.Err()
	}
	q := &question{view: view, file: view.At(d.path)}
	if q.Navigator, err = navigate.New(ctx, view); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	q.page = s.pageOf(view, q.file)
	return q, nil
}

func (s *server) locations(q *question, found []navigate.Location) (all []protocol.Location) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var p page
	for i, l := range found {
		if i == 0 || l.File != found[i-1].File {
			p = s.pageOf(q.view, l.File)
		}
		all = append(all, protocol.Location{URI: p.uri, Range: p.rangeOf(l.Span)})
	}
	return all
}

func (s *server) Definition(ctx context.Context, p *protocol.DefinitionParams) (protocol.DefinitionResult, error) {
	q, err := s.ask(ctx, p.TextDocument.URI)
	if q == nil {
		return nil, err
	}
	return protocol.LocationSlice(s.locations(q, q.Definition(q.file, q.page.offset(p.Position)))), q.Err()
}

func (s *server) References(ctx context.Context, p *protocol.ReferenceParams) ([]protocol.Location, error) {
	q, err := s.ask(ctx, p.TextDocument.URI)
	if q == nil {
		return nil, err
	}
	return s.locations(q, q.References(q.file, q.page.offset(p.Position), p.Context.IncludeDeclaration)), q.Err()
}

func (s *server) Hover(ctx context.Context, p *protocol.HoverParams) (*protocol.Hover, error) {
	q, err := s.ask(ctx, p.TextDocument.URI)
	if q == nil {
		return nil, err
	}
	at, paragraphs := q.Hover(q.file, q.page.offset(p.Position))
	if len(paragraphs) == 0 {
		return nil, q.Err()
	}
	kind := protocol.MarkupKindPlainText
	if c := s.capabilities.TextDocument; c != nil && c.Hover != nil && slices.Contains(c.Hover.ContentFormat, protocol.MarkupKindMarkdown) {
		kind = protocol.MarkupKindMarkdown
	}
	return &protocol.Hover{Range: new(q.page.rangeOf(at)), Contents: &protocol.MarkupContent{Kind: kind, Value: write(paragraphs, kind == protocol.MarkupKindMarkdown)}}, q.Err()
}

// write puts the tree's text between fences that are longer than any in it.
func write(paragraphs []navigate.Paragraph, markdown bool) string {
	var all []string
	for _, p := range paragraphs {
		var text string
		for _, line := range p.Lines {
			text += report.Printable(line) + "\n"
		}
		if fence := "```"; markdown && text != "" {
			for strings.Contains(text, fence) {
				fence += "`"
			}
			text = fence + "text\n" + text + fence
		}
		all = append(all, strings.Trim(p.Words+"\n"+text, "\n"))
	}
	return strings.Join(all, "\n\n")
}

var itemKinds = map[outline.Kind]protocol.CompletionItemKind{
	outline.Function: protocol.CompletionItemKindFunction, outline.Argument: protocol.CompletionItemKindProperty, outline.SLS: protocol.CompletionItemKindModule,
	outline.Requisite: protocol.CompletionItemKindReference, outline.Source: protocol.CompletionItemKindFile, outline.Import: protocol.CompletionItemKindFile,
	outline.PillarRead: protocol.CompletionItemKindField,
}

func (s *server) Completion(ctx context.Context, p *protocol.CompletionParams) (protocol.CompletionResult, error) {
	q, err := s.ask(ctx, p.TextDocument.URI)
	if q == nil {
		return nil, err
	}
	offset := q.page.offset(p.Position)
	c := q.Complete(q.file, offset)
	// The offers are filtered and cut short, so the editor must ask again as the word grows.
	list := &protocol.CompletionList{IsIncomplete: len(c.Offers) > 0}
	for i, offer := range c.Offers {
		name := strings.ToValidUTF8(offer.Name, "?")
		item := protocol.CompletionItem{
			Label: report.Printable(name), Kind: itemKinds[c.Kind], SortText: protocol.NewOptional(fmt.Sprintf("%04d", i)),
			TextEdit: &protocol.TextEdit{Range: q.page.rangeOf(outline.Span{Start: c.Start, End: offset}), NewText: name + c.Suffix},
		}
		if offer.Detail != "" {
			item.Detail.Set(report.Printable(offer.Detail))
		}
		list.Items = append(list.Items, item)
	}
	return list, q.Err()
}

func (s *server) CodeAction(ctx context.Context, p *protocol.CodeActionParams) (actions []protocol.CommandOrCodeAction, err error) {
	isWanted := func(kind protocol.CodeActionKind) bool {
		return len(p.Context.Only) == 0 || slices.Contains(p.Context.Only, kind)
	}
	if isWanted(protocol.CodeActionKindQuickFix) {
		actions = s.quickFixes(p.TextDocument.URI, p.Range)
	}
	q, err := s.ask(ctx, p.TextDocument.URI)
	if q != nil && isWanted(protocol.CodeActionKindSource) {
		actions = append(actions, q.renderActions()...)
	}
	return actions, err
}

// quickFixes mends the diagnostics on some lines.
func (s *server) quickFixes(name uri.URI, within protocol.Range) (actions []protocol.CommandOrCodeAction) {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := s.documents[name]
	if d == nil {
		return nil
	}
	for _, m := range s.marks(d.tree) {
		if line := m.shown.Range.Start.Line; m.uri != name || line < within.Start.Line || line > within.End.Line {
			continue
		}
		// The edit is for the editor's text, which may be newer than the diagnostic.
		if fix, ok := navigate.FixOf(d.text, &m.diagnostic); ok {
			actions = append(actions, &protocol.CodeAction{
				Title: report.Printable(fmt.Sprintf("Change '%s' to '%s'", d.text[fix.Start:fix.End], fix.Text)),
				Kind:  new(protocol.CodeActionKindQuickFix), IsPreferred: new(true), Diagnostics: []protocol.Diagnostic{m.shown},
				Edit: &protocol.WorkspaceEdit{Changes: map[uri.URI][]protocol.TextEdit{name: {{Range: newLines(d.text, false).rangeOf(fix.Span), NewText: fix.Text}}}},
			})
		}
	}
	return actions
}
