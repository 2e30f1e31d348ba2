package ledger

// Has reports whether the reader's release has the file that a note misses.
func (r *Reader) Has(n *Note) bool {
	return n.lacks != nil && int(n.lacks.Env.Layer) < len(r.Layers) && r.Layers[n.lacks.Env.Layer].Tree(n.lacks.Env.Name).File(n.lacks.Path) != nil
}
