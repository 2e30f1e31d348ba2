package jinja

import (
	"sync"

	"github.com/nikolalohinski/gonja/v2/config"
	"github.com/nikolalohinski/gonja/v2/tokens"
)

// shape is the tokens of a masked tag. Most tags share theirs with many others, so gonja reads each shape once.
type shape []shapeToken

// shapeToken has the kind endOfFile where gonja could read no further.
type shapeToken struct {
	kind tokenKind
	size uint8
}

var knownShapes struct {
	sync.Mutex
	byMask map[string]shape
}

// The bounds of what is remembered.
const maxShapes, maxMask = 20_000, 400

// shapesOf returns the shape of each tag in masked.
func shapesOf(masked []byte, ends []int) []shape {
	shapes := make([]shape, len(ends))
	var unknown []byte
	var order []string
	waiting := map[string][]int{}
	knownShapes.Lock()
	start := 0
	for i, end := range ends {
		mask := masked[start:end]
		known, ok := knownShapes.byMask[string(mask)]
		if shapes[i], start = known, end; ok {
			continue
		}
		key := string(mask)
		if waiting[key] == nil {
			unknown, order = append(unknown, mask...), append(order, key)
		}
		waiting[key] = append(waiting[key], i)
	}
	knownShapes.Unlock()
	if order == nil {
		return shapes
	}
	stream := tokens.LexAll(string(unknown), config.New())
	for _, mask := range order {
		read, whole := readShape(stream)
		for _, i := range waiting[mask] {
			shapes[i] = read
		}
		if whole && len(mask) <= maxMask {
			remember(mask, read)
		}
	}
	return shapes
}

func remember(mask string, s shape) {
	knownShapes.Lock()
	defer knownShapes.Unlock()
	if knownShapes.byMask == nil || len(knownShapes.byMask) >= maxShapes {
		knownShapes.byMask = map[string]shape{}
	}
	knownShapes.byMask[mask] = s
}

func readShape(stream *tokens.Stream) (s shape, whole bool) {
	stream.Next()
	for t := stream.Next(); t.Type != tokens.VariableEnd; t = stream.Next() {
		kind := operatorToken
		switch t.Type {
		case tokens.Name:
			kind = nameToken
		case tokens.Integer:
			kind = numberToken
		case tokens.String:
			kind = stringToken
		case tokens.Error, tokens.EOF:
			return append(s, shapeToken{}), false
		}
		s = append(s, shapeToken{kind, uint8(len(t.Val))})
	}
	return s, true
}
