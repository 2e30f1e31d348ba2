package httpapi

import (
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

type fields = map[string]any

// localForge stands for GitHub Enterprise or GitLab. It holds its callers to their documented limits, errors and paging.
type localForge struct {
	*httptest.Server
	kind   string
	appKey *rsa.PublicKey

	mu       sync.Mutex
	pulls    []localPull
	statuses map[string][]fields
	comments map[int][]*localComment
	checks   []fields
	lastID   int
	// faults answer the next writes, one each.
	faults []http.HandlerFunc
	isDown bool
	// forbids picks the calls that the token has no permission for.
	forbids func(*http.Request) bool
	// quiet is the end of a rate limit, and offences lists the calls that broke a rule.
	quiet    time.Time
	offences []string
}

type localPull struct {
	number               int
	head, source, target string
	isFork               bool
}

type localComment struct {
	ID   int    `json:"id"`
	Body string `json:"body"`
}

func newLocalForge(kind string) *localForge {
	f := &localForge{kind: kind, statuses: map[string][]fields{}, comments: map[int][]*localComment{}}
	base, routes := "/api/v3/repos/ops/site", map[string]func(http.ResponseWriter, *http.Request, fields){
		"GET /pulls": f.listPulls, "POST /statuses/{sha}": f.setStatus, "POST /check-runs": f.addCheck,
		"GET /issues/{pull}/comments": f.listComments, "POST /issues/{pull}/comments": f.putComment, "PATCH /issues/comments/{id}": f.putComment,
	}
	if kind == "gitlab" {
		base, routes = "/api/v4/projects/ops%2Fsite", map[string]func(http.ResponseWriter, *http.Request, fields){
			"GET /pipelines":      func(w http.ResponseWriter, r *http.Request, _ fields) { replyPage[fields](w, r, nil) },
			"GET /merge_requests": f.listPulls, "POST /statuses/{sha}": f.setStatus, "GET /merge_requests/{pull}/notes": f.listComments,
			"POST /merge_requests/{pull}/notes": f.putComment, "PUT /merge_requests/{pull}/notes/{id}": f.putComment,
		}
	}
	router := http.NewServeMux()
	router.HandleFunc("POST /api/v3/app/installations/7/access_tokens", f.installationToken)
	for route, handle := range routes {
		router.HandleFunc(strings.Replace(route, " ", " "+base, 1), func(w http.ResponseWriter, r *http.Request) {
			f.mu.Lock()
			defer f.mu.Unlock()
			var body fields
			_ = json.NewDecoder(r.Body).Decode(&body)
			switch isWrite := r.Method != http.MethodGet; {
			case f.isDown:
				http.Error(w, "<html>Bad Gateway</html>", http.StatusBadGateway)
			case r.Header.Get("Authorization") != "Bearer forge-token" && r.Header.Get("Private-Token") != "forge-token":
				f.refuse(w, http.StatusUnauthorized, "Bad credentials")
			case f.forbids != nil && f.forbids(r):
				reply(w, http.StatusForbidden, fields{"message": "Resource not accessible by personal access token"})
			case isWrite && time.Now().Before(f.quiet):
				f.refuse(w, http.StatusTooManyRequests, "a write came within the rate limit")
			case isWrite && len(f.faults) > 0:
				fault := f.faults[0]
				f.faults = f.faults[1:]
				fault(w, r)
			default:
				handle(w, r, body)
			}
		})
	}
	f.Server = httptest.NewServer(router)
	return f
}

func (f *localForge) with(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func (f *localForge) refuse(w http.ResponseWriter, status int, message string) {
	f.offences = append(f.offences, message)
	reply(w, status, fields{"message": message})
}

func (f *localForge) installationToken(w http.ResponseWriter, r *http.Request) {
	parts := append(strings.Split(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), "."), "", "")
	text, _ := base64.RawURLEncoding.DecodeString(parts[1])
	signature, _ := base64.RawURLEncoding.DecodeString(parts[2])
	var claim struct {
		Iat, Exp int64
		Iss      string
	}
	sum, now := sha256.Sum256([]byte(parts[0]+"."+parts[1])), time.Now().Unix()
	if json.Unmarshal(text, &claim) != nil || claim.Iss != "5" || claim.Iat > now || claim.Exp > now+600 || rsa.VerifyPKCS1v15(f.appKey, crypto.SHA256, sum[:], signature) != nil {
		f.with(func() { f.refuse(w, http.StatusUnauthorized, "the App's JWT is not valid") })
		return
	}
	reply(w, http.StatusCreated, fields{"token": "forge-token", "expires_at": time.Now().Add(time.Hour)})
}

func replyPage[T any](w http.ResponseWriter, r *http.Request, items []T) {
	size, _ := strconv.Atoi(r.FormValue("per_page"))
	page, _ := strconv.Atoi(r.FormValue("page"))
	size, page = min(max(size, 20), 100), max(page, 1)
	if page*size < len(items) {
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?page=%d&per_page=%d>; rel="next"`, r.Host, r.URL.EscapedPath(), page+1, size))
		w.Header().Set("X-Next-Page", strconv.Itoa(page+1))
	}
	reply(w, http.StatusOK, append([]T{}, items[min((page-1)*size, len(items)):min(page*size, len(items))]...))
}

func (f *localForge) listPulls(w http.ResponseWriter, r *http.Request, _ fields) {
	var listed []fields
	for _, p := range f.pulls {
		if only := r.FormValue("source_branch"); only != "" && only != p.source {
			continue
		}
		from := map[bool]int{false: 1, true: 2}[p.isFork]
		if f.kind == "gitlab" {
			listed = append(listed, fields{"id": 9000 + p.number, "iid": p.number, "sha": p.head, "source_branch": p.source, "target_branch": p.target, "source_project_id": from, "target_project_id": 1})
		} else {
			listed = append(listed, fields{
				"title": fmt.Sprint("Change ", p.number), "html_url": fmt.Sprint(f.URL, "/ops/site/pull/", p.number),
				"number": p.number, "head": fields{"sha": p.head, "ref": p.source, "repo": fields{"id": from}}, "base": fields{"ref": p.target, "repo": fields{"id": 1}},
			})
		}
	}
	replyPage(w, r, listed)
}

func textOf(body fields, key string) string {
	text, _ := body[key].(string)
	return text
}

func (f *localForge) setStatus(w http.ResponseWriter, r *http.Request, body fields) {
	key, description := r.PathValue("sha")+" "+textOf(body, "context")+textOf(body, "name"), textOf(body, "description")
	states, limit, earlier := []string{"pending", "success", "failure", "error"}, 140, f.statuses[key]
	if f.kind == "gitlab" {
		states, limit = []string{"pending", "running", "success", "failed", "canceled"}, 255
	}
	switch {
	case !slices.Contains(states, textOf(body, "state")) || utf8.RuneCountInString(description) > limit || strings.ContainsFunc(description, func(r rune) bool { return r > 0xffff }):
		f.refuse(w, http.StatusUnprocessableEntity, fmt.Sprint("Validation Failed: ", body))
	case f.kind == "gitlab" && body["ref"] == nil:
		reply(w, http.StatusNotFound, fields{"message": "404 References for commit Not Found"})
	case f.kind == "gitlab" && body["state"] == "pending" && len(earlier) > 0 && earlier[len(earlier)-1]["state"] == "pending":
		reply(w, http.StatusBadRequest, fields{"message": "Cannot transition status via :enqueue from :pending"})
	default:
		f.statuses[key] = append(earlier, body)
		reply(w, http.StatusCreated, fields{"id": 1})
	}
}

func (f *localForge) addCheck(w http.ResponseWriter, _ *http.Request, body fields) {
	output, _ := body["output"].(fields)
	if annotations, _ := output["annotations"].([]any); f.appKey == nil || len(annotations) > 50 || len(textOf(output, "summary")) > 65535 {
		f.refuse(w, http.StatusUnprocessableEntity, "the check run is too large, or not an App's")
		return
	}
	f.checks = append(f.checks, body)
	reply(w, http.StatusCreated, fields{"id": 1})
}

func (f *localForge) listComments(w http.ResponseWriter, r *http.Request, _ fields) {
	pull, _ := strconv.Atoi(r.PathValue("pull"))
	replyPage(w, r, f.comments[pull])
}

func (f *localForge) putComment(w http.ResponseWriter, r *http.Request, body fields) {
	text := textOf(body, "body")
	if utf8.RuneCountInString(text) > 65536 || strings.Contains("\n"+text, "\n/") {
		f.refuse(w, http.StatusUnprocessableEntity, "the comment is too long, or holds a quick action")
		return
	}
	if pull, _ := strconv.Atoi(r.PathValue("pull")); r.Method == http.MethodPost {
		reply(w, http.StatusCreated, f.addComment(pull, text))
		return
	}
	for _, comments := range f.comments {
		for _, c := range comments {
			if strconv.Itoa(c.ID) == r.PathValue("id") {
				c.Body = text
				reply(w, http.StatusOK, c)
				return
			}
		}
	}
	reply(w, http.StatusNotFound, fields{"message": "Not Found"})
}

func (f *localForge) addComment(pull int, text string) *localComment {
	f.lastID++
	c := &localComment{f.lastID, text}
	f.comments[pull] = append(f.comments[pull], c)
	return c
}

// rateLimit is a fault that refuses writes for a second, in each way that a forge says so.
func (f *localForge) rateLimit(byReset bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if f.quiet = time.Now().Add(time.Second); byReset {
			w.Header().Set("X-Ratelimit-Remaining", "0")
			w.Header().Set("X-Ratelimit-Reset", strconv.FormatInt(f.quiet.Unix(), 10))
			reply(w, http.StatusForbidden, fields{"message": "API rate limit exceeded"})
			return
		}
		w.Header().Set("Retry-After", "1")
		http.Error(w, "Retry later", http.StatusTooManyRequests)
	}
}
