package pyworker

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

var (
	bubblewrap = sandbox{name: "bubblewrap", command: inBubblewrap}
	namespaces = sandbox{name: "Landlock and namespaces", command: inNamespaces, needsLandlock: true}
	sandboxes  = []sandbox{bubblewrap, namespaces, unconfined}
)

func inBubblewrap(readable []string, program string, args ...string) *exec.Cmd {
	options := []string{"--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--dev", "/dev"}
	var bound []string
	for _, path := range slices.Sorted(slices.Values(readable)) {
		isWithin := func(dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }
		if !slices.ContainsFunc(bound, isWithin) && filepath.Dir(path) != "/dev" {
			options, bound = append(options, "--ro-bind-try", path, path), append(bound, path)
		}
	}
	return exec.Command("bwrap", slices.Concat(options, []string{"--remount-ro", "/dev", "--remount-ro", "/", "--", program}, args)...)
}

// nobody is the user that the worker is within its namespaces. As it is not root there, it keeps no capability.
const nobody = 65534

func inNamespaces(_ []string, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID | syscall.CLONE_NEWIPC | syscall.CLONE_NEWUTS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getgid(), Size: 1}},
	}
	return cmd
}
