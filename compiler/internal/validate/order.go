package validate

import (
	"path"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/value"
)

// need says which arguments of some functions name a user, a group or a folder that must exist.
type need struct {
	functions, thing string
	keys             []string
}

const userThing, groupThing, folderThing = "user", "group", "folder"

const ownedFunctions = "file.managed file.directory file.recurse file.symlink file.hardlink file.serialize file.copy archive.extracted"

var needs = byFunction([]need{
	{ownedFunctions + " cron.present cron.file cron.env_present ssh_auth.present ssh_auth.manage ssh_known_hosts.present git.latest git.detached git.cloned git.present git.config_set pip.installed virtualenv.managed", userThing, []string{"user"}},
	{"cmd.run cmd.script", userThing, []string{"runas"}},
	{"group.present", userThing, []string{"members", "addusers"}},
	{ownedFunctions, groupThing, []string{"group"}},
	{"user.present", groupThing, []string{"groups", "gid"}},
	{"cmd.run cmd.script", folderThing, []string{"cwd"}},
	// These need the folder above their name, unless they have makedirs.
	{"file.managed file.directory file.symlink file.serialize file.touch file.copy", folderThing, []string{"name"}},
}, func(n *need) string { return n.functions })

// usual lists the accounts and folders that a new machine is likely to have. A state for one only adjusts it.
var usual = func() map[string]bool {
	all := map[string]bool{}
	for name := range strings.FieldsSeq(`root nobody nogroup daemon bin sys adm wheel sudo users staff mail www-data www backup operator
		audio video disk dialout plugdev cdrom tty lp games man news uucp shadow utmp syslog systemd-journal ubuntu vagrant ec2-user
		/ /etc /opt /srv /var /tmp /usr /run /mnt /home /root /boot /media /root/.ssh /usr/bin /usr/sbin /usr/lib /usr/share /usr/src /usr/local
		/usr/local/bin /usr/local/sbin /usr/local/etc /usr/local/lib /usr/local/share /usr/local/src /var/lib /var/log /var/run /var/tmp /var/cache
		/var/spool /var/backups /etc/default /etc/sysconfig /etc/ssh /etc/ssl /etc/ssl/certs /etc/ssl/private /etc/pki /etc/salt /etc/salt/minion.d
		/etc/systemd /etc/systemd/system /etc/systemd/network /etc/sudoers.d /etc/cron.d /etc/cron.hourly /etc/cron.daily /etc/cron.weekly
		/etc/cron.monthly /etc/profile.d /etc/sysctl.d /etc/modprobe.d /etc/logrotate.d /etc/rsyslog.d /etc/pam.d /etc/security /etc/skel
		/etc/yum.repos.d /etc/apt /etc/apt/sources.list.d /etc/apt/preferences.d /etc/apt/apt.conf.d /etc/apt/keyrings /usr/share/keyrings`) {
		all[name] = true
	}
	return all
}()

// checkOrder finds a user, group or folder that is needed before the state that makes it has run.
func (v *Validator) checkOrder(order []*highstate.Chunk) {
	if v.run.makers == nil {
		v.run.makers = map[[2]string]int{}
	}
	clear(v.run.makers)
	for i, c := range slices.Backward(order) {
		switch {
		case c.State == "user" && c.Function == "present":
			v.run.makers[[2]string{userThing, textOf(c, "name")}] = i
			// Most systems give a new user a group of the same name.
			if given(c, "gid") == nil && !isFalse(c, "usergroup") {
				v.run.makers[[2]string{groupThing, textOf(c, "name")}] = i
			}
		case c.State == "group" && c.Function == "present":
			v.run.makers[[2]string{groupThing, textOf(c, "name")}] = i
		case c.State == "file" && c.Function == "directory":
			v.run.makers[[2]string{folderThing, pathOf(c, "name")}] = i
		}
	}
	// Each early use costs a pass over the states before it, so a flood of them is cut short.
	budget := 200
	for i, c := range order {
		for _, n := range effectsOf(c).needs {
			if maker := v.run.makers[[2]string{n.thing, n.name}]; maker > i && budget > 0 {
				budget--
				v.reportEarly(order[:i], c, order[maker], n.key, n.thing, n.name)
			}
		}
	}
}

