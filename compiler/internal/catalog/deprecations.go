package catalog

import "github.com/saltern/saltern/compiler/internal/settings"

// Deprecation is a state function, or one of its arguments, that Salt means to drop.
type Deprecation struct {
	// Argument is "" if it is the function itself.
	Argument string
	// Since is the release that deprecated it, and Until the one that is to drop it. Each is "" if Salt does not say.
	Since, Until string
	// Instead is the function or argument that does the job, or "" if it can simply go.
	Instead string
	// From is the first version whose minions are concerned.
	From settings.Version
}

// From 3008 the name x509 loads a new module, which only tolerates the old one's arguments.
const newX509 = settings.Salt3008

// deprecations holds what the releases' sources and documentation announce, which they do in prose.
var deprecations = map[[2]string][]Deprecation{
	{"elasticsearch_index", "absent"}:           {{Since: "2017.7", Instead: "elasticsearch.index_absent"}},
	{"elasticsearch_index", "present"}:          {{Since: "2017.7", Instead: "elasticsearch.index_present"}},
	{"elasticsearch_index_template", "absent"}:  {{Since: "2017.7", Instead: "elasticsearch.index_template_absent"}},
	{"elasticsearch_index_template", "present"}: {{Since: "2017.7", Instead: "elasticsearch.index_template_present"}},
	{"file", "patch"}:                           {{Argument: "hash", Since: "2019.2"}, {Argument: "dry_run_first", Since: "2019.2"}},
	{"file", "shortcut"}:                        {{Since: "3005", Until: "3009", Instead: "shortcut.present"}},
	{"lxc", "edited_conf"}:                      {{Since: "2015.5"}},
	{"lxc", "set_pass"}:                         {{Since: "2015.5"}},
	{"pip", "installed"}:                        {{Argument: "pip_bin", Instead: "bin_env"}},
	{"pkgrepo", "managed"}:                      {{Argument: "refresh_db", Since: "2018.3", Instead: "refresh"}},
	{"virt", "reverted"}:                        {{Since: "2016.3"}},
	{"virt", "saved"}:                           {{Since: "2016.3", Instead: "virt.snapshot"}},
	{"virt", "unpowered"}:                       {{Since: "2016.3", Instead: "virt.powered_off"}},
	{"x509", "certificate_managed"}:             {{"algorithm", "3006", "3009", "digest", newX509}},
	{"x509", "crl_managed"}:                     {{"text", "3006", "3009", "", newX509}},
	{"x509", "csr_managed"}:                     {{"algorithm", "3006", "3009", "digest", newX509}},
	{"x509", "private_key_managed"}: {
		{"bits", "3006", "3009", "keysize", newX509}, {"cipher", "3006", "3009", "", newX509},
		{"text", "3006", "3009", "", newX509}, {"verbose", "3006", "3009", "", newX509},
	},
}

// Deprecations returns what is deprecated of a state function.
func Deprecations(module, function string) []Deprecation {
	return deprecations[[2]string{module, function}]
}
