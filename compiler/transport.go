package compiler

import "github.com/saltern/saltern/compiler/internal/value"

// received returns pillar as the minion's templates get it. On the way from a master,
// its mappings become plain dicts, which the yaml filter sorts, and its values stop being aliases of one another.
func (w *worker) received(pillar *value.Dict) *value.Dict {
	if !w.build.settings.ViaMaster {
		return pillar
	}
	return unpacked(pillar, 0, new(int)).(*value.Dict)
}

func unpacked(v value.Value, depth int, count *int) value.Value {
	*count++
	value.CheckDepth(depth)
	value.CheckLength(*count)
	switch v := v.(type) {
	case *value.Dict:
		plain := value.NewDict(v.Len())
		for _, e := range v.Entries() {
			plain.Set(e.Key, unpacked(e.Val, depth+1, count))
		}
		return plain
	case *value.List:
		items := make([]value.Value, len(v.Items))
		for i, item := range v.Items {
			items[i] = unpacked(item, depth+1, count)
		}
		return value.NewList(items)
	}
	return v
}
