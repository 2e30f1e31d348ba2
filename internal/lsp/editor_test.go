package lsp

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/live"
	"github.com/saltern/saltern/internal/testsite"
)

var must = testsite.Must

// editor is a client that talks to a real server through the protocol.
type editor struct {
	protocol.UnimplementedClient
	t      testing.TB
	dir    string
	conn   jsonrpc2.Conn
	server protocol.Server
	texts  map[string]string

	mu       sync.Mutex
	changed  chan struct{}
	versions map[string]int32
	// latest holds each file's diagnostics, and history all that were published.
	latest   map[string]*protocol.PublishDiagnosticsParams
	history  []*protocol.PublishDiagnosticsParams
	messages []string
	// shownPath and shownText are of the last document that it was asked to show.
	shownPath, shownText string
}

// edit writes files into a folder whose name needs escapes, and starts a server there.
func edit(t testing.TB, files testsite.Files, change ...func(*live.Request)) *editor {
	return editIn(t, files.WriteTo(t, filepath.Join(t.TempDir(), "a site é 100%")), change...)
}

func editIn(t testing.TB, dir string, change ...func(*live.Request)) *editor {
	near, far := net.Pipe()
	request := live.Request{RefuseFetch: true, ReadBaseline: func(string) (*diag.Report, error) { return nil, nil }}
	for _, apply := range change {
		apply(&request)
	}
	ended := make(chan error, 1)
	go func() { ended <- Serve(context.Background(), far, request) }()
	e := &editor{t: t, dir: dir, texts: map[string]string{}, versions: map[string]int32{}, latest: map[string]*protocol.PublishDiagnosticsParams{}, changed: make(chan struct{}, 1)}
	e.conn = jsonrpc2.NewConn(jsonrpc2.NewStream(near), jsonrpc2.WithCodec(codec{}))
	e.conn.Go(context.Background(), protocol.ClientHandler(e, jsonrpc2.MethodNotFoundHandler))
	e.server = protocol.ServerDispatcher(e.conn)
	p := &protocol.InitializeParams{Capabilities: protocol.ClientCapabilities{
		TextDocument: &protocol.TextDocumentClientCapabilities{Hover: &protocol.HoverClientCapabilities{ContentFormat: []protocol.MarkupKind{protocol.MarkupKindMarkdown}}},
		Window:       &protocol.WindowClientCapabilities{ShowDocument: &protocol.ShowDocumentClientCapabilities{Support: true}},
	}}
	p.WorkspaceFolders = protocol.NewNullable([]protocol.WorkspaceFolder{{URI: uri.File(dir)}})
	_, err := e.server.Initialize(t.Context(), p)
	must(t, err)
	t.Cleanup(func() {
		must(t, e.server.Shutdown(context.Background()))
		must(t, e.server.Exit(context.Background()))
		must(t, <-ended)
		must(t, near.Close())
	})
	return e
}

func (e *editor) record(note func()) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	note()
	select {
	case e.changed <- struct{}{}:
	default:
	}
	return nil
}

func (e *editor) PublishDiagnostics(_ context.Context, p *protocol.PublishDiagnosticsParams) error {
	return e.record(func() { e.latest[e.name(p.URI)], e.history = p, append(e.history, p) })
}

func (e *editor) ShowMessage(_ context.Context, p *protocol.ShowMessageParams) error {
	return e.record(func() { e.messages = append(e.messages, p.Message) })
}

func (e *editor) LogMessage(_ context.Context, p *protocol.LogMessageParams) error {
	e.t.Log(p.Message)
	return nil
}

func (e *editor) ShowMessageRequest(_ context.Context, p *protocol.ShowMessageRequestParams) (*protocol.MessageActionItem, error) {
	return &p.Actions[len(p.Actions)-1], nil
}

func (e *editor) ShowDocument(_ context.Context, p *protocol.ShowDocumentParams) (*protocol.ShowDocumentResult, error) {
	text, err := os.ReadFile(p.URI.FsPath())
	_ = e.record(func() { e.shownPath, e.shownText = p.URI.FsPath(), string(text) })
	return &protocol.ShowDocumentResult{Success: true}, err
}

func (e *editor) uri(name string) uri.URI { return uri.File(filepath.Join(e.dir, name)) }

func (e *editor) name(u uri.URI) string {
	return strings.TrimPrefix(filepath.ToSlash(u.FsPath()), filepath.ToSlash(e.dir)+"/")
}

func (e *editor) onDisk(name string) string {
	text, _ := os.ReadFile(filepath.Join(e.dir, name)) // a new file is empty
	return strings.TrimPrefix(string(text), byteOrderMark)
}

func (e *editor) open(name string) {
	if _, isOpen := e.texts[name]; !isOpen {
		e.texts[name], e.versions[name] = e.onDisk(name), e.versions[name]+1
		must(e.t, e.server.DidOpen(e.t.Context(), &protocol.DidOpenTextDocumentParams{TextDocument: protocol.TextDocumentItem{URI: e.uri(name), Version: e.versions[name], Text: e.texts[name]}}))
	}
}

