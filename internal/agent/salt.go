package agent

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/saltmodules"
)

// salt is the channel to a running Salt: a line of JSON each way in turn. Salt may ask for the mine in the middle of a step.
type salt struct {
	channel io.ReadWriteCloser
	lines   *bufio.Reader
	mine    func(api.MineQuery) (api.MineData, error)
	hello   struct {
		ID     string
		Test   bool
		Pillar json.RawMessage
	}
}

const greeting, protocol = "saltern-channel ", "1"

type object = map[string]any

func openSalt(start func() (io.ReadWriteCloser, error), mine func(api.MineQuery) (api.MineData, error)) (*salt, error) {
	channel, err := start()
	if err != nil {
		return nil, err
	}
	s := &salt{channel: channel, lines: bufio.NewReader(channel), mine: mine}
	for printed := ""; ; {
		line, err := s.lines.ReadString('\n')
		version, greets := strings.CutPrefix(strings.TrimSpace(line), greeting)
		switch {
		case greets && version == protocol:
			return s, s.await("start", &s.hello)
		case greets:
			return s, errors.New("Salt has the modules of another version of saltern; run saltern install-modules again") //nolint:staticcheck // Salt is a name
		case err != nil:
			return s, fmt.Errorf("salt-call ended before it had loaded saltern's module %.500s", printed+line)
		case len(printed) < 500:
			printed += line
		}
	}
}

// do has Salt take one step.
func (s *salt) do(step string, with object, result any) error {
	if err := s.send(object{"step": step, "with": with}); err != nil {
		return fmt.Errorf("salt-call ended before the step %q: %w", step, err)
	}
	return s.await(step, result)
}

func (s *salt) send(message object) error { return json.NewEncoder(s.channel).Encode(message) }

func (s *salt) await(step string, result any) error {
	for {
		var message struct {
			Result json.RawMessage
			Error  string
			Mine   *api.MineQuery
		}
		line, err := s.lines.ReadBytes('\n')
		if err == nil {
			err = json.Unmarshal(line, &message)
		}
		switch {
		case err != nil:
			return fmt.Errorf("salt-call broke off in the step %q: %w", step, err)
		case message.Error != "":
			return fmt.Errorf("the step %q failed in Salt: %s", step, message.Error)
		case message.Mine == nil && result == nil:
			return nil
		case message.Mine == nil:
			return json.Unmarshal(message.Result, result)
		}
		data, err := s.mine(*message.Mine)
		answer := object{"result": data}
		if err != nil {
			answer = object{"error": err.Error()}
		}
		_ = s.send(answer) // the next read fails too
	}
}

func (s *salt) close() {
	if s != nil {
		_ = s.channel.Close() // the results have said all that its exit code could
	}
}

// SaltCall starts salt-call with our modules, which it writes to a folder. program and configDir may be "". Salt logs to log.
func SaltCall(program, configDir, modulesDir string, log io.Writer) (io.ReadWriteCloser, error) {
	if err := saltmodules.Install(modulesDir); err != nil {
		return nil, fmt.Errorf("cannot write the modules for Salt: %w", err)
	}
	// Grains are loaded later, with the release's own.
	cmd := exec.Command(cmp.Or(program, "salt-call"), "--local", "--skip-grains", "--out=json", "--module-dirs="+modulesDir)
	if configDir != "" {
		cmd.Args = append(cmd.Args, "--config-dir="+configDir)
	}
	cmd.Args, cmd.Stderr = append(cmd.Args, "saltern.work"), log
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "SALTERN_") || !strings.Contains(variable, "_TOKEN=") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		return nil, fmt.Errorf("cannot start Salt; install it, or name its salt-call with --salt-call: %w", err)
	}
	return &process{out, in, cmd}, nil
}

type process struct {
	io.Reader
	io.WriteCloser
	cmd *exec.Cmd
}

// Close lets Salt end by itself, so that no state is cut off half done.
func (p *process) Close() error { return errors.Join(p.WriteCloser.Close(), p.cmd.Wait()) }
