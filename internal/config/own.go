package config

import (
	"cmp"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/cluster"
	"github.com/saltern/saltern/internal/inventory"
	"github.com/saltern/saltern/internal/notify"
)

// Promotion says when a new release is served.
type Promotion string

// The values of promote.
const (
	NoNewErrors Promotion = "no-new-errors"
	Always      Promotion = "always"
	Manual      Promotion = "manual"
)

// Own is the block under saltern.
type Own struct {
	Inventory         inventory.Files
	ReplacePillar     bool
	SaltVersion       int
	VersionFromGrains bool
	Severities        map[diag.Code]diag.Severity
	Site              compiler.Site
	// Python names one that imports Salt, or is "". PythonInPullRequests has a server run the code of saltenvs without minions.
	Python               string
	PythonInPullRequests bool

	Listen, DataDir string
	PollInterval    time.Duration
	FetchTimeout    time.Duration
	Promote         Promotion
	TLSCert, TLSKey string
	// GPGKey decrypts pillar. SecretKey, which encrypts the stores, is made on first start.
	GPGKey, GPGPassphrase, SecretKey string
	// KeepReleases and KeepFor say how many replaced releases of a saltenv stay readable, and for how long at least.
	KeepReleases int
	KeepFor      time.Duration
	CacheBytes   int64
	// CompileRate is how many plans a second one token may have compiled on request.
	CompileRate         int
	LogFormat, LogLevel string

	// Saltenvs holds what is set for single saltenvs, by name.
	Saltenvs map[string]Saltenv
	Notify   []notify.Hook

	// Cluster is nil for a single server.
	Cluster *cluster.Settings
	Forges  []Forge
	// PublicURL is where links on a forge lead, and HookSecret signs the generic hook.
	PublicURL, HookSecret string
	StandIns              compiler.StandIns
}

var ownKeys = strings.Fields(`inventory pillar facts outside_pillar salt_version severity listen data_dir poll_interval fetch_timeout promote
	tls_cert tls_key gpg_key gpg_passphrase_file secret_key keep_releases keep_for cache_mb compile_rate log_format log_level
	forges public_url hook_secret hook_secret_env hook_secret_file previews cluster saltenvs notify
	python python_in_pull_requests assume external skip absolute_paths rules pillar_schemas`)

func (r *reader) own(node *yaml.Node) Own {
	m := r.mapping(node, "saltern")
	r.only(m, "under saltern", ownKeys)
	version := r.choice(m.get("salt_version"), "3006", "3007", "3008", "grains")
	o := Own{
		Inventory:     inventory.Files{Grains: r.path(m.get("inventory")), Pillar: r.path(m.get("pillar")), Facts: r.path(m.get("facts"))},
		ReplacePillar: r.choice(m.get("outside_pillar"), "merge", "replace") == "replace",
		SaltVersion:   3006, VersionFromGrains: version == "grains", Severities: r.severities(m.get("severity"), r.ruleNames(m)),
		Listen:       cmp.Or(r.text(m.get("listen")), "127.0.0.1:4580"),
		DataDir:      cmp.Or(r.path(m.get("data_dir")), r.absolute("data")),
		PollInterval: r.duration(m.get("poll_interval"), 30*time.Second), FetchTimeout: r.duration(m.get("fetch_timeout"), 5*time.Minute),
		Promote: r.promotion(m.get("promote")), Saltenvs: r.saltenvs(m.get("saltenvs")), Notify: r.notifications(m.get("notify")),
		TLSCert: r.path(m.get("tls_cert")), TLSKey: r.path(m.get("tls_key")),
		GPGKey: r.path(m.get("gpg_key")), GPGPassphrase: r.path(m.get("gpg_passphrase_file")), SecretKey: r.path(m.get("secret_key")),
		KeepReleases: r.number(m.get("keep_releases"), 20, 1), KeepFor: r.duration(m.get("keep_for"), time.Hour),
		CacheBytes: int64(r.number(m.get("cache_mb"), 1024, 0)) << 20, CompileRate: r.number(m.get("compile_rate"), 50, 1),
		LogFormat: r.choice(m.get("log_format"), "text", "json"), LogLevel: r.choice(m.get("log_level"), "info", "debug", "warn", "error"),
	}
	o.Site, o.PythonInPullRequests = r.site(m), r.flag(m.get("python_in_pull_requests"), false)
	o.Python = cmp.Or(os.Getenv("SALTERN_PYTHON"), r.program(m.get("python")))
	o.PublicURL, o.HookSecret, o.StandIns = r.webAddress(m.get("public_url")), r.secret(m.get, "hook_secret"), r.standIns(m.get("previews"))
	if o.Cluster = r.cluster(m.get("cluster")); !o.VersionFromGrains {
		o.SaltVersion, _ = strconv.Atoi(version) // it is one of the choices
	}
	if _, _, err := net.SplitHostPort(o.Listen); err != nil {
		r.must(m.get("listen"), "an address and a port, such as 127.0.0.1:4580")
	}
	if (o.TLSCert == "") != (o.TLSKey == "") {
		r.fail(node, "tls_cert and tls_key must be set together")
	}
	return o
}

func (r *reader) severities(node *yaml.Node, codes []string) map[diag.Code]diag.Severity {
	m, chosen := r.mapping(node, "severity"), map[diag.Code]diag.Severity{}
	for _, rule := range diag.Rules() {
		codes = append(codes, string(rule.Code))
	}
	r.only(m, "under severity", codes)
	for i, key := range m.keys {
		chosen[diag.Code(key.Value)] = r.severity(m.values[i])
	}
	return chosen
}
