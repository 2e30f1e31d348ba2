package compare

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/validate"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/plan"
)

// Texts compares plans. It reads each part that they share once, and compares each pair of files once.
// The zero Texts is ready, and safe for concurrent use.
type Texts struct {
	known  sync.Map
	pieces [afterRunOrder]memo.Store[*piece]
}

// A larger file is not compared line by line, and a longer diff is cut.
const maxCompared, maxLines = 1 << 20, 1000

// fileKey tells a managed file from the minion's others. Where IDs are unknown, or a state has several forms, it takes the SLS and a count too.
type fileKey struct {
	id, destination, sls string
	count                int
}

func keysOf(files []validate.Deployed) []fileKey {
	keys, counts := make([]fileKey, len(files)), make(map[fileKey]int, len(files))
	for i, file := range files {
		key := fileKey{id: file.ID, destination: file.Destination}
		if value.IsPattern(file.ID) {
			key.sls = file.SLS
		}
		keys[i] = key
		keys[i].count = counts[key]
		counts[key]++
	}
	return keys
}

// compareFiles leaves out the files of states that came or went, which the states show already.
func (t *Texts) compareFiles(before, after []validate.Deployed) (changes []plan.FileChange) {
	if slices.EqualFunc(before, after, isSameFile) {
		return nil
	}
	old, oldStates, newStates := map[fileKey]*validate.Deployed{}, map[string]bool{}, map[string]bool{}
	oldKeys := keysOf(before)
	for i := range before {
		old[oldKeys[i]], oldStates[before[i].ID] = &before[i], true
	}
	for i, key := range keysOf(after) {
		now := &after[i]
		if was := old[key]; (was != nil && sumOf(was) != sumOf(now)) || (was == nil && now.InFolder && oldStates[now.ID]) {
			changes = append(changes, plan.FileChange{Path: value.Show(now.Destination), Diff: t.diff(was, now)})
		}
		delete(old, key)
		newStates[now.ID] = true
	}
	for i := range before {
		if was := &before[i]; was.InFolder && newStates[was.ID] && old[oldKeys[i]] != nil {
			changes = append(changes, plan.FileChange{Path: value.Show(was.Destination), Diff: "(no longer deployed)\n"})
		}
	}
	return changes
}

func isSameFile(a, b validate.Deployed) bool {
	return a.ID == b.ID && a.SLS == b.SLS && a.Destination == b.Destination && sumOf(&a) == sumOf(&b)
}

func sumOf(d *validate.Deployed) (sum [sha256.Size]byte) {
	switch {
	case d == nil:
		return sum
	case d.Text != nil:
		return d.Text.SHA256
	}
	return d.File.SHA256()
}

func textOf(d *validate.Deployed) (text string, isText bool) {
	switch {
	case d == nil:
	case d.Text != nil:
		text = string(d.Text.Append(nil))
	case d.File.Size() > maxCompared:
		return "", false
	default:
		text = d.File.Source().Text
	}
	if len(text) > maxCompared || strings.Contains(text, "\x00") {
		return "", false
	}
	return escapeInvalid(text), true
}

// escapeInvalid lets a text in another encoding, such as Latin-1, be compared by line.
func escapeInvalid(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&out, `\x%02x`, text[0])
		} else {
			out.WriteRune(r)
		}
		text = text[size:]
	}
	return out.String()
}

func (t *Texts) diff(before, after *validate.Deployed) string {
	if before != nil && before.Unrendered != after.Unrendered {
		return "(the template can be rendered on one side only)\n"
	}
	key := [2][sha256.Size]byte{sumOf(before), sumOf(after)}
	known, ok := t.known.Load(key)
	if !ok {
		known = hunks(before, after)
		t.known.Store(key, known)
	}
	if after.Unrendered {
		return "(the template itself, which could not be rendered)\n" + known.(string)
	}
	return known.(string)
}

func hunks(before, after *validate.Deployed) string {
	old, oldIsText := textOf(before)
	now, nowIsText := textOf(after)
	if !oldIsText || !nowIsText {
		return "(binary or large contents differ)\n"
	}
	unified, _ := udiff.ToUnified("", "", old, udiff.Lines(old, now), 1) // the edits are its own
	lines := strings.SplitAfter(unified, "\n")
	lines = lines[min(2, len(lines)):]
	if len(lines) > maxLines {
		lines = append(lines[:maxLines], fmt.Sprintf("(%d more lines; compare what saltern render prints for the two sides)\n", len(lines)-maxLines))
	}
	return strings.Join(lines, "")
}
