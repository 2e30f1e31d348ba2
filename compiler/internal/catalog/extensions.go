package catalog

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/internal/glob"
)

// extensions maps the PyPI packages that have taken over Salt's modules to globs of those modules' names.
var extensions = map[string]string{
	"saltext-acme":                 "acme",
	"saltext-apache":               "apache apache_*",
	"saltext-apcups":               "apcups",
	"saltext-azurerm":              "azurearm_* azureblob",
	"saltext-boto3":                "boto3_* boto_*",
	"saltext-btrfs":                "btrfs",
	"saltext-consul":               "consul",
	"saltext-dockermod":            "docker docker_* dockercompose dockerng moby moby_*",
	"saltext-elasticsearch":        "elasticsearch",
	"saltext-freebsd":              "sysrc",
	"saltext-freezer":              "freezer",
	"saltext-github":               "github",
	"saltext-grafana":              "grafana grafana_* grafana4 grafana4_*",
	"saltext-haproxy":              "haproxy",
	"saltext-helm":                 "helm",
	"saltext-influxdb":             "influxdb*",
	"saltext-kubernetes":           "kubernetes",
	"saltext-ldap":                 "ldap ldap3",
	"saltext-mattermost":           "mattermost",
	"saltext-mongodb":              "mongo mongodb mongodb_*",
	"saltext-mysql":                "mysql mysql_*",
	"saltext-namecheap":            "namecheap_*",
	"saltext-nix":                  "nix",
	"saltext-openscap":             "openscap",
	"saltext-pagerduty":            "pagerduty pagerduty_*",
	"saltext-pushover":             "pushover",
	"saltext-rebootmgr":            "rebootmgr",
	"saltext-redis":                "redis",
	"saltext-servicenow":           "servicenow",
	"saltext-snapper-state":        "snapper",
	"saltext-splunk":               "splunk splunk_search",
	"saltext-telegram":             "telegram",
	"saltext-transactional-update": "transactional_update",
	"saltext-vault":                "vault",
	"saltext-virt":                 "virt",
	"saltext-zabbix":               "zabbix zabbix_*",
	"saltext-zfs":                  "zfs zpool",
	"saltext-zookeeper":            "zookeeper",
}

// Extension names the package that has taken over a module, or is "" if none is known.
func Extension(module string) string {
	for name, patterns := range extensions {
		if slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool { return glob.Match(pattern, module) }) {
			return name
		}
	}
	return ""
}

// Last returns a module as the newest release that has it does, or nil.
func Last(kind Kind, module string) *Module {
	for _, version := range slices.Backward(settings.Versions) {
		if m := Of(version, kind).Module(module); m != nil {
			return m
		}
	}
	return nil
}

// HasLeft reports whether a module that an earlier release had has left Salt's core.
func HasLeft(version settings.Version, kind Kind, module string) bool {
	had := func(earlier settings.Version) bool {
		return earlier < version && Of(earlier, kind).Module(module) != nil
	}
	return version > settings.Salt3006 && Of(version, kind).Module(module) == nil && slices.ContainsFunc(settings.Versions, had)
}

// Provider is a file of an execution module, without which a state module that Salt still has cannot work.
type Provider struct {
	State, Module, File string
	// Grain and Value say which minions load the file. If Grain is "", all that have the state need it.
	Grain, Value string
	Extension    string
}

var providers = []Provider{
	{"apache_conf", "apache", "deb_apache", "", "", "saltext-apache"},
	{"apache_module", "apache", "deb_apache", "", "", "saltext-apache"},
	{"apache_site", "apache", "deb_apache", "", "", "saltext-apache"},
	{"kmod", "kmod", "freebsdkmod", "kernel", "FreeBSD", ""},
	{"makeconf", "makeconf", "makeconf", "", "", "saltext-gentoo"},
	{"network", "ip", "suse_ip", "os_family", "Suse", "saltext-suse-ip"},
	{"pkg", "pkg", "apkpkg", "os_family", "Alpine", "saltext-alpine"},
	{"pkg", "pkg", "ebuildpkg", "os", "Gentoo", "saltext-gentoo"},
	{"pkg", "pkg", "openbsdpkg", "os", "OpenBSD", ""},
	{"pkg", "pkg", "opkg", "os_family", "NILinuxRT", "saltext-opkg"},
	{"pkg", "pkg", "xbpspkg", "os", "Void", ""},
	{"postgres_cluster", "postgres", "deb_postgres", "", "", ""},
	{"service", "service", "freebsdservice", "os", "FreeBSD", ""},
	{"service", "service", "gentoo_service", "os", "Alpine", "saltext-alpine"},
	{"service", "service", "netbsdservice", "os", "NetBSD", ""},
	{"service", "service", "openbsdrcctl_service", "os", "OpenBSD", ""},
	{"service", "service", "slackware_service", "os", "Slackware", ""},
	{"sysctl", "sysctl", "freebsd_sysctl", "os", "FreeBSD", ""},
	{"sysctl", "sysctl", "netbsd_sysctl", "os", "NetBSD", ""},
	{"sysctl", "sysctl", "openbsd_sysctl", "os", "OpenBSD", ""},
}

// LostProviders returns the providers of a state module that left Salt's core with 3008.
func LostProviders(version settings.Version, state string) []Provider {
	first := slices.IndexFunc(providers, func(p Provider) bool { return p.State == state })
	if first < 0 || version < settings.Salt3008 {
		return nil
	}
	last := first
	for last < len(providers) && providers[last].State == state {
		last++
	}
	return providers[first:last]
}
