package notify

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestUsersTextStaysWithinCode(t *testing.T) {
	const text = "` @channel <!here> <@U1> <https://example.com|x> [a](https://example.com) &lt; \n# title\r\n```\u2028*b*\u202e"
	got := chatText(&Event{Kind: Hold, Saltenv: text, By: text, Why: text, Detail: strings.Repeat(text, 1000), Commit: "0123456789abcdef", URL: "https://saltern.example.com/ui/"})
	if outside := regexp.MustCompile("`[^`\n@<>&]+`").ReplaceAllString(got, "X"); outside != "X is held, at commit X, by X.\nX\nX\nhttps://saltern.example.com/ui/" {
		t.Errorf("outside code, it reads %q", outside)
	}
	if strings.Count(got, "://") != 1 || strings.ContainsAny(got, "\r\u2028\u202e") || len([]rune(got)) > 4000 {
		t.Errorf("it reads %q", got)
	}
}

func TestFilters(t *testing.T) {
	rolledBack := &Event{Kind: RolloutHalt, Also: Rollback, Saltenv: "prod-eu"}
	for _, c := range []struct {
		hook             Hook
		event            *Event
		hasMinions, want bool
	}{
		{Hook{}, rolledBack, true, true},
		{Hook{}, rolledBack, false, false},
		{Hook{Saltenvs: []string{"prod-*"}}, rolledBack, false, true},
		{Hook{Saltenvs: []string{"base"}}, rolledBack, true, false},
		{Hook{Events: []string{Rollback}}, rolledBack, true, true},
		{Hook{Events: []string{Hold}}, rolledBack, true, false},
		{Hook{Saltenvs: []string{"base"}}, &Event{Kind: FetchFailure}, true, true},
	} {
		if c.hook.Wants(c.event, c.hasMinions) != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestOnlyASuccessCountsAndNoErrorShowsTheURL(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/hidden/"))
		w.Header().Set("Location", "/hidden/200")
		w.WriteHeader(status)
	}))
	send := func(status int) error {
		return (&Hook{Format: Slack, URL: server.URL + "/hidden/" + strconv.Itoa(status)}).Send(t.Context(), &Event{Kind: FetchFailure})
	}
	for _, status := range []int{200, 204, 302, 400, 403, 429, 500} {
		if err := send(status); (err == nil) != (status < 300) || errors.Is(err, ErrRejected) != (status == 400) {
			t.Errorf("%d gives %v", status, err)
		}
	}
	server.Close()
	if err := send(200); err == nil || strings.Contains(err.Error(), "hidden") {
		t.Errorf("a closed port gives %v", err)
	}
}