// needOf is a thing that the argument key names.
type needOf struct{ key, thing, name string }

// needsOf lists what a state needs that a new machine may lack.
func needsOf(c *highstate.Chunk) (all []needOf) {
	for _, n := range needs[[2]string{c.State, c.Function}] {
		for _, key := range n.keys {
			n.eachName(c, key, func(name string) {
				if name != "" && !usual[name] {
					all = append(all, needOf{key, n.thing, name})
				}
			})
		}
	}
	return all
}

func (n *need) eachName(c *highstate.Chunk, key string, visit func(string)) {
	switch arg := c.Arg(key); {
	case key == "name":
		if file := pathOf(c, key); file != "" && !mayBeTrue(c, "makedirs") && !isFalse(c, "create") {
			visit(path.Dir(file))
		}
	case arg == nil:
	case n.thing == folderThing:
		visit(pathOf(c, key))
	case value.IsScalar(arg.Val):
		visit(textOf(c, key))
	default:
		for _, name := range texts(arg.Val) {
			visit(name)
		}
	}
}

func (v *Validator) reportEarly(before []*highstate.Chunk, c, maker *highstate.Chunk, key, thing, name string) {
	if isGuarded(c) || !isSure(c) || !isSure(maker) || slices.ContainsFunc(before, func(earlier *highstate.Chunk) bool { return mayMake(earlier, c, thing, name) }) {
		return
	}
	at := c.NameAt
	if arg := c.Arg(key); arg != nil {
		at = arg.At
	}
	v.report(c, finding.New(diag.UsedBeforeMade, at.Pos(), "'%s' needs the %s %s, which '%s' makes later, so the first run on a new machine fails", c.ID, thing, value.Repr(name), maker.ID).
		WithHint("add `- require: ["+maker.State+": "+maker.ID+"]`").Also(maker.FunctionAt.Pos(), "made here"))
}

// mayMake reports whether an earlier state may bring about what a state needs, as a package does with its user and folders.
func mayMake(earlier, c *highstate.Chunk, thing, name string) bool {
	formula := func(c *highstate.Chunk) string {
		first, _, _ := strings.Cut(c.SLS, ".")
		return first
	}
	switch own, isText := earlier.Name.(string); {
	case !isText || value.IsPattern(own):
		return true
	case earlier.State == "pkg" && (earlier.Function == "installed" || earlier.Function == "latest"):
		packages := []string{own}
		if arg := earlier.Arg("pkgs"); arg != nil {
			packages = append(packages, texts(arg.Val)...)
		}
		return formula(earlier) == formula(c) || slices.ContainsFunc(packages, func(pkg string) bool {
			stem, _, _ := strings.Cut(pkg, "-")
			return strings.Contains(pkg, name) || (len(stem) > 2 && strings.Contains(name, strings.TrimRight(stem, "0123456789.")))
		})
	case earlier.State == "cmd" || earlier.State == "module":
		return formula(earlier) == formula(c) || strings.Contains(own, name)
	case thing != folderThing || (earlier.State == "file" && earlier.Function == "absent"):
		return false
	}
	for _, key := range []string{"name", "target", "home"} {
		made := pathOf(earlier, key)
		fillsFolder := earlier.State != "file" || earlier.Function == "recurse" || earlier.Function == "copy" || earlier.Function == "symlink"
		if made == name || (made != "" && fillsFolder && isUnder(name, made)) || (isUnder(made, name) && (fillsFolder || mayBeTrue(earlier, "makedirs"))) {
			return true
		}
	}
	return earlier.State == "user" && path.Base(name) == earlier.Name
}
