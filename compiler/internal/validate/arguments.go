package validate

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/argrule"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/saltlib"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

func (k *checked) add(code diag.Code, arg *highstate.Arg, format string, args ...any) *finding.Finding {
	f := finding.New(code, arg.At.Pos(), format, args...).In(k.id)
	k.findings = append(k.findings, f)
	return f
}

func (k *checked) examine(c *highstate.Chunk, m *module) {
	if order := c.OrderArg; order != nil && order.Val != nil && !value.IsUnknown(order.Val) && !value.IsNumber(order.Val) && order.Val != "first" && order.Val != "last" {
		k.add(diag.Ignored, order, "Salt ignores the order %s", value.Repr(order.Val)).WithHint("write first, last or a number without quotes")
	}
	if k.signature != nil {
		k.checkKeys(c, m)
	}
	// The rest is what Salt's own modules do with their arguments.
	isSalts := k.signature != nil && m.file == ""
	verdict := argrule.Check(c, k.platform, isSalts)
	k.findings, k.lacking, k.readsName = append(k.findings, verdict.Findings...), append(k.lacking, verdict.Lacking...), verdict.ReadsName
	if k.findCalls(c, isSalts); isSalts {
		k.findUses(c)
		k.needsPath = slices.Contains(absolutePaths[c.State], c.Function)
		if c.State == "file" {
			k.checkFile(c)
		}
	}
}

func (k *checked) checkKeys(c *highstate.Chunk, m *module) {
	function := c.State + "." + c.Function
	var meant []string
	for i := range c.Args {
		arg := &c.Args[i]
		if k.signature.takes(arg.Key) || slices.Contains(globalArguments, arg.Key) || strings.HasPrefix(arg.Key, "__") || value.IsPattern(arg.Key) {
			continue
		}
		candidates := slices.DeleteFunc(slices.Concat(k.signature.required, k.signature.optional, globalArguments),
			func(key string) bool { return c.Arg(key) != nil || (key == "name" && c.NameArg != nil) })
		near := spell.Nearest(arg.Key, append(candidates, requisiteNames...))
		if renamed := renamedArguments[[2]string{function, arg.Key}]; renamed != "" && c.Arg(renamed) == nil && (renamed != "runas" || (arg.Val != "root" && !value.IsUnknown(arg.Val))) {
			near = renamed
		} else if near != "" && k.signature.anyKeyword && !strings.EqualFold(near[:1], arg.Key[:1]) {
			// People rarely mistype a first letter, and match is not watch.
			near = ""
		}
		meant = append(meant, near)
		own, refusesRest := ownKeywords[function]
		anyKeyword := k.signature.anyKeyword && (!refusesRest || m.file != "" || slices.Contains(own, arg.Key) || !isOwnKey(arg.Key))
		switch {
		case !anyKeyword && near != "":
			k.add(diag.UnknownArgument, arg, "%s takes no argument '%s'", function, arg.Key).WithHint("did you mean '" + near + "'?")
		case !anyKeyword:
			k.add(diag.UnknownArgument, arg, "%s takes no argument '%s'", function, arg.Key).
				WithHint("it takes " + strings.Join(slices.Concat(k.signature.required, k.signature.optional), ", "))
		case near != "name" && slices.Contains(k.signature.required, near):
			k.add(diag.UnknownArgument, arg, "%s needs '%s', and is given '%s'", function, near, arg.Key).WithHint("did you mean '" + near + "'?")
		case c.NameArg == nil && highstate.IsRequisite(textOf(c, "name")):
			// This is an entry of a requisite that has slipped into names, which has its own finding.
		case near != "" && (slices.Contains(requisiteNames, near) || !passesOn(c, m, arg.Key)):
			k.add(diag.MisspeltArgument, arg, "%s has no argument '%s', and Salt does not complain of it", function, arg.Key).WithHint("did you mean '" + near + "'?")
		}
	}
	for _, key := range k.signature.required {
		given := key == "name" || c.Arg(key) != nil || slices.ContainsFunc(c.Flat.Requisites, func(a highstate.Arg) bool { return a.Key == key })
		if !given && !slices.Contains(meant, key) {
			k.lacking = append(k.lacking, finding.New(diag.MissingArgument, c.FunctionAt.Pos(), "%s needs the argument '%s'", function, key).
				WithHint("add `- "+key+": ...`").In(k.id))
		}
	}
}

// renamedArguments holds what a function accepts and ignores, with the argument that does the job.
var renamedArguments = map[[2]string]string{
	{"cmd.run", "user"}: "runas", {"cmd.wait", "user"}: "runas", {"cmd.script", "user"}: "runas",
	{"file.managed", "owner"}: "user", {"file.managed", "file_mode"}: "mode", {"file.managed", "content"}: "contents",
}

// ownKeywords holds the functions whose signature takes any keyword, but that refuse all except these.
var ownKeywords = map[string][]string{"git.latest": nil, "git.detached": nil, "git.config_set": {"global"}, "git.config_unset": {"global", "all"}}

