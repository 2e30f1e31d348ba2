package report

import "fmt"

// Blamed goes on a sentence about a change with where it was made, as far as that is known.
func Blamed(file string, line int, commit, author, subject string) (text string) {
	if file != "" {
		text = fmt.Sprintf(", at %s:%d", file, line)
	}
	if commit != "" {
		text += fmt.Sprintf(", in commit %.10s by %s: %s", commit, author, subject)
	}
	return text
}
