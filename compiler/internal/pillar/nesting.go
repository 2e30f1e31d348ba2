package pillar

// Nesting returns the name of the source's file, and the path that its includers put its data under, or "".
func (s Source) Nesting() (file, path string) {
	if at := s.doc.Start().Pos(); at.File != nil {
		file = at.File.Name
	}
	return file, s.keys
}
