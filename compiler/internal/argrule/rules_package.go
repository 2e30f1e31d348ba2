package argrule

import (
	"regexp"
	"strings"

	"github.com/saltern/saltern/compiler/internal/value"
)

func packageRules() []section {
	const pinHint = "put each version beside its package, as `- name: '1.2'`"
	// To pip, one equals sign is no comparison.
	lonelyEquals := textThat(regexp.MustCompile(`^[\w.\-\[\], ]+=[\w.* -]+$`).MatchString)
	withoutFiles := both(falsy("requirements"), falsy("editable"))
	return []section{
		{"pkg.installed pkg.latest pkg.removed", []rule{
			shapedIfTrue("pkgs", list, text),
			refused("pkgs", "the pkgs of {function} must be a list, but is text", kindHints[list], truthy("pkgs"),
				where("pkgs", textThat(func(s string) bool { return !hasPrefix(strings.TrimSpace(s), "[ -") }))),
			refused("pkgs", "an item of pkgs has several keys, and each item holds one package", "start each package with its own hyphen", anItem("pkgs", hasSeveralKeys)),
			refused("pkgs", "an item of pkgs is empty or a list, not a package", "remove it, or join the lists in Jinja", anItem("pkgs", is(none|list))),
			refused("pkgs", "pkgs names a package twice", "remove one; Jinja's unique filter does that", repeatsPackage).recent(),
		}},
		{"pkg.installed pkg.removed pkg.purged pkg.downloaded pkg.held", []rule{overridden("version", "pkgs", pinHint)}},
		{"pkg.removed pkg.purged", []rule{
			// Salt comes to the version only if the package is installed.
			shapedIfTrue("version", text, 0).provided(falsy("pkgs")).asWarning(),
		}},
		{"pkg.installed", []rule{
			exclusive(truthy, "pkgs", "sources"),
			overridden("version", "sources", "remove it; the file has one version"),
			shapedIfTrue("sources", list, text).provided(omitted("pkgs")),
			refused("sources", "each item of sources maps one package's name to its file", "write `- name: salt://path.deb`", omitted("pkgs"),
				either(anItem("sources", isNot(mapping)), anItem("sources", hasSeveralKeys))),
		}},
		{"pkg.latest", []rule{
			refused("sources", "pkg.latest takes no sources", "use pkg.installed", truthy("sources")),
			dropped("version", "pkg.latest ignores version", "use pkg.installed", truthy("version"), where("version", outside("latest"))),
			dropped("pkgs", "pkg.latest ignores the versions in pkgs", "use pkg.installed", anItem("pkgs", func(v value.Value) bool {
				d, ok := v.(*value.Dict)
				return ok && d.Len() == 1 && is(text|number)(d.Entries()[0].Val) && d.Entries()[0].Val != "latest"
			})),
		}},
		{"pkg.uptodate", []rule{refused("refresh", "the refresh of pkg.uptodate must be true or false", "write it without quotes", ofKind("refresh", isNot(boolean)))}},
		{"pkg.group_installed", []rule{shaped("skip", list, none), shaped("include", list, none)}},
		{"pkgrepo.managed", []rule{
			exclusive(given, "enabled", "disabled"),
			refused("repo", "pkgrepo.managed takes no repo", "the repository goes in name", written("repo")),
			shaped("key_url", text, 0),
			// Salt calls these errors, and then goes on.
			exclusive(written, "key_url", "key_text").asWarning(), exclusive(written, "key_url", "keyid").asWarning(), exclusive(written, "key_text", "keyid").asWarning(),
			refused("key_url", "key_url is plain HTTP, and allow_insecure_key is false", "use an https:// URL", written("allow_insecure_key"), falsy("allow_insecure_key"),
				where("key_url", textThat(func(url string) bool { return strings.HasPrefix(url, "http:") }))),
		}},
		{"pip.installed", []rule{
			shapedIfTrue("pkgs", list, 0),
			refused("pkgs", "an item of pkgs is not text", "write a version as `- name==1.2`", anItem("pkgs", isNot(text))),
			refused("pkgs", "pip takes == before a version, not =", "write name==1.2", anItem("pkgs", lonelyEquals), withoutFiles),
			refused("name", "pip takes == before a version, not =", "write name==1.2", falsy("pkgs"), where("name", lonelyEquals), withoutFiles),
			dropped("version", "pip.installed ignores version", "write `- name: package==1.2`", truthy("version")),
		}},
	}
}

func hasSeveralKeys(v value.Value) bool {
	d, ok := v.(*value.Dict)
	return ok && d.Len() > 1 && !value.IsOpen(d)
}

func repeatsPackage(s *state) bool {
	seen := map[string]bool{}
	return anItem("pkgs", func(item value.Value) bool {
		if d, ok := item.(*value.Dict); ok && d.Len() == 1 {
			item = d.Entries()[0].Key
		}
		name, isText := item.(string)
		repeated := isText && seen[name]
		seen[name] = true
		return repeated
	})(s)
}
