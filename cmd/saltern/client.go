package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/pipeline"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/textfile"
)

// session is one command's use of a server.
type session struct {
	*api.Client
	ctx    context.Context
	args   []string
	cmd    *cobra.Command
	asJSON bool
}

// remote makes a command that calls a server.
func remote(use, short string, args cobra.PositionalArgs, run func(*session) error) *cobra.Command {
	var server, tokenFile, caFile, configFile string
	cmd := &cobra.Command{Use: use, Short: short, Args: args}
	flags := cmd.Flags()
	flags.StringVar(&server, "server", "", "the server's `URL` (default: SALTERN_SERVER, or the configuration's listen)")
	flags.StringVar(&tokenFile, "token-file", "", "a `file` with the token (default: SALTERN_TOKEN, SALTERN_ADMIN_TOKEN, or the data folder's)")
	flags.StringVar(&caFile, "ca-file", "", "a `file` with the authority that signed the server's certificate")
	flags.StringVarP(&configFile, "config", "c", "", "the server's configuration `file`, when run beside it (default: saltern.yaml)")
	format := choiceFlag(cmd, "format", "the output", "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := connect(cmp.Or(server, os.Getenv("SALTERN_SERVER")), tokenFile, caFile, configFile)
		if err != nil {
			return err
		}
		return run(&session{client, cmd.Context(), args, cmd, *format == "json"})
	}
	return cmd
}

func connect(server, tokenFile, caFile, configFile string) (*api.Client, error) {
	client := &api.Client{URL: server, Token: strings.TrimSpace(cmp.Or(os.Getenv("SALTERN_TOKEN"), os.Getenv("SALTERN_ADMIN_TOKEN")))}
	// The local admin token goes only to the server that it belongs to, unless --config says so.
	if _, err := os.Stat(config.DefaultName); configFile != "" || (err == nil && server == "") {
		c, err := config.Load(cmp.Or(configFile, config.DefaultName))
		if err != nil {
			return nil, err
		}
		if client.URL = cmp.Or(server, localURL(c)); client.Token == "" {
			tokenFile = cmp.Or(tokenFile, pipeline.AdminTokenFile(c))
		}
		caFile = cmp.Or(caFile, c.TLSCert)
	}
	if tokenFile != "" {
		text, err := textfile.Read(tokenFile, 1<<20)
		if client.Token = strings.TrimSpace(text); err != nil {
			return nil, fmt.Errorf("cannot read the token %s: %w", tokenFile, err)
		}
	}
	if client.URL = cmp.Or(client.URL, "http://127.0.0.1:4580"); !strings.Contains(client.URL, "://") {
		return nil, fmt.Errorf("the server %q must start with http:// or https://", client.URL)
	}
	if client.Token == "" {
		return nil, errors.New("there is no token; set SALTERN_TOKEN, or pass --token-file or the server's --config")
	}
	if caFile == "" {
		return client, nil
	}
	authorities, err := x509.SystemCertPool()
	if err != nil {
		authorities = x509.NewCertPool()
	}
	if text, err := os.ReadFile(caFile); err != nil || !authorities.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("cannot read a PEM certificate from %s", caFile)
	}
	client.HTTP = &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: authorities}}}
	return client, nil
}

func localURL(c *config.Config) string {
	host, port, _ := net.SplitHostPort(c.Listen) // the configuration has checked it
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	if c.TLSCert != "" {
		return "https://" + net.JoinHostPort(host, port)
	}
	return "http://" + net.JoinHostPort(host, port)
}

// show prints an answer as JSON, or as the text that write makes of it.
func show[T any](s *session, answer T, err error, write func(out io.Writer)) error {
	if err != nil {
		return err
	}
	if s.asJSON {
		return report.WriteJSON(s.cmd.OutOrStdout(), answer)
	}
	out := tabwriter.NewWriter(s.cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	write(out)
	return out.Flush()
}

// row writes one line of a table. show's Flush reports a failure.
func row(out io.Writer, cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if at, ok := cell.(time.Time); ok {
			if cell = ""; !at.IsZero() {
				cell = at.Local().Format(time.DateTime)
			}
		}
		texts[i] = report.Printable(fmt.Sprint(cell))
	}
	_, _ = io.WriteString(out, strings.Join(texts, "\t")+"\n")
}

func short(id string) string { return cmp.Or(id[:min(len(id), 10)], "-") }

func saltenvFlag(cmd *cobra.Command, into *string) *cobra.Command {
	cmd.Flags().StringVar(into, "saltenv", "", "the saltenv's `name` (default: base)")
	return cmd
}

// group makes a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}
