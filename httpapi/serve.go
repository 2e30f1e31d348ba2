package httpapi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/mux"

	"github.com/saltern/saltern/httpapi/internal/web"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/pipeline"
)

// Options says how to run a server.
type Options struct {
	// Config is the path of saltern.yaml.
	Config string
	// AdminToken may be "", for the one that is kept in the data folder.
	AdminToken string
	// Log receives the structured log.
	Log io.Writer
	// OnListen, if set, is told the server's URL once it accepts requests.
	OnListen func(url string)
}

// Requests that are still running this long after a shutdown began are cut off.
const shutdownGrace = 15 * time.Second

// Serve runs a server until the context ends, and then lets running requests finish.
func Serve(ctx context.Context, o Options) error {
	c, err := config.Load(o.Config)
	if err != nil {
		return err
	}
	log := newLogger(c, o.Log)
	listening := &http.Server{
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	scheme, serve := "http", listening.Serve
	if c.TLSCert != "" {
		certificate := &reloader{certFile: c.TLSCert, keyFile: c.TLSKey, log: log}
		if _, err := certificate.get(nil); err != nil {
			return err
		}
		listening.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: certificate.get}
		scheme, serve = "https", func(l net.Listener) error { return listening.ServeTLS(l, "", "") }
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return fmt.Errorf("cannot listen on %s: %w", c.Listen, errors.Unwrap(err))
	}
	defer func() { _ = listener.Close() }()
	p, err := pipeline.Open(ctx, c, o.AdminToken, log)
	if err != nil {
		return err
	}
	// A handler that outlives the grace must still end before the stores close.
	var running sync.RWMutex
	router := newRouter(&server{p: p, log: log, closing: ctx.Done()})
	pages := web.New(p, log, c.PublicURL)
	listening.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !running.TryRLock() {
			panic(http.ErrAbortHandler)
		}
		defer running.RUnlock()
		switch path := r.URL.Path; {
		case path == "/" || path+"/" == web.Prefix:
			w.Header().Set("Location", web.Prefix[1:])
			w.WriteHeader(http.StatusFound)
		case strings.HasPrefix(path, web.Prefix) || isLostBrowser(router, r):
			pages.ServeHTTP(w, r)
		default:
			router.ServeHTTP(w, r)
		}
	})
	url := scheme + "://" + listener.Addr().String()
	if log.Info("listening", "url", url); scheme == "http" && !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		log.Warn("tokens and pillar travel in the clear; set tls_cert and tls_key, or put a TLS proxy in front")
	}
	if o.OnListen != nil {
		o.OnListen(url)
	}
	failed := make(chan error, 1)
	go func() { failed <- serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	log.Info("shutting down")
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if listening.Shutdown(grace) != nil {
		_ = listening.Close() // only the listener can fail, and it is closed
	}
	running.Lock()
	return errors.Join(err, p.Close())
}

// isLostBrowser reports whether a person has opened an address that is neither a page nor a route.
func isLostBrowser(router *mux.Router, r *http.Request) bool {
	if strings.HasPrefix(r.URL.Path, "/v1/") || !strings.Contains(r.Header.Get("Accept"), "text/html") {
		return false
	}
	var match mux.RouteMatch
	return !router.Match(r, &match) || errors.Is(match.MatchErr, mux.ErrNotFound)
}

func newLogger(c *config.Config, to io.Writer) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(c.LogLevel)) // the configuration has checked it
	switch options := (&slog.HandlerOptions{Level: level}); {
	case to == nil:
		return slog.New(slog.DiscardHandler)
	case c.LogFormat == "json":
		return slog.New(slog.NewJSONHandler(to, options))
	default:
		return slog.New(slog.NewTextHandler(to, options))
	}
}

// reloader follows a certificate's files. While they do not fit together, as in the middle of a renewal, the last good pair stays.
type reloader struct {
	certFile, keyFile string
	log               *slog.Logger

	mu      sync.Mutex
	seen    [2]time.Time
	current *tls.Certificate
}

func (r *reloader) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	var now [2]time.Time
	for i, name := range []string{r.certFile, r.keyFile} {
		if info, err := os.Stat(name); err == nil {
			now[i] = info.ModTime()
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current != nil && now[0].Equal(r.seen[0]) && now[1].Equal(r.seen[1]) {
		return r.current, nil
	}
	r.seen = now
	switch pair, err := tls.LoadX509KeyPair(r.certFile, r.keyFile); {
	case err == nil:
		r.current = &pair
	case r.current == nil:
		return nil, fmt.Errorf("cannot use tls_cert and tls_key: %w", err)
	default:
		r.log.Warn("the new certificate cannot be used yet", "cause", err)
	}
	return r.current, nil
}
