// Package web serves the pages under /ui/. They are rendered here, work without script, and link to each
// other relatively, so a proxy may put them under any path.
package web

import (
	"bytes"
	"compress/gzip"
	"context"
	"embed"
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/pipeline"
)

// Prefix is the path of the pages.
const Prefix = "/ui/"

//go:embed templates static
var assets embed.FS

// wholeTemplates are the same as templates, but shorten no text.
var templates, wholeTemplates = parsed(clip), parsed(func(_ int, text string) string { return text })

func parsed(clip func(int, string) string) func() *template.Template {
	return sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(functions(clip)).ParseFS(assets, "templates/*.html"))
	})
}

const policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

type site struct {
	*pipeline.Pipeline
	log *slog.Logger
	// behindTLS says that browsers reach the server by HTTPS, whatever reaches the server.
	behindTLS bool
}

// view is one request, and what the layout needs to know of its page.
type view struct {
	w     http.ResponseWriter
	r     *http.Request
	query url.Values

	Token          *api.Token
	Title, Section string
	// Live has the script fetch the page again while it is open.
	Live bool
	// Body is the page's own template, rendered.
	Body   template.HTML
	status int
	// Whole is the address of the page with nothing left out, if isCut says that something is.
	Whole string
	isCut bool
	// list is the minions that the address asks for in place of the page.
	list *namesPage
}

// ShortTitle fits a browser's tab.
func (v *view) ShortTitle() string { return shorten(100, v.Title) }

// Root leads from the request's folder to that of the pages. It is "" but for an address that is no page.
func (v *view) Root() string {
	depth := strings.Count(v.r.URL.EscapedPath(), "/")
	if strings.HasPrefix(v.r.URL.Path, Prefix) {
		return strings.Repeat("../", depth-2)
	}
	return strings.Repeat("../", depth-1) + Prefix[1:]
}

// A handler returns the name of a template and its data, or "" if it has answered itself.
type handler func(*view) (name string, data any, err error)

// New returns the pages' handler.
func New(p *pipeline.Pipeline, log *slog.Logger, publicURL string) http.Handler {
	s, mux := &site{p, log, strings.HasPrefix(publicURL, "https:")}, http.NewServeMux()
	for pattern, h := range map[string]handler{
		"GET {$}": s.saltenvs, "GET saltenv": s.saltenv, "POST act": s.act, "GET audit": s.audit, "GET report": s.report, "GET diff": s.diff, "GET pulls": s.pulls,
		"GET minions": s.minions, "GET minion": s.minion, "GET state": s.state, "GET who": s.who, "GET files": s.files,
		"GET download": s.download, "GET rollback": s.rollback,
		"GET runs": s.runs, "GET drift": s.drift, "GET rollout": s.rollout, "POST steer": s.steer,
	} {
		mux.Handle(strings.Replace(pattern, " ", " "+Prefix, 1), s.serve(s.signedIn(h)))
	}
	mux.Handle("/", s.serve(noSuchPage))
	mux.Handle("GET "+Prefix+"sign-in", s.serve(s.signInForm))
	mux.Handle("POST "+Prefix+"sign-in", s.serve(s.signIn))
	mux.Handle("POST "+Prefix+"sign-out", s.serve(s.signOut))
	mux.Handle("GET "+Prefix+"review", s.serve(s.review))
	mux.HandleFunc("GET "+Prefix+"static/{name}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "max-age=300")
		http.ServeFileFS(w, r, assets, "static/"+r.PathValue("name"))
	})
	protection := http.NewCrossOriginProtection()
	protection.SetDenyHandler(s.serve(func(*view) (string, any, error) {
		return "", nil, api.Problemf(http.StatusForbidden, "the form was sent from another site, so nothing was done")
	}))
	guarded := protection.Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin",
			"Cross-Origin-Opener-Policy": "same-origin", "X-Robots-Tag": "noindex", "Cache-Control": "no-store",
		} {
			w.Header().Set(name, value)
		}
		r.Body = http.MaxBytesReader(w, r.Body, maxForm)
		guarded.ServeHTTP(w, r)
	})
}

const maxForm = 16 << 10

func noSuchPage(*view) (string, any, error) {
	return "", nil, api.Problemf(http.StatusNotFound, "there is no such page")
}

// expectedProblem returns the problem that an error stands for, or nil for a failure of the server's own.
func expectedProblem(err error) *api.Problem {
	problem, _ := errors.AsType[*api.Problem](pipeline.ClusterProblem(err))
	return problem
}

// problemOf words any error for the visitor.
func (s *site) problemOf(v *view, err error) *api.Problem {
	if problem := expectedProblem(err); problem != nil {
		return problem
	}
	s.log.Error("a page failed", "path", v.r.URL.Path, "cause", err)
	return api.Problemf(http.StatusInternalServerError, "the server failed; its log has the cause")
}

type problemPage struct {
	*api.Problem
	Root string
}

func (s *site) serve(h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &view{w: w, r: r, query: r.URL.Query(), status: http.StatusOK, Token: s.tokenOf(r)}
		name, data, err := h(v)
		if v.list != nil {
			name, data, v.Live = "all-names", v.list, false
		}
		if err == nil && name != "" {
			err = v.render(name, data)
		}
		switch {
		case err == nil || r.Context().Err() != nil:
		case errors.Is(err, pipeline.ErrUnfinished):
			v.Live, v.status = true, http.StatusAccepted
			_ = v.render("waiting", s.Status()) // it cannot fail but for the client
		default:
			problem := s.problemOf(v, err)
			v.Title, v.Live, v.status = problem.Title, false, problem.Status
			_ = v.render("problem", problemPage{problem, v.Root()}) // the same
		}
	})
}

func (v *view) render(name string, data any) error {
	var body, page bytes.Buffer
	set := templates
	if v.isWhole() {
		set = wholeTemplates
	}
	if err := set().ExecuteTemplate(&body, name, data); err != nil {
		return err
	}
	if (v.isCut || bytes.Contains(body.Bytes(), []byte(clipped))) && v.r.Method == http.MethodGet && !v.isWhole() {
		v.Whole = v.with("whole", "1")
	}
	v.Body = template.HTML(unmarked(body.String())) // it is the output of a template
	if err := templates().ExecuteTemplate(&page, "layout", v); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if !strings.Contains(v.r.Header.Get("Accept-Encoding"), "gzip") {
		v.w.WriteHeader(v.status)
		_, _ = page.WriteTo(v.w) // the client is gone
		return nil
	}
	v.w.Header().Set("Content-Encoding", "gzip")
	v.w.WriteHeader(v.status)
	packer, _ := gzip.NewWriterLevel(v.w, gzip.BestSpeed) // the level is valid
	_, _ = page.WriteTo(packer)
	_ = packer.Close()
	return nil
}

// redirect leaves the address relative, which http.Redirect would not.
func (v *view) redirect(to string) (string, any, error) {
	v.w.Header().Set("Location", to)
	v.w.WriteHeader(http.StatusSeeOther)
	return "", nil, nil
}

// briefly is the context for what may be slow. Past it, the page shows the progress, and comes back by itself.
func (v *view) briefly() (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(v.r.Context(), 2*time.Second, pipeline.ErrUnfinished)
}
