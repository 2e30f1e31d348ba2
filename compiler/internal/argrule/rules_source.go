package argrule

import (
	"path"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

const remoteSchemes = "http https ftp s3 swift"

func sourceRules() []section {
	const hashHint = "add `- source_hash: sha256=...`, or `- skip_verify: true`"
	badHash := func(when ...condition) rule {
		return refused("source_hash", "the source_hash of {function} {detail}", "write sha256= and 64 hexadecimal digits, or the URL of a file of hashes",
			truthy("source_hash"), faulty("source_hash", hashFault)).provided(when...)
	}
	unverified := func(key string) condition {
		return both(where(key, isRemote), falsy("source_hash"), falsy("skip_verify"), falsy("use_etag"))
	}
	isZip := either(where("archive_format", among("zip")), both(falsy("archive_format"), where("source", endsIn(".zip"))))
	isTar := either(where("archive_format", among("tar")), both(falsy("archive_format"), where("source", endsIn(tarEndings))))
	return []section{
		{"file.managed archive.extracted file.append file.prepend file.blockreplace file.patch", []rule{
			refused("source", "the source of {function} has no scheme, and is no absolute path", "start it with salt:// for a file of the tree", where("source", textThat(func(url string) bool {
				return url != "" && schemeOf(url) == "" && !IsAbsolute(url)
			}))),
			refused("source", "{function} cannot fetch a source of this scheme", "it takes salt, file, "+strings.ReplaceAll(remoteSchemes, " ", ", "), where("source", textThat(func(url string) bool {
				return len(schemeOf(url)) > 1 && !isValidScheme(schemeOf(url)) && !NearlySalt(url)
			}))),
			shapedIfTrue("source", text, list),
		}},
		{"file.managed file.patch", []rule{badHash(where("source", isRemote), falsy("skip_verify"))}},
		{"file.managed", []rule{
			needed("source", "a source_hash for a source that is downloaded", hashHint, unverified("source")),
			refused("source", "source is an empty list", "name a file, or leave it out", where("source", is(list)), falsy("source")).asWarning(),
		}},
		{"file.cached", []rule{
			badHash(),
			needed("name", "a source_hash for a file that is downloaded", hashHint, unverified("name")),
		}},
		{"archive.extracted", []rule{
			nonEmpty("source"), absolute("if_missing"), absolute("enforce_ownership_on"),
			shaped("if_missing", text, none), shaped("enforce_ownership_on", text, none),
			badHash(),
			needed("source", "a source_hash for a source that is downloaded", hashHint, unverified("source")),
			needed("source", "an archive_format, since the source's name does not end like a tar, zip or rar file", "add `- archive_format: tar`; for one compressed file, use file.managed and a command",
				falsy("archive_format"), where("source", textThat(func(url string) bool { return url != "" && !endsIn(tarEndings+" .zip .rar")(url) }))),
			choice("archive_format", "tar zip rar").provided(truthy("archive_format")),
			exclusive(truthy, "skip_verify", "skip_files_list_verify"),
			exclusive(func(key string) condition { return where(key, func(v value.Value) bool { return v == true }) }, "clean", "clean_parent"),
			refused("password", "archive.extracted takes a password only for a zip file", "remove it", truthy("password"), isTar),
			refused("use_cmd_unzip", "options are for the unzip command, which use_cmd_unzip turns off", "remove one", given("use_cmd_unzip"), falsy("use_cmd_unzip"), truthy("options"), isZip),
			refused("enforce_ownership_on", "enforce_ownership_on must lie within the folder that is extracted to", "name a path under the state's name", given("enforce_ownership_on"), ownershipIsOutside),
			shapedIfTrue("trim_output", integer, boolean|fraction|text),
			dropped("source_hash_update", "archive.extracted ignores source_hash_update without a source_hash", "add the hash", truthy("source_hash_update"), falsy("source_hash")),
			refused("user", "archive.extracted cannot set a user or group on Windows", "leave them out there", onWindows, either(truthy("user"), truthy("group"))),
		}},
		{"git.latest git.detached git.cloned", []rule{absolute("target"), shaped("target", text, 0)}},
		{"git.latest git.detached", []rule{
			nonEmpty("rev"),
			shaped("identity", text, list|none),
			refused("identity", "the identity of {function} must be an absolute path or a salt:// URL", "start the path with a slash",
				itOrAnItem("identity", textThat(func(file string) bool { return !IsAbsolute(file) && !strings.Contains(file, "salt://") }))),
			refused("https_user", "{function} sends https_user and https_pass only over HTTPS", "use an https:// URL", either(given("https_user"), given("https_pass")),
				where("name", textThat(func(url string) bool { return schemeOf(url) != "https" }))),
		}},
		{"git.latest", []rule{
			nonEmpty("remote"),
			refused("force_reset", "force_reset is neither true, false nor remote-changes", "write one of them without quotes", written("force_reset"),
				where("force_reset", func(v value.Value) bool {
					return !slices.Contains([]value.Value{true, false, 0, 1, 0.0, 1.0, "remote-changes"}, v)
				})),
			refused("rev", "git.latest takes no rev for a bare or mirror clone", "remove one", truthy("rev"), where("rev", outside("HEAD")), either(truthy("bare"), truthy("mirror"))),
		}},
		{"git.config_set", []rule{exclusive(given, "value", "multivar"), needed("value", "a value or a multivar", "add one", unset("value"), unset("multivar"))}},
		{"git.config_set git.config_unset", []rule{
			needed("repo", "a repo, or global: true", "add one", falsy("repo"), falsy("global")),
			shapedIfTrue("repo", text, 0).provided(falsy("global")), absolute("repo").provided(truthy("repo"), falsy("global")),
		}},
	}
}

// schemeOf returns a URL's scheme in lower case, or "".
func schemeOf(url string) string {
	scheme, _, found := strings.Cut(strings.TrimSpace(url), ":")
	scheme = strings.ToLower(scheme)
	if !found || strings.Trim(scheme, "abcdefghijklmnopqrstuvwxyz0123456789+-.") != "" {
		return ""
	}
	return scheme
}

var (
	isRemoteScheme = among(remoteSchemes)
	isValidScheme  = among("salt file " + remoteSchemes)
	isRemote       = textThat(func(url string) bool { return isRemoteScheme(schemeOf(url)) })
)

// NearlySalt reports whether a text looks like a mistyped salt:// URL.
func NearlySalt(url string) bool {
	scheme, rest, _ := strings.Cut(url, ":")
	_, _, fine := tree.ParseURL(url)
	return !fine && strings.HasPrefix(rest, "/") && (scheme == "salt" || spell.Within(scheme, []string{"salt"}, 1) != "")
}

const tarEndings = ".tar .tar.gz .tgz .tar.bz2 .tbz2 .tbz .tar.xz .txz .tar.lzma .tlz"

// endsIn passes a URL by the end of its path.
func endsIn(endings string) test {
	return textThat(func(url string) bool {
		if end := strings.IndexAny(url, "?#;"); end >= 0 {
			url = url[:end]
		}
		url = strings.ToLower(strings.TrimRight(url, "/\n"))
		return slices.ContainsFunc(strings.Fields(endings), func(ending string) bool { return strings.HasSuffix(url, ending) })
	})
}

var digestLengths = map[string]int{"md5": 32, "sha1": 40, "sha224": 56, "sha256": 64, "sha384": 96, "sha512": 128}

func hashFault(v value.Value) string {
	hash, isText := v.(string)
	switch {
	case !isText:
		return "is not text"
	case IsAbsolute(hash) || isValidScheme(schemeOf(hash)):
		return ""
	}
	algorithm, digest, isNamed := strings.Cut(hash, "=")
	if !isNamed {
		for _, length := range digestLengths {
			if len(hash) == length && strings.Trim(hash, "0123456789abcdefABCDEF") == "" {
				return ""
			}
		}
		return "is neither a digest, nor TYPE=DIGEST, nor a path or URL"
	}
	algorithm = strings.TrimSpace(algorithm)
	switch length := digestLengths[algorithm]; {
	case length == 0:
		return "has a type other than md5, sha1, sha224, sha256, sha384 and sha512, in lower case"
	case len(strings.TrimSpace(digest)) != length:
		return "has a digest of " + value.Str(len(strings.TrimSpace(digest))) + " characters, where " + algorithm + " has " + value.Str(length)
	}
	return ""
}

func ownershipIsOutside(s *state) bool {
	name, nameKnown := s.get("name")
	inner, _ := s.Arg("enforce_ownership_on").Val.(string)
	if !nameKnown || !strings.HasPrefix(name.(string), "/") || !strings.HasPrefix(inner, "/") {
		return false
	}
	// Salt lets the folder's own parent pass.
	folder := path.Clean(name.(string))
	return !strings.HasPrefix(path.Clean(inner)+"/", strings.TrimSuffix(folder, "/")+"/") && path.Clean(inner) != path.Dir(folder)
}