// passesOn reports whether an argument that the signature lacks is still likely to be read.
func passesOn(c *highstate.Chunk, m *module, key string) bool {
	if watch := m.all()["mod_watch"]; watch != nil && watch() != nil && watch().takes(key) {
		return true
	}
	switch c.State {
	case "module", "docker_container", "iptables", "nftables", "salt", "x509", "network", "event":
		return true
	case "file":
		return key == "owner" && c.Function != "managed"
	}
	return m.file != "" || slices.Contains(passedOn[c.State], key)
}

// passedOn lists keywords that look like a misspelling, but which an execution module reads.
var passedOn = map[string][]string{
	"pkg":     {"repo", "hold", "arch", "reinstall", "source_hash", "env"},
	"pkgrepo": {"file", "humanname", "enabled", "disabled"},
	"cmd":     {"stdin", "group", "shell", "args", "password", "success_retcodes", "use_vt"},
	"service": {"reload", "restart", "force", "enable"},
}

// absolutePaths lists each module's functions whose name must be an absolute path.
var absolutePaths = map[string][]string{
	"file":    strings.Fields("managed directory recurse absent symlink append prepend touch comment uncomment copy rename hardlink line replace blockreplace patch tidied"),
	"archive": {"extracted"},
}

// given returns an argument that is known to have a value.
func given(c *highstate.Chunk, key string) *highstate.Arg {
	if arg := c.Arg(key); arg != nil && arg.Val != nil && !value.IsUnknown(arg.Val) {
		return arg
	}
	return nil
}

// isUnknown reports whether an argument's value is not known.
func isUnknown(c *highstate.Chunk, key string) bool {
	arg := c.Arg(key)
	return arg != nil && value.IsUnknown(arg.Val)
}

func (k *checked) checkFile(c *highstate.Chunk) {
	for _, key := range []string{"mode", "file_mode", "dir_mode"} {
		if arg := given(c, key); arg != nil && !argrule.IsSlot(arg.Val) && (k.signature.takes(key) || c.Function == "directory") && c.Function != "line" && c.Function != "keyvalue" {
			// A file.recurse whose pattern selects no file never comes to file_mode.
			if f := k.checkMode(arg); f != nil && key == "file_mode" && mayBeTrue(c, "include_pat") {
				f.Severity = diag.Warning
			}
		}
	}
	for _, key := range []string{"context", "defaults"} {
		if arg := given(c, key); arg != nil && k.signature.takes(key) && isTrue(c, key) && !argrule.IsSlot(arg.Val) {
			if _, ok := arg.Val.(*value.Dict); !ok {
				k.add(diag.InvalidArgument, arg, "%s must be a mapping, but is a %s", key, value.TypeName(arg.Val)).WithHint("write its keys without hyphens, four spaces past this line's hyphen")
			}
		}
	}
	if arg := c.Arg("mode"); arg != nil && c.Function == "recurse" {
		k.add(diag.InvalidArgument, arg, "file.recurse takes no mode").WithHint("write file_mode and dir_mode")
	}
	if c.Function == "managed" {
		k.checkContents(c)
	}
	k.readsData = given(c, "contents_pillar") != nil || given(c, "contents_grains") != nil || given(c, "dataset_pillar") != nil
}

func (k *checked) checkMode(arg *highstate.Arg) *finding.Finding {
	if value.HoldsUnknown(arg.Val) {
		return nil
	}
	mode := saltlib.NormalMode(arg.Val)
	if text := value.Str(mode); !strings.EqualFold(text, "keep") && (strings.Trim(text, "01234567") != "" || len(text) > 5) {
		hint := "write up to four octal digits, such as '0644'"
		if strings.ContainsAny(text, "“”‘’") {
			hint = "these are typographic quotes, which YAML keeps as part of the value; type plain ones"
		}
		return k.add(diag.InvalidArgument, arg, "the %s %s is not an octal number", arg.Key, value.Repr(arg.Val)).WithHint(hint)
	}
	return nil
}

func (k *checked) checkContents(c *highstate.Chunk) {
	var first *highstate.Arg
	for _, key := range []string{"source", "contents", "contents_pillar", "contents_grains"} {
		switch arg := given(c, key); {
		case arg == nil || (key == "source" && !isTrue(c, key)):
		case first != nil:
			k.add(diag.InvalidArgument, arg, "file.managed takes only one of %s and %s", first.Key, key).WithHint("remove one").Also(first.At.Pos(), "the other")
		default:
			first = arg
		}
	}
}

func isTrue(c *highstate.Chunk, key string) bool {
	if arg := c.Arg(key); arg != nil {
		truth, known := value.Decide(arg.Val)
		return truth && known
	}
	return false
}

func mayBeTrue(c *highstate.Chunk, key string) bool { return isTrue(c, key) || isUnknown(c, key) }
