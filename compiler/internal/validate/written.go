package validate

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/argrule"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/saltlib"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/part"
)

// This file follows what Salt's file states do to their arguments before they write a file.

// writtenContents is the text that file.managed makes of contents, and then writes or renders.
func writtenContents(c *highstate.Chunk, contents value.Value) string {
	var text strings.Builder
	for _, item := range argrule.Entries(contents) {
		if raw, isBytes := item.(value.Bytes); isBytes {
			item = string(raw)
		}
		for _, line := range value.SplitLines(value.Str(item), false) {
			text.WriteString(line + "\n")
		}
	}
	if isFalse(c, "contents_newline") {
		return strings.TrimRight(text.String(), "\n")
	}
	return text.String()
}

// deployData notes and checks the file that a state makes of pillar or grains. parts holds the value of each path that arg names.
func (v *Validator) deployData(c *highstate.Chunk, known *checked, arg *highstate.Arg, parts []value.Value) {
	contents := parts[0]
	if value.HoldsUnknown(value.NewList(parts)) {
		return
	} else if _, isList := arg.Val.(*value.List); isList {
		joined := make([]string, len(parts))
		for i := range parts {
			joined[i] = value.Str(parts[i])
		}
		contents = strings.Join(joined, "\n")
	}
	if v.job.KeepTexts && engineOf(c, known) == "" {
		v.noteDeployed(Deployed{ID: c.ID, SLS: c.SLS, Destination: value.Str(c.Name), Text: part.New([]byte(writtenContents(c, contents)))})
	}
	v.renderInline(c, known, arg, contents)
}

// setFileVariables gives a template the arguments that its state does not take for itself, and the file's attributes.
func (k *checked) setFileVariables(d *value.Dict, c *highstate.Chunk, destination, url string) {
	isRecurse := c.State == "file" && c.Function == "recurse"
	for _, arg := range c.Args {
		// file.recurse hands the rest to file.managed, which takes its own from them.
		taken := k.signature.takes(arg.Key) || (isRecurse && managedTakes(arg.Key)) || (c.State == "file" && arg.Key == "env")
		if !taken && !slices.Contains(globalArguments, arg.Key) && !value.IsPattern(arg.Key) {
			d.Set(arg.Key, arg.Val)
		}
	}
	d.Set("name", value.FromText(destination))
	d.Set("source", url)
	for _, key := range []string{"user", "group", "attrs", "mode"} {
		if d.Set(key, nil); c.Arg(key) != nil {
			d.Set(key, c.Arg(key).Val)
		}
	}
	if owner := c.Arg("owner"); owner != nil && c.State == "file" && !mayBeTrue(c, "user") {
		d.Set("user", owner.Val)
	}
	if mode := c.Arg("file_mode"); mode != nil && mode.Val != nil && isRecurse {
		d.Set("mode", mode.Val)
	}
	if mode, _ := d.At("mode").(string); strings.EqualFold(mode, "keep") {
		d.Set("mode", nil)
	} else if !value.HoldsUnknown(d.At("mode")) {
		d.Set("mode", saltlib.NormalMode(d.At("mode")))
	}
}

func managedTakes(key string) bool {
	return catalogs[settings.Salt3006]()["file"].all()["managed"]().takes(key)
}
