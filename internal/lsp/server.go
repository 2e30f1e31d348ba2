// Package lsp is the language server. It turns the protocol's messages into questions for live and navigate, and their answers back.
package lsp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"sync"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/saltern/saltern/internal/live"
	"github.com/saltern/saltern/internal/version"
)

// server implements protocol.Server.
type server struct {
	protocol.UnimplementedServer
	// ctx lasts as long as the connection.
	ctx     context.Context
	request live.Request
	client  protocol.Client
	exit    func()
	running sync.WaitGroup

	mu           sync.Mutex
	capabilities protocol.ClientCapabilities
	folders      []string
	trees        []*tree
	documents    map[uri.URI]*document
	// active is the document that was last opened, changed or asked about.
	active     uri.URI
	isShutDown bool
}

// Serve talks to one editor until it leaves. The request says how to read each tree that the editor opens a file of.
func Serve(ctx context.Context, stream io.ReadWriteCloser, request live.Request) error {
	ctx, cancel := context.WithCancel(ctx)
	conn := jsonrpc2.NewConn(jsonrpc2.NewStream(stream), jsonrpc2.WithCodec(codec{}))
	s := &server{ctx: ctx, request: request, client: protocol.ClientDispatcher(conn), exit: cancel, documents: map[uri.URI]*document{}}
	s.request.IgnorePython = true
	conn.Go(ctx, protocol.CancelHandler(s.guard(protocol.ServerHandler(s, jsonrpc2.MethodNotFoundHandler))))
	var err error
	select {
	case <-ctx.Done():
	case <-conn.Done():
		err = conn.Err()
	}
	cancel()
	// No tree is started once this has been held.
	s.mu.Lock()
	isShutDown := s.isShutDown
	s.isShutDown = true
	s.mu.Unlock()
	if s.running.Wait(); isShutDown {
		return nil
	}
	return errors.Join(errors.New("the editor has left without a shutdown"), err)
}

// codec is the one that protocol.NewServer would use. That also handles notifications side by side, which would let one edit overtake another.
type codec struct{}

func (codec) Marshal(v any) ([]byte, error)      { return protocol.Marshal(v) }
func (codec) Unmarshal(data []byte, v any) error { return protocol.Unmarshal(data, v) }

// guard takes notifications in order and requests side by side. Neither a panic nor a bad notification ends the connection.
func (s *server) guard(handle jsonrpc2.Handler) jsonrpc2.Handler {
	return func(ctx context.Context, request *jsonrpc2.Request) (result any, err error) {
		isCall := request.IsCall()
		// This also keeps the library from reusing the context, which a cancellable one may still refer to.
		if isCall {
			jsonrpc2.Async(ctx)
		}
		defer func() {
			if raised := recover(); raised != nil {
				s.log(protocol.MessageTypeError, string(debug.Stack()))
				result, err = nil, jsonrpc2.NewError(jsonrpc2.InternalError, fmt.Sprintf("saltern failed: %v; please report this", raised))
			}
			if err != nil && !isCall {
				s.log(protocol.MessageTypeLog, request.Method()+": "+err.Error())
				err = nil
			} else if err != nil && ctx.Err() != nil {
				err = protocol.ErrRequestCancelled
			}
		}()
		return handle(ctx, request)
	}
}

func (s *server) log(level protocol.MessageType, text string) {
	_ = s.client.LogMessage(s.ctx, &protocol.LogMessageParams{Type: level, Message: text}) // the connection reports its own end
}

func (s *server) show(level protocol.MessageType, text string) {
	_ = s.client.ShowMessage(s.ctx, &protocol.ShowMessageParams{Type: level, Message: "saltern: " + text}) // as in log
}

func (s *server) Initialize(_ context.Context, p *protocol.InitializeParams) (*protocol.InitializeResult, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.capabilities = p.Capabilities
	folders, _ := p.WorkspaceFolders.Get()
	if root := p.RootURI; root != nil { //nolint:staticcheck // some editors send nothing else
		folders = append(folders, protocol.WorkspaceFolder{URI: *root})
	}
	for _, folder := range folders {
		s.folders = append(s.folders, folder.URI.FsPath())
	}
	return &protocol.InitializeResult{
		ServerInfo: protocol.ServerInfo{Name: "saltern", Version: protocol.NewOptional(version.Name())},
		Capabilities: protocol.ServerCapabilities{
			TextDocumentSync:   &protocol.TextDocumentSyncOptions{OpenClose: new(true), Change: new(protocol.TextDocumentSyncKindFull), Save: protocol.Boolean(true)},
			DefinitionProvider: protocol.Boolean(true), ReferencesProvider: protocol.Boolean(true), HoverProvider: protocol.Boolean(true),
			CompletionProvider:     &protocol.CompletionOptions{TriggerCharacters: []string{".", ":", "/", "'", `"`, " "}},
			CodeActionProvider:     &protocol.CodeActionOptions{CodeActionKinds: []protocol.CodeActionKind{protocol.CodeActionKindQuickFix, protocol.CodeActionKindSource}},
			ExecuteCommandProvider: protocol.ExecuteCommandOptions{Commands: []string{renderCommand}},
		},
	}, nil
}

func (s *server) Initialized(context.Context, *protocol.InitializedParams) error { return nil }

func (s *server) Shutdown(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isShutDown = true
	return nil
}

func (s *server) Exit(context.Context) error {
	s.exit()
	return nil
}
