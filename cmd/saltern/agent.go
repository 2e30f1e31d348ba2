package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/agent"
	"github.com/saltern/saltern/internal/textfile"
)

type agentFlags struct {
	agent.Agent
	agent.Request
	agent.Schedule
	joinTokenFile, pillar, saltCall, saltConfig, enrolAs string
	test, service, withinSalt                            bool
}

func agentCommand() *cobra.Command {
	var f agentFlags
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Fetch this minion's plan, and have the local Salt apply it",
		Long: `Send this minion's grains, answer the calls that its plan waits for, and have the local Salt apply the plan.

The first run needs --server and a join token, from SALTERN_JOIN_TOKEN or a file; later ones need neither.
It exits 1 if the plan cannot be compiled or a state fails, and 2 if it could not try.`,
		Example: `  SALTERN_JOIN_TOKEN=... saltern agent --server https://saltern.example.com:4580 --test
  saltern agent --sls web,db --pillar '{port: 8080}'
  saltern agent --service`,
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Server, "server", "", "the server's `URL`, or several with commas between (default: SALTERN_SERVER, or the one enrolled with)")
	flags.StringVar(&f.CAFile, "ca-file", "", "a `file` with the authority that signed the server's certificate")
	flags.StringVar(&f.joinTokenFile, "join-token-file", "", "a `file` with the join token")
	flags.StringVar(&f.Dir, "state-dir", usualStateDir(), "the `folder` for the token, the files and the last plan")
	flags.StringVar(&f.saltCall, "salt-call", "salt-call", "the `program` that starts Salt")
	flags.StringVar(&f.saltConfig, "salt-config-dir", "", "the `folder` of the minion's configuration (default: Salt's own)")
	flags.BoolVar(&f.test, "test", false, "only show what would change")
	flags.StringSliceVar(&f.SLS, "sls", nil, "apply these SLS `names` instead of the top file's")
	flags.StringVar(&f.pillar, "pillar", "", "a `mapping` in JSON or YAML to merge over the pillar")
	flags.StringVar(&f.Saltenv, "saltenv", "", "use the saltenv of this `name` instead of the minion's own")
	flags.BoolVar(&f.ReuseLast, "reuse-last-plan", false, "if the server is down, apply the last highstate again")
	flags.BoolVar(&f.service, "service", false, "keep running, and apply each new release")
	flags.DurationVar(&f.Interval, "interval", 30*time.Minute, "with --service, the longest `time` between runs")
	flags.DurationVar(&f.TestInterval, "test-interval", 0, "with --service, the `time` between tests that look for drift (default: none)")
	flags.DurationVar(&f.Splay, "splay", time.Minute, "with --service, the longest random `time` to wait before a run")
	flags.BoolVar(&f.withinSalt, "within-salt", false, "speak to the Salt job that started this, on standard input and output")
	_ = flags.MarkHidden("within-salt") // the flag exists
	flags.StringVar(&f.enrolAs, "prepare-enrolment", "", "make a secret for the minion of this `name`, and print its hash for the runner saltern.enrol")
	_ = flags.MarkHidden("prepare-enrolment") // the flag exists
	format := choiceFlag(cmd, "format", "the output", "text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if f.JSON = *format == "json"; flags.Changed("test") {
			f.Test = &f.test
		}
		if err := f.complete(cmd); err != nil {
			return err
		}
		if f.enrolAs != "" {
			answer, err := f.PrepareEnrolment(cmd.Context(), f.enrolAs, os.Getenv("SALTERN_CA"))
			if err == nil {
				_, err = fmt.Fprintln(f.Out, answer)
			}
			return err
		}
		if f.service {
			return f.Serve(cmd.Context(), f.Request, f.Schedule)
		}
		err := f.Run(cmd.Context(), f.Request)
		if errors.Is(err, agent.ErrFailed) {
			f.Warn(err.Error())
			return errTree
		}
		return err
	}
	return cmd
}

func (f *agentFlags) complete(cmd *cobra.Command) error {
	f.Server, f.JoinToken = cmp.Or(f.Server, os.Getenv("SALTERN_SERVER")), strings.TrimSpace(os.Getenv("SALTERN_JOIN_TOKEN"))
	if f.joinTokenFile != "" {
		text, err := textfile.Read(f.joinTokenFile, 1<<20)
		if f.JoinToken = strings.TrimSpace(text); err != nil {
			return fmt.Errorf("cannot read the join token %s: %w", f.joinTokenFile, err)
		}
	}
	if f.pillar != "" {
		text, err := compiler.YAMLToJSON(f.pillar)
		if f.Pillar = []byte(text); err != nil || !strings.HasPrefix(text, "{") {
			return errors.New("--pillar must be a mapping in JSON or YAML, such as '{port: 8080}'")
		}
	}
	if f.Interval <= 0 || f.Splay < 0 {
		return errors.New("--interval must be more than 0, and --splay not less")
	}
	if f.TestInterval < 0 || f.TestInterval >= f.Interval {
		return errors.New("--test-interval must be shorter than --interval, and not negative")
	}
	f.Out, f.Style = cmd.OutOrStdout(), styleFor(cmd.OutOrStdout())
	f.Warn = func(message string) { warn(cmd.ErrOrStderr(), strings.Join(strings.Fields(message), " ")) }
	f.StartSalt = func() (io.ReadWriteCloser, error) {
		return agent.SaltCall(f.saltCall, f.saltConfig, filepath.Join(f.Dir, "modules"), cmd.ErrOrStderr())
	}
	if f.withinSalt {
		f.Out, f.StartSalt = cmd.ErrOrStderr(), func() (io.ReadWriteCloser, error) { return standardStreams{os.Stdin, os.Stdout}, nil }
	}
	return nil
}

type standardStreams struct {
	io.Reader
	io.WriteCloser
}

func usualStateDir() string {
	if runtime.GOOS == "windows" {
		return filepath.Join(os.Getenv("ProgramData"), "saltern-agent")
	}
	return "/var/lib/saltern-agent"
}
