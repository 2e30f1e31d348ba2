package httpapi

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/pipeline"
	"github.com/saltern/saltern/store"
)

// call is one request.
type call struct {
	w     http.ResponseWriter
	r     *http.Request
	vars  map[string]string
	token *api.Token
	query url.Values
	// read is the body, which a handler that runs again gets again.
	read *string
	// streaming says that the answer has begun, so a failure can only cut it off.
	streaming bool
}

func (c *call) param(name string) string {
	if c.query == nil && c.r.URL.RawQuery != "" {
		c.query = c.r.URL.Query()
	}
	return c.query.Get(name)
}

func (s *server) fail(c *call, err error) {
	problem, expected := errors.AsType[*api.Problem](pipeline.ClusterProblem(err))
	switch {
	case c.r.Context().Err() != nil:
		return
	case c.streaming:
		s.log.Warn("an answer was cut off", "path", c.r.URL.Path, "cause", err)
		panic(http.ErrAbortHandler)
	case errors.Is(err, store.ErrFull) || errors.Is(err, syscall.ENOSPC):
		problem = api.Problemf(http.StatusInsufficientStorage, "the server's disk is full; nothing was changed, and what is served stays")
	case !expected:
		problem = api.Problemf(http.StatusInternalServerError, "the server failed; its log has the cause")
	}
	if expected {
		s.log.Debug("a request was refused", "method", c.r.Method, "path", c.r.URL.Path, "status", problem.Status, "from", c.r.RemoteAddr)
	} else {
		s.log.Error("a request failed", "method", c.r.Method, "path", c.r.URL.Path, "cause", err)
	}
	s.problems.WithLabelValues(strconv.Itoa(problem.Status)).Inc()
	header := c.w.Header()
	header.Del("Etag")
	header.Set("Content-Type", "application/problem+json")
	header["X-Content-Type-Options"] = noSniff
	c.w.WriteHeader(problem.Status)
	_ = json.NewEncoder(c.w).Encode(problem) // the client is gone
}

// Header values that never change are shared, to save an allocation a request.
var (
	noSniff      = []string{"nosniff"}
	byEncoding   = []string{"Accept-Encoding"}
	gzipped      = []string{"gzip"}
	revalidate   = []string{"private, no-cache"}
	bytesRanges  = []string{"bytes"}
	octetStreams = []string{"application/octet-stream"}
)

func (c *call) acceptsGzip() bool {
	for coding := range strings.SplitSeq(c.r.Header.Get("Accept-Encoding"), ",") {
		if name, weight, _ := strings.Cut(coding, ";"); strings.TrimSpace(name) == "gzip" {
			q, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(weight), "q="), 64)
			return err != nil || q > 0
		}
	}
	return false
}

// has reports whether the client holds the entity already, in any encoding.
func (c *call) has(etag string) bool {
	for held := range strings.SplitSeq(c.r.Header.Get("If-None-Match"), ",") {
		if held = strings.TrimPrefix(strings.TrimSpace(held), "W/"); held == etag || held == "*" {
			return true
		}
	}
	return false
}

// unchanged sets the ETag, and answers 304 if the client has it.
func (c *call) unchanged(etag, release string) bool {
	header := c.w.Header()
	values := []string{etag, release}
	header["Etag"], header["Saltern-Release"], header["Cache-Control"] = values[:1:1], values[1:], revalidate
	if !c.has(etag) {
		return false
	}
	c.w.WriteHeader(http.StatusNotModified)
	return true
}

var packers = sync.Pool{New: func() any {
	packer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	return packer
}}

// packed streams what write writes, gzipped.
func (c *call) packed(write func(io.Writer) error) error {
	packer := packers.Get().(*gzip.Writer)
	defer packers.Put(packer)
	buffered := bufio.NewWriterSize(c.w, 16<<10)
	packer.Reset(buffered)
	c.streaming = true
	if err := write(packer); err != nil {
		return err
	}
	return errors.Join(packer.Close(), buffered.Flush())
}

// A shorter answer is not worth compressing.
const minPacked = 1024

func (c *call) text(contentType string, text []byte) error {
	header := c.w.Header()
	header["Content-Type"], header["X-Content-Type-Options"], header["Vary"] = []string{contentType}, noSniff, byEncoding
	if len(text) >= minPacked && c.acceptsGzip() {
		header["Content-Encoding"] = gzipped
		return c.packed(func(to io.Writer) error { _, err := to.Write(text); return err })
	}
	header["Content-Length"] = []string{strconv.Itoa(len(text))}
	_, _ = c.w.Write(text) // the client is gone
	return nil
}

// json answers with a value, unless there is an error.
func (c *call) json(v any, err error) error {
	if err != nil {
		return err
	}
	text, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return c.text("application/json", append(text, '\n'))
}

func (c *call) done(err error) error {
	if err == nil {
		c.w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// The limits on a request's body, and on the time to send it.
const (
	maxBody     = 8 << 20
	maxImport   = 512 << 20
	bodyTimeout = 2 * time.Minute
)

func (c *call) body(limit int64) (string, error) {
	if c.read != nil {
		return *c.read, nil
	}
	tooLarge := api.Problemf(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d MiB", limit>>20)
	if c.r.ContentLength > limit {
		return "", tooLarge
	}
	controller := http.NewResponseController(c.w)
	_ = controller.SetReadDeadline(time.Now().Add(bodyTimeout)) // without one, the limit on size still holds
	var text strings.Builder
	_, err := io.Copy(&text, http.MaxBytesReader(c.w, c.r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return "", tooLarge
	}
	if err != nil {
		return "", api.Problemf(http.StatusBadRequest, "the body cannot be read: %v", err)
	}
	_ = controller.SetReadDeadline(time.Time{})
	c.read = new(text.String())
	return *c.read, nil
}

// decode reads a JSON body, in which an unknown field is an error. No body is an empty object.
func decode[T any](c *call) (v T, err error) {
	text, err := c.body(maxBody)
	if err != nil || strings.TrimSpace(text) == "" {
		return v, err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&v); err == nil && strings.TrimSpace(text[decoder.InputOffset():]) != "" {
		err = errors.New("more text follows the object")
	}
	if err != nil {
		return v, api.Problemf(http.StatusBadRequest, "the body is not the JSON that this route takes: %.200s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return v, nil
}

const maxWait = 10 * time.Minute

// poller holds a request for as long as its wait parameter allows.
type poller struct {
	wait  time.Duration
	timer *time.Timer
}

func (c *call) poller() (p poller, err error) {
	text := c.param("wait")
	if text == "" {
		return p, nil
	}
	if strings.Trim(text, "0123456789") == "" {
		text += "s"
	}
	if p.wait, err = time.ParseDuration(text); err != nil || p.wait < 0 || p.wait > maxWait {
		return p, api.Problemf(http.StatusBadRequest, "wait must be a duration of up to %s, such as 30s", maxWait)
	}
	return p, nil
}

// again waits for either channel while the client has etag, and reports whether to look again.
func (s *server) again(c *call, p *poller, etag string, first, second <-chan struct{}) (bool, error) {
	if p.wait == 0 || !c.has(etag) {
		return false, nil
	}
	if p.timer == nil {
		p.timer = time.NewTimer(p.wait)
	}
	select {
	case <-first:
	case <-second:
	case <-p.timer.C:
		return false, nil
	case <-s.closing:
		return false, nil
	case <-c.r.Context().Done():
		return false, nil
	}
	// The token may have been revoked meanwhile.
	return true, s.authenticate(c)
}
