// Package httpapi serves a pipeline over HTTP. Its routes are described in openapi.yaml, and package api is its client.
package httpapi

import (
	"context"
	_ "embed"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/gorilla/mux"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/pipeline"
)

//go:embed openapi.yaml
var openAPI []byte

// access lists the roles that may use a route. With own, a minion may use it for itself alone.
type access struct {
	public, own bool
	roles       []api.Role
}

var (
	anyone     = access{public: true}
	admins     = access{roles: []api.Role{api.RoleAdmin}}
	operators  = access{roles: []api.Role{api.RoleAdmin, api.RoleOperator}}
	readers    = access{roles: []api.Role{api.RoleAdmin, api.RoleOperator, api.RoleReadOnly}}
	masters    = access{roles: []api.Role{api.RoleAdmin, api.RoleOperator, api.RoleReadOnly, api.RoleFileserver, api.RoleMaster}}
	fetchers   = access{roles: []api.Role{api.RoleAdmin, api.RoleOperator, api.RoleReadOnly, api.RoleFileserver, api.RoleMaster, api.RoleMinion}}
	exporters  = access{roles: []api.Role{api.RoleAdmin, api.RoleMaster}}
	joiners    = access{roles: []api.Role{api.RoleJoin, api.RoleMaster}}
	backends   = access{roles: []api.Role{api.RoleFileserver, api.RoleMaster}}
	ownOrAdmin = access{own: true, roles: admins.roles}
	ownOrRead  = access{own: true, roles: readers.roles}
)

type route struct {
	method, path string
	access
	handle func(*call) error
}

// The router tries these in order, so the busiest come first.
func (s *server) routes() []route {
	const get, post = http.MethodGet, http.MethodPost
	metrics := promhttp.HandlerFor(s.p.Metrics.Registry, promhttp.HandlerOpts{})
	return []route{
		{get, "/v1/files/{path:.+}", fetchers, s.file},
		{get, "/v1/plans/{minion}", ownOrAdmin, s.plan},
		{get, "/v1/blobs/{sha256}", fetchers, s.blob},
		{get, "/v1/manifest", fetchers, s.manifest},
		{get, "/v1/archive", fetchers, s.archive},
		{post, "/v1/plans/{minion}", ownOrAdmin, s.compile},
		{get, "/v1/envs", masters, s.envs},
		{post, "/v1/sync", admins, s.sync},
		{get, "/v1/report", readers, s.report},
		{get, "/v1/diff", readers, s.diff},
		{post, "/v1/hooks/{name}", anyone, s.hook},
		{get, "/v1/reviews/{id}", anyone, s.review},
		{get, "/v1/history", readers, s.history},
		{get, "/v1/commits", readers, s.commits},
		{get, "/v1/audit", readers, s.audit},
		{post, "/v1/promote", operators, s.changes(control(s.p.Promote))},
		{post, "/v1/rollback", operators, s.changes(control(s.p.Rollback))},
		{post, "/v1/freeze", operators, s.changes(control(s.p.Freeze))},
		{post, "/v1/unfreeze", operators, s.changes(control(s.p.Unfreeze))},
		{get, "/v1/rollout", readers, s.rollout},
		{post, "/v1/rollout/pause", operators, s.steer("pause")},
		{post, "/v1/rollout/resume", operators, s.steer("resume")},
		{post, "/v1/rollout/advance", operators, s.steer("advance")},
		{post, "/v1/rollout/abort", operators, s.steer("abort")},
		{post, "/v1/assign", admins, s.changes(s.assign)},
		{get, "/v1/minions", readers, s.minions},
		{get, "/v1/minions/{minion}", ownOrRead, s.minion},
		{http.MethodPatch, "/v1/minions/{minion}", ownOrAdmin, s.changes(s.patchMinion)},
		{http.MethodDelete, "/v1/minions/{minion}", admins, s.changes(s.removeMinion)},
		{post, "/v1/minions/{minion}/runs", ownOrAdmin, s.changes(s.noteRun)},
		{get, "/v1/minions/{minion}/runs", ownOrRead, s.runs},
		{post, "/v1/runs", exporters, s.changes(s.noteMasterRuns)},
		{get, "/v1/failures", readers, s.failures},
		{get, "/v1/drift", readers, s.drift},
		{post, "/v1/minions/{minion}/mine", ownOrAdmin, s.mine},
		{get, "/v1/minions/{minion}/explain", readers, s.explain},
		{get, "/v1/minions/{minion}/graph", readers, s.graph},
		{get, "/v1/who", readers, s.who},
		{post, "/v1/enrol", joiners, withEnrolGrant(s.changes(s.enrol))},
		{get, "/v1/pillar", backends, withPillarGrant(s.pillar)},
		{get, "/v1/pillar/{snapshot}", backends, withPillarGrant(s.pillarFiles)},
		{get, "/v1/pillar/{snapshot}/{sha256}", backends, withPillarGrant(s.pillarBlob)},
		{post, "/v1/export", exporters, s.changes(s.export)},
		{post, "/v1/import", admins, s.changes(s.importMinions)},
		{get, "/v1/tokens", admins, s.tokens},
		{post, "/v1/tokens", admins, s.changes(s.createToken)},
		{http.MethodDelete, "/v1/tokens/{name}", admins, s.changes(s.revokeToken)},
		{get, "/v1/backup", admins, s.backup},
		{get, "/metrics", readers, func(c *call) error { metrics.ServeHTTP(c.w, c.r); return nil }},
		{get, "/healthz", anyone, func(c *call) error { return c.text("text/plain; charset=utf-8", []byte("ok\n")) }},
		{get, "/readyz", anyone, s.ready},
		{get, "/v1/openapi.yaml", anyone, func(c *call) error { return c.text("application/yaml", openAPI) }},
	}
}

