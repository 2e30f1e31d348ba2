package forge

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Refusal is an answer that is no success, in the same shape for every forge.
type Refusal struct {
	Status int
	Body   string
	// Wait is how long a rate limit lasts, or 0.
	Wait time.Duration
}

var likelyCauses = map[int]string{
	http.StatusUnauthorized: "the token is wrong or has expired: ",
	http.StatusForbidden:    "the token may lack a permission: ",
	http.StatusNotFound:     "the repository's name may be wrong, or the token may not see it: ",
}

func (r *Refusal) Error() string {
	cause := likelyCauses[r.Status]
	if r.Wait > 0 {
		cause = "a rate limit is reached: "
	}
	return fmt.Sprintf("%sthe forge answered %d: %.200s", cause, r.Status, r.Body)
}

// ErrTooEarly says that a call should be made again shortly, and that nothing is wrong.
var ErrTooEarly = errors.New("the forge is not ready for it yet")

// IsRefused reports whether the forge objects to one call, rather than being down, busy or given a bad token.
func IsRefused(err error) bool {
	r, ok := errors.AsType[*Refusal](err)
	return ok && r.Wait == 0 && r.Status < http.StatusInternalServerError &&
		r.Status != http.StatusUnauthorized && r.Status != http.StatusConflict && r.Status != http.StatusRequestTimeout
}

// WaitFor is how long the forge asked to be left alone, or 0.
func WaitFor(err error) time.Duration {
	if r, ok := errors.AsType[*Refusal](err); ok {
		return r.Wait
	}
	return 0
}

// throttled matches the words of a rate limit. GitHub also answers 403 and 422 for one.
var throttled = regexp.MustCompile(`(?i)rate limit|too quickly|\babuse\b|spammed`)

// refusals turns failures into a Refusal before a client library makes its own of them.
type refusals struct{ http.RoundTripper }

func (t refusals) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if err != nil || response.StatusCode < http.StatusBadRequest {
		return response, err
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 4096))
	r := &Refusal{Status: response.StatusCode, Body: strings.Join(strings.Fields(string(body)), " ")}
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(response.Header.Get(name), 10, 64)
		return n
	}
	switch isLimit := r.Status == http.StatusTooManyRequests || throttled.MatchString(r.Body); {
	case number("Retry-After") > 0:
		r.Wait = time.Duration(min(number("Retry-After"), 3600)) * time.Second
	case response.Header.Get("X-Ratelimit-Remaining") == "0" && (isLimit || r.Status == http.StatusForbidden):
		r.Wait = min(max(time.Until(time.Unix(number("X-Ratelimit-Reset"), 0)), 0)+time.Second, time.Hour)
	case isLimit:
		r.Wait = time.Minute
	}
	return nil, r
}
