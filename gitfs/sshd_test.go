//go:build integration && unix

package gitfs

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"

	"github.com/saltern/saltern/internal/testsite"
)

// sshConfig holds each setting under its host and key.
type sshConfig map[string]string

func (c sshConfig) Get(alias, key string) string {
	return cmp.Or(c[alias+" "+key], map[string]string{"Port": "22"}[key])
}

// serveOpenSSH runs sshd for each connection to a port on loopback. It has two host keys, and accepts the key "user".
func serveOpenSSH(t *testing.T, dir string) (port string) {
	program, err := exec.LookPath(cmp.Or(os.Getenv("SALTERN_TEST_SSHD"), "/usr/sbin/sshd"))
	must(t, err)
	for name, kind := range map[string]string{"user": "ed25519", "ed25519": "ed25519", "ecdsa": "ecdsa"} {
		must(t, exec.CommandContext(t.Context(), "ssh-keygen", "-q", "-N", "", "-t", kind, "-f", filepath.Join(dir, name)).Run())
	}
	files{"sshd_config": fmt.Sprintf("HostKey %s/ecdsa\nHostKey %[1]s/ed25519\nAuthorizedKeysFile %[1]s/user.pub\nStrictModes no\nUsePAM no\nPasswordAuthentication no\n", dir)}.WriteTo(t, dir)
	_, port, err = net.SplitHostPort(listen(t, func(connection net.Conn) {
		socket, _ := connection.(*net.TCPConn).File()
		cmd := exec.CommandContext(t.Context(), program, "-i", "-f", filepath.Join(dir, "sshd_config"), "-E", filepath.Join(dir, "log"))
		cmd.Stdin, cmd.Stdout = socket, socket
		_, _, _ = cmd.Run(), socket.Close(), connection.Close()
	}))
	must(t, err)
	return port
}

func TestOpenSSH(t *testing.T) {
	repo, dir := testsite.NewRepo(t), t.TempDir()
	port := serveOpenSSH(t, dir)
	defer func() {
		if log, _ := os.ReadFile(filepath.Join(dir, "log")); t.Failed() {
			t.Log(string(log))
		}
	}()
	account, err := user.Current()
	must(t, err)
	// Only the key that a client would not ask for first is known, and only under the host's real name.
	key, err := os.ReadFile(filepath.Join(dir, "ed25519.pub"))
	must(t, err)
	files{"hosts": "[127.0.0.1]:" + port + " " + string(key), "alias": "forge " + string(key)}.WriteTo(t, dir)
	usual := gitssh.DefaultSSHConfig
	defer func() { gitssh.DefaultSSHConfig = usual }()
	gitssh.DefaultSSHConfig = sshConfig{"forge Hostname": "127.0.0.1", "forge Port": port, "portless Hostname": "127.0.0.1"}
	remote := func(url, hosts string) Remote {
		return Remote{URL: strings.Replace(url, "USER", account.Username, 1) + repo.Bare, PrivateKey: filepath.Join(dir, "user"), KnownHosts: filepath.Join(dir, hosts)}
	}
	for _, url := range []string{"ssh://USER@127.0.0.1:" + port, "ssh://USER@forge", "USER@forge:", "ssh://USER@portless:" + port} {
		m := NewMirror(t.TempDir(), remote(url, "hosts"))
		for _, text := range []string{url, "later"} {
			repo.Push(files{"a": text})
			if got := contents(t, m, "main"); got["a"] != text {
				t.Errorf("%s gives %v", url, got)
			}
		}
	}
	refuses(t, remote("USER@forge:", "alias"), "key is unknown")
}
