package config

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/saltern/saltern/internal/notify"
)

var hookKeys = strings.Fields(`name format url url_env url_file secret secret_env secret_file events saltenvs`)

func (r *reader) notifications(node *yaml.Node) (hooks []notify.Hook) {
	for _, item := range r.list(node) {
		m := r.mapping(item, "each of notify")
		r.only(m, "for a notification", hookKeys)
		h := notify.Hook{
			Format: r.choice(m.get("format"), notify.JSON, notify.Slack, notify.Mattermost), URL: r.secret(m.get, "url"), Secret: r.secret(m.get, "secret"),
			Events: r.texts(m.get("events")), Saltenvs: r.texts(m.get("saltenvs")),
		}
		h.Name = cmp.Or(r.text(m.get("name")), h.Format)
		address, err := url.Parse(h.URL)
		unknown := slices.IndexFunc(h.Events, func(event string) bool { return !slices.Contains(notify.Kinds, event) })
		switch {
		case unknown >= 0:
			r.fail(m.get("events"), "there is no event '%s'; there are %s", h.Events[unknown], strings.Join(notify.Kinds, ", "))
		case url.PathEscape(h.Name) != h.Name || slices.ContainsFunc(hooks, func(other notify.Hook) bool { return other.Name == h.Name }):
			r.fail(item, "each notification needs a name of its own, of letters and digits")
		case r.lacksSecrets:
		case err != nil || address.Host == "" || (address.Scheme != "https" && address.Scheme != "http"):
			r.fail(item, "a notification needs url, url_env or url_file, with a URL that starts with https:// or http://")
		case h.Format == notify.JSON && h.Secret == "":
			r.fail(item, "a notification in JSON is signed, and needs secret, secret_env or secret_file")
		}
		hooks = append(hooks, h)
	}
	return hooks
}
