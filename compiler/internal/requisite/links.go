package requisite

import (
	"cmp"
	"iter"
	"strings"

	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/source"
)

// Link is one requisite of a chunk on another.
type Link struct {
	Chunk, Target *highstate.Chunk
	Key           string
	// At is set for a listen_in, which is the one _in requisite that the lowstate leaves unresolved.
	At source.Loc
}

// Links yields the requisites of the lowstate that was ordered last.
func (r *Resolver) Links() iter.Seq[Link] {
	return func(yield func(Link) bool) {
		for i := range r.nodes {
			n := &r.nodes[i]
			for _, e := range append(r.listens(n), n.edges...) {
				for _, member := range e.group.members {
					link := Link{Chunk: n.Chunk, Target: member.Chunk, Key: e.key}
					if e.key == "listen_in" {
						link = Link{member.Chunk, n.Chunk, "listen", e.ref.At}
					}
					if e.kind != prerequired && !yield(link) {
						return
					}
				}
			}
		}
	}
}

func (r *Resolver) listens(n *node) (edges []edge) {
	for _, arg := range n.Requisites {
		for i := 0; strings.HasPrefix(arg.Key, "listen") && arg.Requisites != nil && i < len(arg.Requisites.Refs); i++ {
			ref := &arg.Requisites.Refs[i]
			if target, isText := ref.Target.(string); isText {
				edges = append(edges, edge{key: arg.Key, ref: ref, group: r.group(cmp.Or(ref.Module, "id"), target)})
			}
		}
	}
	return edges
}
