package pyworker

import (
	"os/exec"
	"path/filepath"
	"slices"
)

// sandbox is one way to shut a process off.
type sandbox struct {
	name    string
	command func(readable []string, program string, args ...string) *exec.Cmd
	// needsLandlock says that it leaves the files to Landlock, which the worker puts on itself.
	needsLandlock bool
}

var unconfined = sandbox{command: func(_ []string, program string, args ...string) *exec.Cmd { return exec.Command(program, args...) }}

// readable lists what Python needs to run. It leaves out /etc, /home and /var, where secrets are.
func (i installation) readable() []string {
	paths := slices.Concat(i.Prefixes, i.Path, []string{"/usr/lib", "/usr/lib64", "/usr/share", "/lib", "/lib64", "/etc/ld.so.cache", "/dev/urandom", "/proc/meminfo", "/proc/stat", i.Executable})
	if target, err := filepath.EvalSymlinks(i.Executable); err == nil {
		paths = append(paths, target)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) || path == "/" })
}
