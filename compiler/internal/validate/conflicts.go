package validate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/argrule"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/saltlib"
	"github.com/saltern/saltern/compiler/internal/value"
)

// stance is what a state wants a thing to be.
type stance uint8

const (
	present stance = iota
	absent
	regularFile
	directory
	symlink
	edited
)

// claim says what thing on the minion some functions manage.
type claim struct {
	functions, thing string
	stance           stance
	// key is the argument that names the thing, if not name. With "-" the minion has only one. scope narrows the name.
	key, scope string
	// settings lists the arguments on which two states must agree.
	settings []string
}

const pathThing, cronThing = "the path", "the cron job"

var claims = byFunction([]claim{
	{functions: "file.managed file.serialize file.decode", thing: pathThing, stance: regularFile, settings: []string{"mode", "user", "group"}},
	{functions: "file.directory file.recurse", thing: pathThing, stance: directory, settings: []string{"mode", "dir_mode", "user", "group"}},
	{functions: "file.symlink", thing: pathThing, stance: symlink, settings: []string{"target"}},
	{functions: "file.absent", thing: pathThing, stance: absent},
	{functions: "file.replace file.line file.append file.prepend file.blockreplace file.comment file.uncomment file.keyvalue ini.options_present ini.options_absent ini.sections_present ini.sections_absent", thing: pathThing, stance: edited},
	{functions: "file.keyvalue", thing: "the key", key: "key", scope: "name", settings: []string{"value"}},
	{functions: "cron.present", thing: cronThing, scope: "user", settings: []string{"name", "minute", "hour", "daymonth", "month", "dayweek", "special"}},
	{functions: "cron.absent", thing: cronThing, scope: "user", stance: absent},
	{functions: "cron.env_present", thing: "the cron variable", scope: "user", settings: []string{"value"}},
	{functions: "cron.env_absent", thing: "the cron variable", scope: "user", stance: absent},
	{functions: "cron.file", thing: "the crontab", key: "-", scope: "user", settings: []string{"name"}},
	{functions: "schedule.present", thing: "the scheduled job", settings: []string{"function", "seconds", "minutes", "hours", "days", "when", "cron", "job_args"}},
	{functions: "schedule.absent", thing: "the scheduled job", stance: absent},
	{functions: "sysctl.present", thing: "the kernel parameter", settings: []string{"value"}},
	{functions: "grains.present", thing: "the grain", settings: []string{"value"}},
	{functions: "alias.present", thing: "the mail alias", settings: []string{"target"}},
	{functions: "alias.absent", thing: "the mail alias", stance: absent},
	{functions: "alternatives.set", thing: "the alternative", settings: []string{"path"}},
	{functions: "timezone.system", thing: "the time zone", key: "-", settings: []string{"name"}},
	{functions: "locale.system", thing: "the system's locale", key: "-", settings: []string{"name"}},
	{functions: "host.present", thing: "the host", scope: "ip"},
	{functions: "host.absent", thing: "the host", scope: "ip", stance: absent},
	{functions: "host.only", thing: "the address", settings: []string{"hostnames"}},
	{functions: "mount.mounted", thing: "the mount point", settings: []string{"device", "fstype"}},
	{functions: "mount.unmounted", thing: "the mount point", stance: absent},
	{functions: "git.latest git.detached", thing: "the checkout", key: "target", settings: []string{"name", "rev"}},
	{functions: "user.present", thing: "the user", settings: []string{"uid", "gid", "home", "shell", "groups"}},
	{functions: "user.absent", thing: "the user", stance: absent},
	{functions: "group.present", thing: "the group", settings: []string{"gid", "members"}},
	{functions: "group.absent", thing: "the group", stance: absent},
	{functions: "ssh_auth.present", thing: "the SSH key", scope: "user"},
	{functions: "ssh_auth.absent", thing: "the SSH key", scope: "user", stance: absent},
	{functions: "pkg.installed pkg.latest", thing: "the package", key: "pkgs", settings: []string{"version"}},
	{functions: "pkg.removed pkg.purged", thing: "the package", key: "pkgs", stance: absent},
	{functions: "service.running", thing: "the service", settings: []string{"enable"}},
	{functions: "service.dead", thing: "the service", stance: absent},
	{functions: "service.enabled", thing: "the start at boot of"},
	{functions: "service.disabled", thing: "the start at boot of", stance: absent},
}, func(c *claim) string { return c.functions })

