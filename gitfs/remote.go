// Package gitfs mirrors git remotes, maps their refs to saltenvs as Salt's gitfs does, and lists a commit's files.
//
// A Mirror changes with each fetch. A View of it never does.
package gitfs

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/plumbing/transport/http"
	"github.com/go-git/go-git/v5/plumbing/transport/ssh"
)

// Remote is a repository, and the way to reach it.
type Remote struct {
	URL string
	// User and Password are for HTTPS. A token is a Password.
	User, Password string
	// CAFile adds authorities to the system's. InsecureAuth allows a password over plain HTTP beyond loopback.
	CAFile                   string
	SkipVerify, InsecureAuth bool
	// PrivateKey and KnownHosts are paths. Without them, the SSH agent and the user's known_hosts are used.
	PrivateKey, Passphrase, KnownHosts string
}

var userInfo = regexp.MustCompile(`(://)[^/\s]*@`)

// String is the URL without any credentials.
func (r Remote) String() string { return userInfo.ReplaceAllString(r.URL, "$1") }

// access is what go-git needs for a connection. It is made anew for each, so that changed files count.
type access struct {
	endpoint *transport.Endpoint
	auth     transport.AuthMethod
}

func (r Remote) access() (a access, err error) {
	endpoint, err := transport.NewEndpoint(r.URL)
	if err != nil {
		return a, errors.New("it is not a valid URL")
	}
	if a.endpoint, endpoint.InsecureSkipTLS = endpoint, r.SkipVerify; r.CAFile != "" {
		if endpoint.CaBundle, err = os.ReadFile(r.CAFile); err != nil {
			return a, err
		}
	}
	switch endpoint.Protocol {
	case "http", "https":
		user, password := cmp.Or(r.User, endpoint.User), cmp.Or(r.Password, endpoint.Password)
		if endpoint.User, endpoint.Password = "", ""; user+password == "" {
			return a, nil
		}
		isLoopback := endpoint.Host == "localhost" || net.ParseIP(strings.Trim(endpoint.Host, "[]")).IsLoopback()
		if endpoint.Protocol == "http" && !r.InsecureAuth && !isLoopback {
			return a, errors.New("its password would travel in the clear; use https, or set insecure_auth")
		}
		a.auth = &http.BasicAuth{Username: cmp.Or(user, "saltern"), Password: password}
	case "ssh":
		resolveAlias(endpoint, r.URL)
		a.auth, err = r.sshAuth(endpoint)
	}
	return a, err
}

// resolveAlias puts ssh_config's Hostname and Port into an endpoint, so that the host keys are those of the host that is dialled.
func resolveAlias(endpoint *transport.Endpoint, url string) {
	alias := endpoint.Host
	// As in ssh, the URL's own port comes first. go-git gives the short form, user@host:path, the port 22.
	namesPort := endpoint.Port != 0 && (endpoint.Port != ssh.DefaultPort || strings.Contains(url, "://"))
	if port, err := strconv.Atoi(ssh.DefaultSSHConfig.Get(alias, "Port")); err == nil && !namesPort {
		endpoint.Port = port
	}
	endpoint.Host = cmp.Or(strings.ReplaceAll(ssh.DefaultSSHConfig.Get(alias, "Hostname"), "%h", alias), alias)
}

func (r Remote) sshAuth(endpoint *transport.Endpoint) (transport.AuthMethod, error) {
	user := cmp.Or(endpoint.User, r.User, "git")
	var hosts ssh.HostKeyCallbackHelper
	var files []string
	if r.KnownHosts != "" {
		files = []string{r.KnownHosts}
	}
	known, err := ssh.NewKnownHostsDb(files...)
	if err != nil {
		return nil, fmt.Errorf("its host key cannot be checked; set known_hosts to a file that holds it (%w)", err)
	}
	hosts.HostKeyCallback = known.HostKeyCallback()
	hosts.HostKeyAlgorithms = known.HostKeyAlgorithms(net.JoinHostPort(strings.Trim(endpoint.Host, "[]"), fmt.Sprint(cmp.Or(endpoint.Port, 22))))
	if r.PrivateKey == "" {
		agent, err := ssh.NewSSHAgentAuth(user)
		if err != nil {
			return nil, fmt.Errorf("there is no privkey and no SSH agent (%w)", err)
		}
		agent.HostKeyCallbackHelper = hosts
		return agent, nil
	}
	keys, err := ssh.NewPublicKeysFromFile(user, r.PrivateKey, r.Passphrase)
	if err != nil {
		return nil, fmt.Errorf("its privkey cannot be used: %w", err)
	}
	keys.HostKeyCallbackHelper = hosts
	return keys, nil
}
