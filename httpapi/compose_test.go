//go:build integration && linux

package httpapi

import (
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/testsite"
)

type service struct {
	Image, Build                 string
	Entrypoint, Command, Volumes []string
	Environment                  map[string]string
	Healthcheck                  struct{ Test []string }
	DependsOn                    map[string]any `yaml:"depends_on"`
	address, workdir             string
	isRunning                    bool
}

// composed runs the services of docker-compose.yml as plain processes. Each has an address of its own on loopback, and folders for its volumes.
type composed struct {
	Services map[string]*service
	t        *testing.T
	dir      string
	gitea    unprivileged
	programs map[string]string
}

// localize turns a container's host names and paths into this machine's.
func (c *composed) localize(name, text string) string {
	own := c.Services[name]
	pairs := []string{"0.0.0.0", own.address}
	for other, s := range c.Services {
		pairs = append(pairs, "//"+other+":", "//"+s.address+":")
	}
	for _, volume := range own.Volumes {
		from, to, _ := strings.Cut(strings.TrimSuffix(volume, ":ro"), ":")
		if place := filepath.Join(c.dir, "volumes", from); from[0] != '.' {
			pairs = append(pairs, to, place)
		} else {
			pairs = append(pairs, to, filepath.Join(c.dir, name, to))
		}
	}
	text = regexp.MustCompile(`\$\{SALTERN_ADMIN_TOKEN:[^}]*\}`).ReplaceAllString(text, adminToken)
	text = regexp.MustCompile(`\$\{EXAMPLE_PASSWORD:[^}]*\}`).ReplaceAllString(text, "1st-long-password")
	return strings.NewReplacer(pairs...).Replace(text)
}

func (c *composed) mount(name, volume string) {
	from, to, _ := strings.Cut(strings.TrimSuffix(volume, ":ro"), ":")
	if from[0] != '.' {
		must(c.t, os.MkdirAll(filepath.Join(c.dir, "volumes", from), 0o755))
		c.gitea.own(filepath.Join(c.dir, "volumes", from))
		return
	}
	from = filepath.Join("..", from)
	must(c.t, filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		place := filepath.Join(c.dir, name, to, strings.TrimPrefix(path, from))
		must(c.t, os.MkdirAll(filepath.Dir(place), 0o755))
		must(c.t, os.WriteFile(place, []byte(c.localize(name, string(text))), 0o644))
		return err
	}))
}

func (c *composed) command(name string, words ...string) *exec.Cmd {
	s, words := c.Services[name], slices.Clone(words)
	for i := range words {
		words[i] = c.localize(name, words[i])
	}
	if program := c.programs[words[0]]; program != "" {
		words[0] = program
	}
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Env = s.workdir, []string{"HOME=" + filepath.Join(c.dir, "volumes", name), "PATH=" + filepath.Dir(c.gitea.program) + ":" + os.Getenv("PATH")}
	for key, value := range s.Environment {
		cmd.Env = append(cmd.Env, key+"="+c.localize(name, value))
	}
	if name == "gitea" {
		c.gitea.become(cmd)
	}
	return cmd
}

// fromDockerfile reads the words of an instruction.
func fromDockerfile(t *testing.T, instruction string) (words []string) {
	text, err := os.ReadFile("../Dockerfile")
	must(t, err)
	must(t, yaml.Unmarshal(regexp.MustCompile(`(?m)^` + instruction + ` [^[]*(\[.*\])$`).FindSubmatch(text)[1], &words))
	return words
}

func (c *composed) up(names ...string) (stop func()) {
	var started []*exec.Cmd
	for _, name := range names {
		s := c.Services[name]
		if s.isRunning {
			continue
		}
		c.up(slices.Sorted(maps.Keys(s.DependsOn))...)
		for _, volume := range s.Volumes {
			c.mount(name, volume)
		}
		words, health := slices.Concat(s.Entrypoint, s.Command), s.Healthcheck.Test[min(len(s.Healthcheck.Test), 1):]
		switch s.isRunning, s.workdir = true, c.dir; {
		case s.Build != "" && s.Image != "":
			c.t.Fatalf("%s builds the tag %s, which another service may build at the same time", name, s.Image)
		case s.Build != "":
			words, health = slices.Concat(fromDockerfile(c.t, "ENTRYPOINT"), fromDockerfile(c.t, "CMD")), fromDockerfile(c.t, "HEALTHCHECK")
			s.workdir = filepath.Join(c.dir, name, "etc", "saltern")
		case strings.HasPrefix(s.Image, "nats:"):
			words = append([]string{"nats-server"}, words...)
		}
		started = append(started, c.command(name, words...))
		keepRunning(c.t, started[len(started)-1])
		eventually(c.t, name+" was healthy", func() bool { return len(health) == 0 || c.command(name, health...).Run() == nil })
	}
	return func() {
		for _, cmd := range started {
			kill(cmd)
		}
	}
}

func TestCompose(t *testing.T) {
	c := &composed{t: t, gitea: newUnprivileged(t), programs: map[string]string{"saltern": build(t, salternPackage, "saltern"), "nats-server": build(t, natsPackage, "nats-server")}}
	text, err := os.ReadFile("../docker-compose.yml")
	must(t, err)
	must(t, yaml.Unmarshal(text, c))
	c.dir = c.gitea.dir
	for i, name := range slices.Sorted(maps.Keys(c.Services)) {
		c.Services[name].address = fmt.Sprintf("127.45.%d.%d", os.Getpid()%250, 10+i)
	}
	server := func(name string) *harness {
		return &harness{t: t, Client: &api.Client{URL: "http://" + c.Services[name].address + ":4580", Token: adminToken, HTTP: http.DefaultClient}}
	}
	stopSingle := c.up("saltern")
	token, err := os.ReadFile(filepath.Join(c.dir, "volumes", "secrets", "forge.token"))
	must(t, err)
	g, repo := &gitea{t: t, url: "http://" + c.Services["gitea"].address + ":3000", token: strings.TrimSpace(string(token))}, testsite.NewRepo(t)
	repo.Git("remote", "set-url", "origin", strings.Replace(g.url, "//", "//ops:1st-long-password@", 1)+"/ops/site.git")
	repo.Git("pull", "-q", "origin", "main")
	servesPush := func(port string, names ...string) {
		commit := repo.Push(files{"pillar/web.sls": "web: {port: " + port + "}\ntls: {private_key: k}\n"})
		g.status(commit, "saltern/push", "success")
		for _, name := range names {
			eventually(t, name+" served the push", func() bool { return strings.Contains(server(name).get("/v1/plans/web1").body, `"port":`+port) })
		}
	}
	servesPush("8001", "saltern")
	stopSingle()
	c.up("saltern-a", "saltern-b")
	servesPush("8002", "saltern-a", "saltern-b")
}
