package main

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/live"
	"github.com/saltern/saltern/internal/report"
)

// watch checks a tree after each change until it is interrupted. It returns what judge makes of the last report.
func watch(cmd *cobra.Command, request live.Request, judge func(*diag.Report) error) error {
	out, outcome := cmd.OutOrStdout(), errUnfinished
	style, shown := styleFor(out), ""
	live.New(request, func(r *live.Result) {
		var text string
		switch {
		case r.Err != nil:
			text, outcome = "not checked: "+report.Printable(strings.Join(strings.Fields(r.Err.Error()), " "))+"\n", r.Err
		case r.Report == nil:
			for _, d := range rebased(r, &diag.Report{Diagnostics: found(r)}).Diagnostics {
				text += style.Diagnostic(&d) + "\n"
			}
			text, outcome = text+r.Progress()+"\n", errUnfinished
		default:
			text, outcome = style.Text(rebased(r, r.Report)), judge(r.Report)
		}
		// A log gets each text once. A terminal is drawn anew, so that the time shows that a change was seen.
		if heading := time.Now().Format("15:04:05") + " watching for changes; Ctrl-C ends it\n"; isTerminal(out) {
			_, _ = io.WriteString(out, "\x1b[H\x1b[2J"+text+heading)
		} else if text != shown {
			_, _ = io.WriteString(out, text+heading+"\n")
		}
		shown = text
	}).Run(cmd.Context())
	return outcome
}

var errUnfinished = errors.New("the last change was not checked in full")

// found lists what a result has, with a note in place of each that the change may have mended.
func found(r *live.Result) (all []diag.Diagnostic) {
	for _, d := range r.Diagnostics {
		if d.Doubtful {
			d.Severity, d.Possible, d.Message = diag.Note, false, live.DoubtfulPrefix+d.Message
		}
		all = append(all, d.Diagnostic)
	}
	diag.Sort(all)
	return all
}

// rebased returns a copy of a report with its paths from the current folder.
func rebased(r *live.Result, original *diag.Report) *diag.Report {
	own := *original
	own.Diagnostics = slices.Clone(own.Diagnostics)
	here, _ := os.Getwd()
	report.Rebase(&own, (&tree{r.View.Workspace()}).pathsStart(here), "")
	return &own
}
