package notify

import (
	"fmt"
	"strings"
	"unicode"
)

var headlines = map[string]string{
	Hold: "%s is held", Promotion: "%s serves a new release", Rollback: "%s was rolled back",
	RolloutHalt: "The rollout on %s has stopped", RolloutWait: "The rollout on %s waits for approval", RolloutEnd: "The rollout on %s has ended",
}

// chatText reads the same in Slack's markup and in Mattermost's Markdown.
func chatText(e *Event) string {
	text := "saltern cannot fetch its sources."
	if e.Kind != FetchFailure {
		text = fmt.Sprintf(headlines[e.Kind], quoted(e.Saltenv))
		if e.Commit != "" {
			text += fmt.Sprintf(", at commit %s", quoted(fmt.Sprintf("%.10s", e.Commit)))
		}
		text += ", by " + quoted(e.By) + "."
	}
	for _, line := range []string{e.Detail, e.Why} {
		if line != "" {
			text += "\n" + quoted(line)
		}
	}
	return strings.TrimSpace(text + "\n" + e.URL)
}

// Slack reads mentions and links within code too, and Mattermost would show Slack's escapes as they are. So look-alikes take these signs' places.
var harmless = strings.NewReplacer("`", "'", "<", "‹", ">", "›", "@", "＠", "://", "꞉//", "&", "＆")

const maxQuoted = 1500

// quoted writes users' text as one line of code, where no markup counts.
func quoted(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	return fmt.Sprintf("`%.*s`", maxQuoted, harmless.Replace(strings.Join(words, " ")))
}
