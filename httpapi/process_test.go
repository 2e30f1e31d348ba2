//go:build integration && unix

package httpapi

import (
	"cmp"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const salternPackage, natsPackage = "../cmd/saltern", "github.com/nats-io/nats-server/v2"

// build builds a command, for tests that need it as a process.
func build(t *testing.T, from, name string) string {
	program := filepath.Join(t.TempDir(), name)
	if out, err := exec.Command("go", "build", "-pgo=off", "-o", program, from).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return program
}

func freePort(t *testing.T) int {
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { must(t, probe.Close()) }()
	return probe.Addr().(*net.TCPAddr).Port
}

func daemon(t *testing.T, env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), env...)
	keepRunning(t, cmd)
	return cmd
}

// keepRunning starts a program in a process group of its own, which ends with the test.
func keepRunning(t *testing.T, cmd *exec.Cmd) {
	log := &lockedBuffer{}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Setpgid = true
	must(t, cmd.Start())
	t.Cleanup(func() {
		if kill(cmd); t.Failed() {
			text := log.String()
			t.Logf("%s:\n%s", strings.Join(cmd.Args, " "), text[max(len(text)-5000, 0):])
		}
	})
}

func kill(cmd *exec.Cmd) {
	if cmd.ProcessState == nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	}
}
