package tree

import (
	"crypto/sha256"
	"unique"

	"github.com/saltern/saltern/compiler/internal/archive"
)

// CodeEnv saves or restores an Env.
func CodeEnv(c *archive.Coder, env *Env) {
	archive.String(c, &env.Name)
	archive.Int(c, &env.Layer)
}

// CodeQuestions saves or restores Questions.
func CodeQuestions(c *archive.Coder, q *Questions) {
	names, isSet := "", *q != Questions{}
	if isSet {
		names = q.names.Value()
	}
	archive.Bool(c, &isSet)
	if archive.String(c, &names); c.IsReading() && isSet {
		q.names = unique.Make(names)
	}
}

// WasRead reports whether anything can rest on the file's contents, and not only on its names and size.
func (f *File) WasRead() bool { return f.Hash != nil || f.source.Load() != nil || f.sums.Load() != nil }

// IsSteady reports whether the text that was read has the file's hash. A large file is read once for each, and may change in between.
func (f *File) IsSteady() bool {
	text := f.source.Load()
	return text == nil || f.Hash != nil || f.Size() <= keptText || sha256.Sum256([]byte(text.Text)) == f.SHA256()
}