func (e *editor) set(name, text string) {
	e.open(name)
	e.texts[name], e.versions[name] = text, e.versions[name]+1
	p := &protocol.DidChangeTextDocumentParams{ContentChanges: []protocol.TextDocumentContentChangeEvent{&protocol.TextDocumentContentChangeWholeDocument{Text: text}}}
	p.TextDocument.URI, p.TextDocument.Version = e.uri(name), e.versions[name]
	must(e.t, e.server.DidChange(e.t.Context(), p))
}

func (e *editor) replace(name, old, text string) {
	e.t.Helper()
	if e.open(name); !strings.Contains(e.texts[name], old) {
		e.t.Fatalf("%s has no %q", name, old)
	}
	e.set(name, strings.Replace(e.texts[name], old, text, 1))
}

func (e *editor) save(name string) {
	testsite.Files{name: e.texts[name]}.WriteTo(e.t, e.dir)
	must(e.t, e.server.DidSave(e.t.Context(), &protocol.DidSaveTextDocumentParams{TextDocument: protocol.TextDocumentIdentifier{URI: e.uri(name)}}))
}

func (e *editor) close(name string) {
	delete(e.texts, name)
	must(e.t, e.server.DidClose(e.t.Context(), &protocol.DidCloseTextDocumentParams{TextDocument: protocol.TextDocumentIdentifier{URI: e.uri(name)}}))
}

// until waits for a condition on what the editor has been sent. The bound only ends a failing test.
func (e *editor) until(what string, holds func() bool) {
	e.t.Helper()
	for deadline := time.After(time.Minute); ; {
		e.mu.Lock()
		done, has := holds(), ""
		e.mu.Unlock()
		if done {
			return
		}
		select {
		case <-e.changed:
		case <-deadline:
			_ = e.record(func() { has = e.marks() })
			e.t.Fatalf("it never came to %s; it has:\n%s\n%q", what, has, e.messages)
		}
	}
}

func messageOf(d protocol.Diagnostic) string { return string(d.Message.(protocol.String)) }

func isPending(d protocol.Diagnostic) bool {
	return d.Code == nil && d.Severity == protocol.DiagnosticSeverityHint
}

// answered reports whether a file's latest text has its diagnostics, and with wholly, those of all minions.
func (e *editor) answered(name string, wholly bool) bool {
	p := e.latest[name]
	return p != nil && p.Version == protocol.NewOptional(e.versions[name]) && !(wholly && slices.ContainsFunc(p.Diagnostics, isPending))
}

func (e *editor) settle(name string) {
	e.t.Helper()
	e.open(name)
	e.until("a whole answer for "+name, func() bool { return e.answered(name, true) })
}

func (e *editor) describe(p *protocol.PublishDiagnosticsParams) (lines []string) {
	for _, d := range p.Diagnostics {
		code, _ := d.Code.(protocol.String)
		lines = append(lines, fmt.Sprintf("%s:%d %s [%s] %s", e.name(p.URI), d.Range.Start.Line+1, [...]string{"", "error", "warning", "note", "hint"}[d.Severity], code, strings.ReplaceAll(messageOf(d), "\n", " / ")))
	}
	return lines
}

