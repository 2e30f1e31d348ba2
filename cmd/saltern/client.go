package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/pem"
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
	flags.StringVar(&server, "server", "", "the server's `URL`, or several with commas between (default: SALTERN_SERVER, or the configuration's listen)")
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
	token := strings.TrimSpace(cmp.Or(os.Getenv("SALTERN_TOKEN"), os.Getenv("SALTERN_ADMIN_TOKEN")))
	var beside *config.Config
	// The local admin token goes only to the server that it belongs to, unless --config says so.
	if _, err := os.Stat(config.DefaultName); configFile != "" || (err == nil && server == "") {
		c, err := config.Load(cmp.Or(configFile, config.DefaultName))
		if err != nil {
			return nil, err
		}
		if server = cmp.Or(server, localURL(c)); token == "" {
			tokenFile = cmp.Or(tokenFile, pipeline.AdminTokenFile(c))
		}
		if caFile == "" && server == localURL(c) {
			beside = c
		}
		caFile = cmp.Or(caFile, c.TLSCert)
	}
	if tokenFile != "" {
		text, err := textfile.Read(tokenFile, 1<<20)
		if token = strings.TrimSpace(text); err != nil {
			return nil, fmt.Errorf("cannot read the token %s: %w", tokenFile, err)
		}
	}
	client, err := api.NewClient(cmp.Or(server, "http://127.0.0.1:4580"), token, caFile)
	if err == nil && token == "" {
		return nil, errors.New("there is no token; set SALTERN_TOKEN, or pass --token-file or the server's --config")
	}
	if err == nil && beside != nil {
		err = trustOwnCertificate(client, beside)
	}
	return client, err
}

// trustOwnCertificate accepts exactly the server's certificate, which is for its public name and not for the address that it has on this machine.
func trustOwnCertificate(client *api.Client, c *config.Config) error {
	if c.TLSCert == "" {
		return nil
	}
	text, err := os.ReadFile(c.TLSCert)
	own, _ := pem.Decode(text)
	if err != nil || own == nil {
		return fmt.Errorf("cannot read a PEM certificate from %s", c.TLSCert)
	}
	client.HTTP.Transport.(*http.Transport).TLSClientConfig = &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		if !bytes.Equal(state.PeerCertificates[0].Raw, own.Bytes) {
			return errors.New("its certificate is not the one in tls_cert")
		}
		return nil
	}}
	return nil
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
