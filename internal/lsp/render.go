package lsp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/saltern/saltern/internal/assist"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/spell"
)

// renderCommand takes a minion's ID and a file's URI, of which either may be left out, and returns the rendered text.
const renderCommand = "saltern.render"

// renderFolder starts the name of the folder that a rendering is shown from.
const renderFolder = "saltern-render-"

// The file is deleted after this long, even if the editor has not answered.
const maxShowTime = 30 * time.Second

// The actions offer this many minions, and the command's own question more.
const offeredMinions, askedMinions = 3, 12

// choices lists minions to render a file for. Without an inventory, that is one made up, as for `saltern render`.
func (q *question) choices(most int) []string {
	if ids := q.Typical(q.file, most); ids != nil {
		return ids
	}
	if minions := q.view.Minions(); len(minions) > 0 {
		return []string{minions[0].ID}
	}
	return []string{"local"}
}

func (q *question) renderActions() (actions []protocol.CommandOrCodeAction) {
	add := func(title string, arguments ...string) {
		command := protocol.Command{Title: report.Printable(title), Command: renderCommand}
		for _, argument := range arguments {
			text, _ := json.Marshal(argument) // a string cannot fail
			command.Arguments = append(command.Arguments, text)
		}
		actions = append(actions, &protocol.CodeAction{Title: command.Title, Kind: new(protocol.CodeActionKindSource), Command: command})
	}
	ids := q.choices(offeredMinions + 1)
	for _, id := range ids[:min(len(ids), offeredMinions)] {
		add("Show as rendered for "+id, id, string(q.page.uri))
	}
	if len(ids) > offeredMinions {
		add("Show as rendered for another minion…", string(q.page.uri))
	}
	return actions
}

func (s *server) ExecuteCommand(ctx context.Context, p *protocol.ExecuteCommandParams) (protocol.LSPAny, error) {
	if p.Command != renderCommand {
		return nil, fmt.Errorf("there is no command %.100q", p.Command)
	}
	s.mu.Lock()
	name, id := s.active, ""
	s.mu.Unlock()
	for _, argument := range p.Arguments {
		var text string
		if json.Unmarshal(argument, &text) != nil {
			return nil, errors.New(renderCommand + " takes a minion's ID and a file's URI, as strings")
		}
		if file, err := uri.Parse(text); err == nil && strings.HasPrefix(text, "file:") {
			name = file
		} else {
			id = text
		}
	}
	q, err := s.ask(ctx, name)
	if q == nil {
		return nil, cmp.Or(err, errors.New("the file is not open, or is not one of the states or the pillar"))
	}
	if id == "" {
		if id, err = s.chooseMinion(ctx, q); id == "" {
			return nil, err
		}
	}
	text, err := q.render(id)
	if err == nil {
		err = s.showText(ctx, id+"-"+path.Base(q.file.Path), text)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(text)
}

// chooseMinion returns "" if the user declines.
func (s *server) chooseMinion(ctx context.Context, q *question) (string, error) {
	ids := q.choices(askedMinions)
	if len(ids) == 1 {
		return ids[0], nil
	}
	p := &protocol.ShowMessageRequestParams{Type: protocol.MessageTypeInfo, Message: "Render for which minion?"}
	for _, id := range ids {
		p.Actions = append(p.Actions, protocol.MessageActionItem{Title: id})
	}
	chosen, err := s.client.ShowMessageRequest(ctx, p)
	if chosen == nil {
		return "", err
	}
	return chosen.Title, err
}

func (q *question) render(id string) (string, error) {
	minion, found := q.view.Minion(id)
	if all := q.view.Minions(); !found && len(all) > 0 {
		ids := make([]string, len(all))
		for i, m := range all {
			ids[i] = m.ID
		}
		return "", fmt.Errorf("the inventory has no minion %.200q; %s", id, cmp.Or(spell.Hint(id, ids), "it has "+report.Some(ids)))
	}
	minion.ID = id
	r, err := q.Render(q.file, assist.Minion(minion))
	if err != nil {
		return "", err
	}
	var out strings.Builder
	if !r.Reached {
		out.WriteString("# saltern: the minion does not render this file, so it is rendered on its own\n")
	}
	for i, text := range r.Texts {
		if len(r.Texts) > 1 {
			fmt.Fprintf(&out, "# saltern: use %d of %d\n", i+1, len(r.Texts))
		}
		out.WriteString(text)
	}
	for i := 0; r.Texts == nil && i < len(r.Diagnostics); i++ {
		out.WriteString(report.Style{}.Diagnostic(&r.Diagnostics[i]))
	}
	return out.String(), nil
}

// showText has the editor open a text. A stock editor opens only files, so it is one until the editor has read it.
func (s *server) showText(ctx context.Context, name, text string) error {
	if w := s.capabilities.Window; w == nil || w.ShowDocument == nil || !w.ShowDocument.Support {
		s.show(protocol.MessageTypeInfo, text)
		return nil
	}
	// Where there is a folder for the login's own files, it is in memory.
	dir, err := os.MkdirTemp(os.Getenv("XDG_RUNTIME_DIR"), renderFolder)
	if err != nil {
		return err
	}
	// The server does not end before the file is gone.
	s.running.Add(1)
	defer s.running.Done()
	defer func() { _ = os.RemoveAll(dir) }()
	file := filepath.Join(dir, strings.NewReplacer("/", "_", `\`, "_", ":", "_").Replace(report.Printable(name)))
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, maxShowTime)
	defer cancel()
	_, err = s.client.ShowDocument(ctx, &protocol.ShowDocumentParams{URI: uri.File(file), TakeFocus: new(true)})
	return err
}