func (e *editor) marks() string {
	var lines []string
	for _, p := range e.latest {
		lines = append(lines, e.describe(p)...)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// expect waits until the diagnostics, sorted, are just those with these starts.
func (e *editor) expect(starts ...string) {
	e.t.Helper()
	e.until(fmt.Sprintf("%q", starts), func() bool {
		return slices.EqualFunc(strings.FieldsFunc(e.marks(), func(r rune) bool { return r == '\n' }), starts, strings.HasPrefix)
	})
}

// at finds the cursor ‸ of an excerpt in a file. It counts on its own, to check the server's counting.
func (e *editor) at(name, excerpt string) (p protocol.TextDocumentPositionParams) {
	e.t.Helper()
	e.open(name)
	start := strings.Index(e.texts[name], strings.Replace(excerpt, "‸", "", 1))
	if start < 0 {
		e.t.Fatalf("%s has no %q", name, excerpt)
	}
	lines := strings.Split(e.texts[name][:start+strings.Index(excerpt, "‸")], "\n")
	p.TextDocument.URI = e.uri(name)
	p.Position = protocol.Position{Line: uint32(len(lines) - 1), Character: uint32(len(utf16.Encode([]rune(lines[len(lines)-1]))))}
	return p
}

// cut splits a file's text around a range within one line.
func (e *editor) cut(name string, r protocol.Range) (before, within, after string) {
	text, isOpen := e.texts[name]
	if !isOpen {
		text = e.onDisk(name)
	}
	lines := strings.SplitAfter(text, "\n")
	units := utf16.Encode([]rune(lines[r.Start.Line]))
	return strings.Join(lines[:r.Start.Line], "") + string(utf16.Decode(units[:r.Start.Character])), string(utf16.Decode(units[r.Start.Character:r.End.Character])),
		string(utf16.Decode(units[r.End.Character:])) + strings.Join(lines[r.Start.Line+1:], "")
}

func (e *editor) places(all []protocol.Location) string {
	var places []string
	for _, l := range all {
		_, text, _ := e.cut(e.name(l.URI), l.Range)
		places = append(places, strings.TrimSuffix(fmt.Sprintf("%s:%d %s", e.name(l.URI), l.Range.Start.Line+1, text), ":1 "))
	}
	return strings.Join(places, ", ")
}

func (e *editor) definition(name, excerpt string) string {
	e.t.Helper()
	found, err := e.server.Definition(e.t.Context(), &protocol.DefinitionParams{TextDocumentPositionParams: e.at(name, excerpt)})
	must(e.t, err)
	all, _ := found.(protocol.LocationSlice)
	return e.places(all)
}

func (e *editor) references(name, excerpt string) string {
	e.t.Helper()
	found, err := e.server.References(e.t.Context(), &protocol.ReferenceParams{TextDocumentPositionParams: e.at(name, excerpt)})
	must(e.t, err)
	return e.places(found)
}

func (e *editor) hover(name, excerpt string) string {
	e.t.Helper()
	found, err := e.server.Hover(e.t.Context(), &protocol.HoverParams{TextDocumentPositionParams: e.at(name, excerpt)})
	if must(e.t, err); found == nil {
		return ""
	}
	return found.Contents.(*protocol.MarkupContent).Value
}

// actions returns those of a kind for the whole of a file.
func (e *editor) actions(name string, kind protocol.CodeActionKind) (actions []*protocol.CodeAction) {
	found, err := e.server.CodeAction(e.t.Context(), &protocol.CodeActionParams{
		TextDocument: protocol.TextDocumentIdentifier{URI: e.uri(name)}, Range: protocol.Range{End: protocol.Position{Line: 1000}},
		Context: protocol.CodeActionContext{Only: []protocol.CodeActionKind{kind}},
	})
	must(e.t, err)
	for _, action := range found {
		actions = append(actions, action.(*protocol.CodeAction))
	}
	return actions
}

func parse(archive string) testsite.Files {
	files, _ := testsite.Parse(archive)
	return files
}

// shop is a site without a mistake.
func shop() testsite.Files {
	return parse(`-- saltern.yaml --
file_roots: {base: [states]}
pillar_roots: {base: [pillar]}
saltern: {inventory: inventory.json}
-- inventory.json --
{"db1": {"os": "Debian"}, "web1": {"os": "Debian"}, "web2": {"os": "Fedora"}}
-- pillar/top.sls --
base:
  '*': [site]
-- pillar/site.sls --
{%- set master_password = 'correct-horse' %}
{%- set copy = master_password %}
include:
  - tuning: {key: web}
web:
  port: {{ 8080 if grains.os == 'Debian' else 8081 }}
  dsn: db://app:{{ copy }}@db1
db:
  password: {{ copy }}
  tokens:
    tok-3f9a: alice
-- pillar/tuning.sls --
workers: 4
-- states/top.sls --
base:
  'web*':
    - web
  'db*':
    - db
-- states/db.sls --
{%- from 'macros.jinja' import folder as make %}
include:
  - web.install
{{ make('/var/lib/db') }}
db-login:
  file.managed:
    - name: /etc/db.login
    - contents_pillar: db:password
    - require:
      - pkg: nginx
      - file: /var/lib/db
db-auth:
  file.managed:
    - name: /etc/db.auth
    - contents: "{{ pillar.db.password | base64_encode }} {{ pillar.db | length }} {{ pillar.web.dsn }}"
-- states/macros.jinja --
{%- macro folder(path) %}
{{ path }}:
  file.directory:
    - makedirs: true
{%- endmacro %}
-- states/web/map.jinja --
{%- set web = {'package': 'nginx', 'port': salt['pillar.get']('web:port', 80)} %}
-- states/web/init.sls --
{%- set sls_config = tpldir ~ '.config' %}
include:
  - .install
  - {{ sls_config }}
-- states/web/install.sls --
{%- from tpldir ~ '/map.jinja' import web %}
web-package:
  pkg.installed:
    - name: {{ web.package }}
-- states/web/config.sls --
{%- from './map.jinja' import web %}
{%- import 'macros.jinja' as macros %}
{{ macros.folder('/etc/nginx') }}
web-config:
  file.managed:
    - name: /etc/nginx/{{ web.port }}.conf
    - source: salt://{{ tpldir }}/files/{{ grains.os }}.conf
    - template: jinja
    - require:
      - pkg: web-package
      - sls: web.install
{%- if grains.os == 'Fedora' %}
web-selinux:
  cmd:
    - run
    - name: setsebool httpd on
    - onchanges: [{file: web-config}]
{%- endif %}
-- states/web/files/Debian.conf --
listen {{ pillar['web']['port'] }}; workers {{ pillar.web.workers }};
-- states/web/files/Fedora.conf --
listen 80;
`)
}

const webConfig, webInstall = "states/web/config.sls", "states/web/install.sls"
