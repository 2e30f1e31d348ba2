package web

import (
	"fmt"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/plan"
)

// drawing is a requisite graph laid out from left to right, with each connected piece in a band of its own.
type drawing struct {
	Width, Height int
	Boxes         []*box
	Arrows        []arrow
	// Omitted counts the requisites that did not fit.
	Omitted int
}

type box struct {
	plan.State
	X, Y int
	// Label is the ID, or the name where an ID has several.
	Link, Label string

	position, column int
	before, beside   []*box
}

// Heading is the function, cut to the box's width.
func (b *box) Heading() string { return elide(maxLabel+2, b.Function) }

type arrow struct{ Path, Kind, Label string }

const (
	boxWidth, boxHeight, columnStep, rowStep = 200, 40, 260, 56
	maxBoxes, maxArrows                      = 120, 300
	maxLabel                                 = 25
)

// draw shows the requisites of the states from first to last, with whatever they lead to. It gives nil if there are none.
func draw(g *plan.Graph, first, last int, linkTo func(runs int) string) *drawing {
	d, boxes := &drawing{}, map[int]*box{}
	alike := map[[2]string]int{}
	for _, s := range g.States {
		alike[[2]string{s.ID, s.Function}]++
	}
	labelOf := func(s plan.State) string {
		if alike[[2]string{s.ID, s.Function}] > 1 {
			return elide(maxLabel, s.Name)
		}
		return elide(maxLabel, s.ID)
	}
	var edges []plan.Edge
	for _, e := range g.Edges {
		switch {
		case e.To < first || e.To >= last || e.From == e.To:
			continue
		case len(edges) == maxArrows || (len(boxes) >= maxBoxes && (boxes[e.From] == nil || boxes[e.To] == nil)):
			d.Omitted++
			continue
		}
		for _, i := range []int{e.From, e.To} {
			if boxes[i] == nil {
				boxes[i] = &box{State: g.States[i], Link: linkTo(i + 1), Label: labelOf(g.States[i]), position: i}
				d.Boxes = append(d.Boxes, boxes[i])
			}
		}
		// Columns follow the run order, so a cycle or a prereq is an arrow that points back.
		early, late := boxes[min(e.From, e.To)], boxes[max(e.From, e.To)]
		edges, late.before, early.beside, late.beside = append(edges, e), append(late.before, early), append(early.beside, late), append(late.beside, early)
	}
	if edges == nil {
		return nil
	}
	slices.SortFunc(d.Boxes, func(a, b *box) int { return a.position - b.position })
	placed := map[*box]bool{}
	for _, b := range d.Boxes {
		if !placed[b] {
			d.place(pieceOf(b, placed))
		}
	}
	for _, e := range edges {
		d.Arrows = append(d.Arrows, arrowOf(boxes[e.From], boxes[e.To], e.Requisite))
	}
	return d
}

func pieceOf(start *box, seen map[*box]bool) []*box {
	piece := []*box{start}
	seen[start] = true
	for i := 0; i < len(piece); i++ {
		for _, other := range piece[i].beside {
			if !seen[other] {
				seen[other], piece = true, append(piece, other)
			}
		}
	}
	slices.SortFunc(piece, func(a, b *box) int { return a.position - b.position })
	return piece
}

// place puts each box to the right of all that it follows, and as near to their height as is free.
func (d *drawing) place(piece []*box) {
	top, taken := d.Height+8, map[[2]int]bool{}
	for _, b := range piece {
		row := 0
		for _, earlier := range b.before {
			if earlier.column >= b.column {
				b.column, row = earlier.column+1, (earlier.Y-top)/rowStep
			}
		}
		for taken[[2]int{b.column, row}] {
			row++
		}
		taken[[2]int{b.column, row}], b.X, b.Y = true, 4+b.column*columnStep, top+row*rowStep
		d.Width, d.Height = max(d.Width, b.X+boxWidth+4), max(d.Height, b.Y+rowStep)
	}
}

func arrowOf(from, to *box, requisite string) arrow {
	x1, x2, gap := from.X+boxWidth, to.X, columnStep-boxWidth
	if to.column <= from.column {
		x1, x2, gap = from.X, to.X+boxWidth, -gap
	}
	y1, y2 := from.Y+boxHeight/2, to.Y+boxHeight/2
	curve := func(x, fromY, toY int) string {
		return fmt.Sprintf("C%d %d %d %d %d %[4]d", x+gap/2, fromY, x+gap/4, toY, x+gap*4/5)
	}
	path := curve(x1, y1, y2)
	// An arrow that skips columns runs between two rows, so that it never seems to end at a box on its way.
	if x1+gap != x2 {
		lane := to.Y - (rowStep-boxHeight)/2
		path = fmt.Sprintf("%sH%d%s", curve(x1, y1, lane), x2-gap, curve(x2-gap, lane, y2))
	}
	kind, _, _ := strings.Cut(requisite, "_")
	return arrow{fmt.Sprintf("M%d %d%sH%d", x1, y1, path, x2), kind, requisite}
}
