package site

import "github.com/saltern/saltern/gitfs"

// Blame finds the commit that wrote a line, in whichever remote has the file. See gitfs.View.Blame.
func (s *State) Blame(commit, path, blob string, line int) (id string, about gitfs.Description) {
	for _, view := range s.views {
		if id = view.Blame(commit, path, blob, line); id != "" {
			about, _ = view.Describe(id) // it has just been read
			break
		}
	}
	return id, about
}
