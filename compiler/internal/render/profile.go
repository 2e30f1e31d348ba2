package render

import (
	"cmp"
	"time"
)

// Profile holds figures by the name of a file.
type Profile map[string]*FileProfile

// FileProfile says what one file cost.
type FileProfile struct {
	Time             time.Duration
	Rendered, Reused int
	// Obstacle is the read that keeps its results from being shared.
	Obstacle string
}

func (p Profile) add(name string, spent time.Duration, reused bool, obstacle string) {
	f := p[name]
	if f == nil {
		f = &FileProfile{}
		p[name] = f
	}
	if f.Time += spent; reused {
		f.Reused++
	} else {
		f.Rendered++
	}
	if obstacle != "" {
		f.Obstacle = obstacle
	}
}

// Merge adds another session's figures.
func (p Profile) Merge(other Profile) {
	for name, more := range other {
		if f := p[name]; f == nil {
			p[name] = more
		} else {
			*f = FileProfile{f.Time + more.Time, f.Rendered + more.Rendered, f.Reused + more.Reused, cmp.Or(f.Obstacle, more.Obstacle)}
		}
	}
}