type server struct {
	p   *pipeline.Pipeline
	log *slog.Logger
	// closing ends the requests that are only waiting.
	closing <-chan struct{}

	problems *prometheus.CounterVec
}

func newRouter(s *server) *mux.Router {
	s.problems = prometheus.NewCounterVec(prometheus.CounterOpts{Name: "saltern_http_problems_total", Help: "Requests that were refused or failed."}, []string{"status"})
	s.p.Metrics.Registry.MustRegister(s.problems)
	// A path is a plain key into a manifest, so it is neither cleaned nor redirected.
	router := mux.NewRouter().SkipClean(true)
	for _, r := range s.routes() {
		methods := []string{r.method}
		if r.method == http.MethodGet {
			methods = append(methods, http.MethodHead)
		}
		router.Handle(r.path, s.handler(r)).Methods(methods...)
	}
	refuse := func(status int, detail string) http.Handler {
		return s.handler(route{access: anyone, handle: func(c *call) error {
			if status == http.StatusMethodNotAllowed {
				c.w.Header().Set("Allow", allowedMethods(router, c.r))
			}
			return api.Problemf(status, "%s; /v1/openapi.yaml lists the routes", detail)
		}})
	}
	router.NotFoundHandler = refuse(http.StatusNotFound, "there is no such route")
	router.MethodNotAllowedHandler = refuse(http.StatusMethodNotAllowed, "the route does not take this method")
	return router
}

func allowedMethods(router *mux.Router, r *http.Request) string {
	return strings.Join(slices.DeleteFunc([]string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPatch, http.MethodDelete}, func(method string) bool {
		other := *r
		other.Method = method
		var match mux.RouteMatch
		return !router.Match(&other, &match) || match.MatchErr != nil
	}), ", ")
}

func (s *server) handler(r route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		c := &call{w: w, r: request, vars: mux.Vars(request)}
		err := s.answer(c, r)
		if err != nil && mayBeLag(c, err) && !r.public && s.freshen(c) {
			w.Header().Del("WWW-Authenticate")
			err = s.answer(c, r)
		}
		if err != nil {
			s.fail(c, err)
		}
	})
}

func (s *server) answer(c *call, r route) error {
	if err := s.authorize(c, r.access); err != nil {
		return err
	}
	return r.handle(c)
}

func (s *server) authenticate(c *call) error {
	scheme, secret, _ := strings.Cut(c.r.Header.Get("Authorization"), " ")
	if c.token = nil; strings.EqualFold(scheme, "Bearer") {
		c.token = s.p.Authenticate(strings.TrimSpace(secret))
	}
	if c.token == nil {
		c.w.Header().Set("WWW-Authenticate", "Bearer")
		return api.Problemf(http.StatusUnauthorized, "the request needs the header Authorization: Bearer TOKEN, with a valid token")
	}
	return nil
}

func (s *server) authorize(c *call, a access) error {
	if a.public {
		return nil
	}
	switch err := s.authenticate(c); {
	case err != nil || slices.Contains(a.roles, c.token.Role):
		return err
	case !a.own || c.token.Role != api.RoleMinion:
		return api.Problemf(http.StatusForbidden, "a token of the role %s may not do this", c.token.Role)
	case c.vars["minion"] != c.token.Minion:
		return api.Problemf(http.StatusForbidden, "a minion's token is for that minion alone")
	}
	return nil
}

func (s *server) allowCompile(c *call) error {
	err := s.p.AllowCompile(c.token)
	if err != nil {
		c.w.Header().Set("Retry-After", "1")
	}
	return err
}

var errClosing = api.Problemf(http.StatusServiceUnavailable, "the server is shutting down")

// patient returns the request's context, which also ends at a shutdown.
func (s *server) patient(c *call) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(c.r.Context())
	go func() {
		select {
		case <-s.closing:
			cancel(errClosing)
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(errors.New("the request has ended")) }
}
