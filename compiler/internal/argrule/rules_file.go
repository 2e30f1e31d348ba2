package argrule

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/value"
)

const (
	recurseOptions = "user group mode ignore_files ignore_dirs silent"
	// Salt's own serializers, with those that have moved to extensions.
	serializers = "yaml yamlex json toml configparser msgpack python plist keyvalue"
)

func fileRules() []section {
	hasContents := either(given("contents"), given("contents_pillar"), given("contents_grains"))
	lineMode := func(words string) condition { return where("mode", among(words)) }
	// An empty file has no line to try a pattern on.
	lineRegex := func(key string) rule { return regex(key).provided(falsy("create")) }
	lineText := func(key string) rule { return shapedIfTrue(key, text, 0).provided(falsy("create")) }
	return []section{
		{"file.managed", []rule{
			refused("mode", "mode: keep takes the mode of a source, and this state has contents", "give an octal mode", where("mode", among("keep")), hasContents),
			refused("contents", "contents is an empty list", "write '' for an empty file", where("contents", is(list)), falsy("contents")),
			refused("contents", "contents is empty, and allow_empty is false", "give it a value", written("allow_empty"), falsy("allow_empty"), given("contents"), falsy("contents")),
			dropped("contents", "contents is a mapping, which Salt writes as Python prints it", "quote the text, or use file.serialize", where("contents", is(mapping)), truthy("contents")),
			dropped("contents", "an item of contents is a mapping, which Salt writes as Python prints it", "quote a line that holds a colon", anItem("contents", is(mapping))),
			shapedIfTrue("selinux", mapping, 0),
			shaped("context", mapping, none).provided(falsy("context"), omitted("create")),
			refused("check_cmd", "the check_cmd of file.managed is one command, not a list", "write it on the line of check_cmd", where("check_cmd", is(list)), truthy("check_cmd")).asWarning(),
			notOnWindows("mode"), notOnWindows("attrs"), notOnWindows("selinux"),
		}},
		{"file.recurse", []rule{
			notOnWindows("dir_mode"), notOnWindows("file_mode"), notOnWindows("sym_mode"),
			refused("source", "file.recurse takes only salt:// sources", "for a folder on the minion use file.copy, and for a download archive.extracted",
				written("source"), itOrAnItem("source", func(v value.Value) bool {
					url, _ := v.(string)
					return !strings.HasPrefix(url, "salt://") && !NearlySalt(url)
				})),
			refused("source", "source is an empty list", "name a folder", where("source", is(list)), falsy("source")),
			shaped("maxdepth", integer, none|boolean|fraction),
		}},
		{"file.directory", []rule{
			refused("max_depth", "file.directory takes only one of clean and max_depth", "remove one", given("max_depth"), truthy("clean")),
			shapedIfTrue("recurse", list, 0),
			refused("recurse", "recurse has an item that file.directory does not know", "it takes "+strings.ReplaceAll(recurseOptions, " ", ", "), anItem("recurse", outside(recurseOptions))),
			refused("recurse", "recurse takes only one of ignore_files and ignore_dirs", "remove one", anItem("recurse", among("ignore_files")), anItem("recurse", among("ignore_dirs"))),
			dropped("file_mode", "file.directory ignores file_mode unless recurse lists mode", "add `- recurse: [mode]`; the folder's own mode is dir_mode",
				truthy("file_mode"), falsy("recurse"), falsy("dir_mode"), falsy("mode")),
		}},
		{"file.absent", []rule{
			refused("name", "file.absent refuses to remove /", "a variable in the path may be empty", where("name", among("/"))),
		}},
		{"file.hardlink", []rule{absolute("target"), shaped("target", text, 0)}},
		{"file.copy", []rule{
			shaped("source", text, 0),
			refused("source", "file.copy takes a path on the minion, not a URL", "use file.managed or file.recurse", where("source", holding("://"))),
		}},
		{"file.rename", []rule{shaped("source", text, 0)}},
		{"file.mknod", []rule{choice("ntype", "c b p")}},
		{"file.line", []rule{
			needed("mode", "a mode", "add `- mode:` with ensure, replace, insert or delete", unset("mode")),
			choice("mode", "ensure replace insert delete"),
			needed("content", "content, unless its mode is delete", "add `- content: ...`", lineMode("ensure replace insert"), unset("content")),
			needed("mode", "before or after in the mode ensure; location and match do not say where the line goes", "add `- after: PATTERN`, or use file.replace with append_if_not_found",
				lineMode("ensure"), falsy("before"), falsy("after")),
			needed("mode", "location, before or after in the mode insert", "add `- location: end`", lineMode("insert"), falsy("location"), falsy("before"), falsy("after")),
			dropped("location", "location is neither start nor end, so file.line inserts nothing", "write start or end", lineMode("insert"), truthy("location"), where("location", outside("start end"))),
			lineRegex("match"), lineRegex("before"), lineRegex("after"),
			lineText("match"), lineText("before"), lineText("after"),
			// It passes if the line is not needed.
			shaped("content", text, none).provided(lineMode("ensure replace insert")).asWarning(),
			refused("content", "without match, before or after, file.line reads content as a regular expression, and Python does not accept it", "add `- match: PATTERN`",
				where("content", textThat(isBadRegex)), falsy("match"), unset("before"), unset("after"), falsy("create")),
		}},
		{"file.replace", []rule{
			regex("pattern").provided(notVerbose),
			shaped("pattern", text, 0),
			refused("repl", "the repl of file.replace has an escape that Python does not know, or a group that the pattern lacks",
				`double each backslash or add backslash_literal: true; write \g<1> before a digit`, notVerbose, badReplacement, falsy("backslash_literal")),
			refused("flags", "flags names a flag that Python's regular expressions do not have", "write a list such as [IGNORECASE, MULTILINE]",
				written("flags"), either(where("flags", is(none|fraction|mapping)), itOrAnItem("flags", textThat(func(flag string) bool { return !regexFlags(flag) })))),
			shaped("count", integer, boolean),
			exclusive(truthy, "append_if_not_found", "prepend_if_not_found"),
		}},
		{"file.comment file.uncomment", []rule{
			shaped("regex", text, 0),
			// Salt puts the expression after one of its own.
			refused("regex", badRegex, escapeHint, where("regex", textThat(func(pattern string) bool { return isBadRegex(`\s*` + strings.TrimPrefix(pattern, "^")) }))),
		}},
		{"file.comment", []rule{shaped("char", text, 0)}},
		{"file.tidied", []rule{
			shaped("matches", list, none|text|mapping), shapedIfTrue("exclude", list, text|mapping),
			refused("matches", "an item of matches is not a regular expression that Python accepts", `these are no globs; write '.*\.log$'`, anItem("matches", textThat(isBadRegex))),
			refused("exclude", "an item of exclude is not a regular expression that Python accepts", `these are no globs; write '.*\.log$'`, anItem("exclude", textThat(isBadRegex))),
			letterByLetter("matches"), letterByLetter("exclude"),
		}},
		{"file.blockreplace", slices.Concat(
			eachPair("append_if_not_found", "prepend_if_not_found", "insert_before_match", "insert_after_match"),
			[]rule{shaped("content", text, 0).provided(falsy("source"), falsy("sources")), shapedIfTrue("insert_before_match", text, 0), shapedIfTrue("insert_after_match", text, 0)},
		)},
		{"file.append file.prepend file.blockreplace", []rule{exclusive(truthy, "source", "sources"), exclusive(truthy, "source_hash", "source_hashes"), shapedIfTrue("sources", list, 0)}},
		{"file.append file.prepend", []rule{
			overridden("text", "source", "remove one"),
			dropped("text", "{function} has no text, so Salt writes the word None", "add `- text: ...`", unset("text"), falsy("source"), falsy("sources")),
			dropped("text", "text holds a mapping, which Salt writes as Python prints it", "quote a line that holds a colon", itOrAnItem("text", is(mapping))),
		}},
		{"file.keyvalue", []rule{
			shaped("separator", text, 0).asWarning(),
			needed("key_values", "key and value, or a mapping in key_values", "write the keys of key_values without hyphens",
				either(unset("key"), unset("value")), either(falsy("key_values"), where("key_values", isNot(mapping)))),
			refused("key_values", "file.keyvalue takes key and value, or key_values, but not both", "remove one", given("key"), given("value"), where("key_values", is(mapping))).asWarning(),
		}},
		{"file.serialize", []rule{
			exclusive(truthy, "serializer", "formatter"), exclusive(truthy, "dataset", "dataset_pillar"),
			needed("dataset", "a dataset or a dataset_pillar", "indent the data two spaces past the word dataset", unset("dataset"), falsy("dataset_pillar"), omitted("create")),
			// A tree or an extension may bring more.
			choice("serializer", serializers).asWarning(), choice("formatter", serializers).asWarning(),
			dropped("deserializer_opts", "file.serialize ignores deserializer_opts without merge_if_exists", "remove it", truthy("deserializer_opts"), falsy("merge_if_exists")),
		}},
		{"file.decode", []rule{
			exclusive(truthy, "encoded_data", "contents_pillar"),
			needed("encoded_data", "encoded_data or contents_pillar", "add one", falsy("encoded_data"), falsy("contents_pillar")),
		}},
		{"file.accumulated", []rule{refused("text", "the text of file.accumulated is empty", "give it a value", written("text"), unset("text"))}},
		{"file.patch", []rule{
			absolute("reject_file"),
			refused("options", "file.patch sets -N, -r and -o itself, and refuses them in options", "remove the option; reject_file stands for -r",
				where("options", textThat(func(options string) bool {
					return slices.ContainsFunc(strings.Fields(options), func(option string) bool { return hasPrefix(option, "-N --forward -r --reject-file -o --output") })
				}))),
		}},
	}
}

func notOnWindows(key string) rule {
	return refused(key, "{function} takes no {key} on Windows", "leave it out there; win_perms sets permissions", onWindows, given(key))
}

// letterByLetter warns of text in the place of a list that Salt loops over.
func letterByLetter(key string) rule {
	return dropped(key, "{key} is text, so {function} takes each of its letters for an item", kindHints[list], where(key, textThat(func(s string) bool { return len(s) > 1 })))
}

// eachPair refuses any two of some arguments that are both true.
func eachPair(keys ...string) (rules []rule) {
	for i, second := range keys {
		for _, first := range keys[:i] {
			rules = append(rules, exclusive(truthy, first, second))
		}
	}
	return rules
}

func hasPrefix(s, prefixes string) bool {
	return slices.ContainsFunc(strings.Fields(prefixes), func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}