// subject is one thing on the minion.
type subject struct{ thing, name, scope string }

// claimant is a state's claim on a subject. earlier is one more than the index of the last claimant before it.
type claimant struct {
	*claim
	chunk             *highstate.Chunk
	position, earlier int
}

// A state is compared with this many earlier ones of its subject, which keeps the work linear.
const maxRivals = 8

// checkConflicts finds states that undo each other's work on every run.
func (v *Validator) checkConflicts(order []*highstate.Chunk) {
	if v.run.claimed == nil {
		v.run.claimed = map[subject]int{}
	}
	clear(v.run.claimed)
	v.run.claimants = v.run.claimants[:0]
	for position, c := range order {
		for _, on := range effectsOf(c).claims {
			now := claimant{on.claim, c, position, v.run.claimed[on.subject]}
			v.run.claimants = append(v.run.claimants, now)
			v.run.claimed[on.subject] = len(v.run.claimants)
			for i, n := now.earlier, 0; i > 0 && n < maxRivals && !v.reportConflict(order, on.subject, v.run.claimants[i-1], now); n++ {
				i = v.run.claimants[i-1].earlier
			}
		}
	}
}

type claimOn struct {
	claim   *claim
	subject subject
}

func claimsOf(c *highstate.Chunk) (all []claimOn) {
	for _, row := range claims[[2]string{c.State, c.Function}] {
		row.eachSubject(c, func(s subject) { all = append(all, claimOn{row, s}) })
	}
	return all
}

func (row *claim) eachSubject(c *highstate.Chunk, visit func(subject)) {
	s := subject{thing: row.thing, name: textOf(c, "name")}
	if row.scope == "user" && c.Arg("user") == nil {
		s.scope = "root"
	} else if row.scope != "" {
		if s.scope = textOf(c, row.scope); s.scope == "" {
			return
		}
	}
	switch {
	case row.thing == pathThing:
		s.name = pathOf(c, "name")
	case row.thing == cronThing && isTrue(c, "identifier") && value.IsScalar(c.Arg("identifier").Val):
		s.name = value.Str(c.Arg("identifier").Val)
	case row.thing == cronThing && mayBeTrue(c, "identifier"):
		return
	case row.key == "pkgs" && (c.Arg("sources") != nil || (row.stance == absent && c.Arg("version") != nil)):
		return
	case row.key == "pkgs" && c.Arg("pkgs") != nil:
		if list, ok := c.Arg("pkgs").Val.(*value.List); ok {
			for _, item := range list.Items {
				if s.name, _ = item.(string); s.name != "" {
					visit(s)
				}
			}
		}
		return
	case row.key == "-":
		s.name = row.key
	case row.key != "" && row.key != "pkgs":
		s.name = textOf(c, row.key)
	}
	if s.name != "" {
		visit(s)
	}
}

func (v *Validator) reportConflict(order []*highstate.Chunk, s subject, first, second claimant) bool {
	a, b := first.chunk, second.chunk
	if a == b || isGuarded(a) || isGuarded(b) {
		return false
	}
	how, hint := disagreement(first, second)
	if how == "" || ((first.stance == absent || second.stance == absent) && isProcedure(order[first.position:second.position+1])) {
		return false
	}
	// A command or a key may hold a secret.
	switch name := " " + value.Repr(s.name); {
	case s.thing == cronThing && second.stance == present && first.stance == present:
		how, hint = "have the same identifier, and are one cron job", "give each its own identifier; without one, the command is the identifier"
	case s.thing == cronThing || s.thing == "the SSH key" || s.name == "-":
		how = strings.Replace(how, "{}", s.thing, 1)
	case s.thing == pathThing:
		how = strings.Replace(how, "{}", s.name, 1)
	default:
		how = strings.Replace(how, "{}", s.thing+name, 1)
	}
	v.report(b, finding.New(diag.StateConflict, b.FunctionAt.Pos(), "'%s' and '%s' %s, so each run changes it twice", a.ID, b.ID, how).
		WithHint(hint).Also(a.FunctionAt.Pos(), "runs first"))
	return true
}

