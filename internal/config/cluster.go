package config

import (
	"cmp"
	"os"
	"regexp"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/saltern/saltern/internal/cluster"
)

var clusterKeys = strings.Fields(`urls name replica copies lease user password password_env password_file token token_env token_file
	credentials_file ca_file tls_cert tls_key`)

// cluster returns nil for a single server.
func (r *reader) cluster(node *yaml.Node) *cluster.Settings {
	if node == nil {
		return nil
	}
	m := r.mapping(node, "cluster")
	r.only(m, "under cluster", clusterKeys)
	host, _ := os.Hostname() // the name is only for people
	s := &cluster.Settings{
		URLs: r.texts(m.get("urls")), Name: cmp.Or(r.text(m.get("name")), "saltern"), Replica: cmp.Or(r.text(m.get("replica")), host, "saltern"),
		Copies: r.number(m.get("copies"), 3, 1), Lease: r.duration(m.get("lease"), 10*time.Second),
		User: r.text(m.get("user")), Password: r.secret(m.get, "password"), Token: r.secret(m.get, "token"), CredentialsFile: r.path(m.get("credentials_file")),
		CAFile: r.path(m.get("ca_file")), CertFile: r.path(m.get("tls_cert")), KeyFile: r.path(m.get("tls_key")),
	}
	switch {
	case len(s.URLs) == 0:
		r.fail(node, "cluster needs urls, such as [nats://nats1:4222, nats://nats2:4222, nats://nats3:4222]")
	case !regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`).MatchString(s.Name):
		r.must(m.get("name"), "letters, digits, - and _")
	case s.Copies > 5:
		r.must(m.get("copies"), "from 1 to 5")
	case s.Lease < time.Second:
		r.must(m.get("lease"), "1s or more")
	case (s.CertFile == "") != (s.KeyFile == ""):
		r.fail(node, "tls_cert and tls_key under cluster must be set together")
	}
	return s
}
