// Package notify tells webhooks and chat channels what has happened to a saltenv.
package notify

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/saltern/saltern/internal/glob"
)

// The kinds of event.
const (
	Hold         = "hold"
	Promotion    = "promotion"
	Rollback     = "rollback"
	RolloutHalt  = "rollout-halt"
	RolloutWait  = "rollout-wait"
	RolloutEnd   = "rollout-end"
	FetchFailure = "fetch-failure"
)

// Kinds lists them.
var Kinds = []string{Hold, Promotion, Rollback, RolloutHalt, RolloutWait, RolloutEnd, FetchFailure}

// The formats.
const (
	JSON       = "json"
	Slack      = "slack"
	Mattermost = "mattermost"
)

// Event is what a webhook is sent. Its JSON is also how it is stored, and a promise.
type Event struct {
	// ID is the same if the event has to be sent again.
	ID   string `json:"id"`
	Kind string `json:"event"`
	// Also is a second kind that it counts as, or "".
	Also    string    `json:"also,omitempty"`
	At      time.Time `json:"at"`
	Saltenv string    `json:"saltenv,omitempty"`
	Release string    `json:"release,omitempty"`
	Commit  string    `json:"commit,omitempty"`
	By      string    `json:"by"`
	Why     string    `json:"why,omitempty"`
	Detail  string    `json:"detail,omitempty"`
	// URL leads to the page about it.
	URL string `json:"url,omitempty"`
}

// Hook is one receiver. Its URL may be a secret, and is never shown.
type Hook struct {
	Name, Format, URL, Secret string
	// Without Events it gets all kinds. Without Saltenvs, which holds globs, it hears of those that have minions.
	Events, Saltenvs []string
}

// Wants reports whether an event passes the hook's filters.
func (h *Hook) Wants(e *Event, hasMinions bool) bool {
	switch {
	case h.Events != nil && !slices.Contains(h.Events, e.Kind) && !slices.Contains(h.Events, e.Also):
		return false
	case e.Saltenv == "":
		return true
	case h.Saltenvs == nil:
		return hasMinions
	}
	return slices.ContainsFunc(h.Saltenvs, func(pattern string) bool { return glob.Match(pattern, e.Saltenv) })
}

// ErrRejected says that the receiver does not take this event, so that sending it again would not help.
var ErrRejected = errors.New("it refuses the message")

// A redirect would turn the POST into a GET, or take the message elsewhere.
var client = &http.Client{Timeout: 15 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Send makes one try.
func (h *Hook) Send(ctx context.Context, e *Event) error {
	var message any = e
	if h.Format != JSON {
		message = map[string]string{"text": chatText(e)}
	}
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.URL, bytes.NewReader(body))
	if err != nil {
		return errors.New("its URL is not valid")
	}
	if request.Header.Set("Content-Type", "application/json"); h.Secret != "" {
		signature := hmac.New(sha256.New, []byte(h.Secret))
		signature.Write(body)
		request.Header.Set("X-Saltern-Signature-256", fmt.Sprintf("sha256=%x", signature.Sum(nil)))
	}
	response, err := client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	} else if err != nil {
		return err
	}
	_ = response.Body.Close() // the status says all
	switch status := response.StatusCode; {
	case status/100 == 2:
		return nil
	case status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity:
		return fmt.Errorf("%w with %d", ErrRejected, status)
	}
	return fmt.Errorf("it answers %d %s", response.StatusCode, http.StatusText(response.StatusCode))
}