// isProcedure reports whether the first and last of some states look like steps that are meant: stop, work, start.
func isProcedure(steps []*highstate.Chunk) bool {
	first, last := steps[0], steps[len(steps)-1]
	works := func(c *highstate.Chunk) bool {
		return first.State == "service" || c.State == "cmd" || c.State == "module" || c.State == "archive"
	}
	return first.SLS == last.SLS && (requisite(last, "require", "watch") != nil || slices.ContainsFunc(steps[1:len(steps)-1], works))
}

// disagreement says what two states do to the thing {}, or is "" if they can both have their way.
func disagreement(first, second claimant) (how, hint string) {
	const keepOne = "keep one, and change it with extend or from pillar"
	if second.stance < first.stance {
		first, second = second, first
	}
	a, b := first.chunk, second.chunk
	switch {
	case (first.stance == absent) != (second.stance == absent) && second.stance != edited && !isFalse(a, "create") && !isFalse(b, "create"):
		return "disagree on {}: one is " + a.State + "." + a.Function + ", the other " + b.State + "." + b.Function, "keep one, or give one a condition"
	case first.stance == regularFile && second.stance == directory:
		return "want {} to be both a file and a folder", "keep one"
	case first.stance == regularFile && second.stance == edited && setsContents(a):
		return "both write {}: one sets all its contents, and the other edits them", "put the edit into the contents, or add `- replace: false` to the file.managed"
	case first.stance != second.stance:
		return "", ""
	case first.stance == regularFile && contentsDiffer(a, b):
		return "give {} different contents", keepOne
	}
	for _, key := range first.settings {
		if differ(a, b, key, first.thing == cronThing) {
			return "give {} a different " + key, keepOne
		}
	}
	return "", ""
}

var contentsKeys = strings.Fields("source contents contents_pillar contents_grains dataset dataset_pillar encoded_data context defaults")

func contentsDiffer(a, b *highstate.Chunk) bool {
	if a.Function == "managed" && b.Function != "managed" {
		a, b = b, a
	}
	if a.Function != b.Function && b.Function == "managed" {
		// Even a file.serialize that merges writes the whole file in its own way.
		return setsContents(b)
	}
	return setsContents(a) && setsContents(b) && slices.ContainsFunc(contentsKeys, func(key string) bool { return differ(a, b, key, true) })
}

func isFalse(c *highstate.Chunk, key string) bool { return c.Arg(key) != nil && !mayBeTrue(c, key) }

// setsContents reports whether a state surely replaces all that a file holds.
func setsContents(c *highstate.Chunk) bool {
	if c.Function != "managed" {
		return !mayBeTrue(c, "merge_if_exists")
	}
	return (c.Arg("replace") == nil || isTrue(c, "replace")) &&
		(isTrue(c, "source") || given(c, "contents") != nil || isTrue(c, "contents_pillar") || isTrue(c, "contents_grains"))
}

// differ reports whether two states surely disagree on an argument. To leave it out is to have no view, unless absence counts.
func differ(a, b *highstate.Chunk, key string, absenceCounts bool) bool {
	x, y := setting(a, key), setting(b, key)
	switch {
	case value.HoldsUnknown(x) || value.HoldsUnknown(y) || argrule.IsSlot(x) || argrule.IsSlot(y):
		return false
	case x == nil || y == nil:
		return absenceCounts && cmp.Or(x, y) != nil && cmp.Or(x, y) != "*"
	case key == "groups" || key == "members":
		// Each state removes what it does not list.
		return !isFalse(a, "remove_groups") && !isFalse(b, "remove_groups") && !slices.Equal(slices.Sorted(slices.Values(texts(x))), slices.Sorted(slices.Values(texts(y))))
	case strings.HasSuffix(key, "mode"):
		return saltlib.NormalMode(x) != saltlib.NormalMode(y)
	case value.IsNumber(x) != value.IsNumber(y) && (key == "user" || key == "group" || key == "gid"):
		// A name and a number may be one account.
		return false
	case value.IsScalar(x) && value.IsScalar(y):
		return !slices.Equal(strings.Fields(value.Str(x)), strings.Fields(value.Str(y)))
	}
	return !value.Equal(x, y)
}

func setting(c *highstate.Chunk, key string) value.Value {
	if name, isText := c.Name.(string); key == "name" && isText {
		return value.FromText(name)
	} else if arg := c.Arg(key); arg != nil {
		return arg.Val
	}
	return nil
}
