package value

import "slices"

// Journal remembers what live containers held, so that both sides of an unknown
// condition can start from the same data. Containers alias, so it works in place.
type Journal struct {
	before map[Value]Value
	order  []Value
	// Size counts the items that were copied.
	Size int
}

// mutable returns the list or dict that holds v's contents, or nil.
func mutable(v Value) Value {
	switch v := v.(type) {
	case *List, *Dict:
		return v
	case *Set:
		return &v.Members
	}
	return nil
}

// walk visits a container, and with deep those within it, each once.
func walk(v Value, deep bool, visit func(container Value)) {
	seen := map[Value]bool{}
	for stack := []Value{v}; len(stack) > 0; {
		c := mutable(stack[len(stack)-1])
		if stack = stack[:len(stack)-1]; c == nil || seen[c] {
			continue
		}
		if seen[c] = true; deep {
			if d, ok := c.(*Dict); ok {
				for _, e := range d.Entries() {
					stack = append(stack, e.Val)
				}
			} else {
				stack = append(stack, c.(*List).Items...)
			}
		}
		visit(c)
	}
}

// Save notes a container's contents before a change, and with deep those of the containers within it. j may be nil.
func (j *Journal) Save(v Value, deep bool) {
	if j == nil {
		return
	}
	walk(v, deep, func(c Value) {
		if j.before[c] == nil {
			j.note(c, shallow(c))
		}
	})
}

func (j *Journal) note(container, contents Value) {
	if j.before == nil {
		j.before = map[Value]Value{}
	}
	j.before[container], j.order, j.Size = contents, append(j.order, container), j.Size+Len(contents)
}

// Undo restores the saved containers. It returns a journal of what those that had changed held last.
func (j *Journal) Undo() (changes *Journal) {
	changes = &Journal{}
	for _, c := range j.order {
		if !sameContents(c, j.before[c]) {
			changes.note(c, shallow(c))
			setContents(c, j.before[c])
		}
	}
	return changes
}

// IsEmpty reports whether the journal holds no container.
func (j *Journal) IsEmpty() bool { return len(j.order) == 0 }

// Merge gives each container that either side changed what is true after both. join is given the values of a key that differ.
// j, which may be nil, notes the change in turn.
func (j *Journal) Merge(first, second *Journal, join func(a, b Value) Value) {
	contents := func(side *Journal, c Value) Value {
		if after := side.before[c]; after != nil {
			return after
		}
		return c
	}
	for i, c := range slices.Concat(first.order, second.order) {
		if i >= len(first.order) && first.before[c] != nil {
			continue
		}
		j.Save(c, false)
		if a, ok := contents(first, c).(*Dict); ok {
			setContents(c, joinDicts(a, contents(second, c).(*Dict), join))
		} else {
			setContents(c, NewList(joinItems(contents(first, c).(*List).Items, contents(second, c).(*List).Items, Identical)))
		}
	}
}

// Forget makes the contents of a container unknown, and with deep those of the containers within it.
func Forget(v Value, deep bool) {
	walk(v, deep, func(c Value) {
		if l, ok := c.(*List); !ok {
			setContents(c, DictOf(Rest, &Unknown{}))
		} else if !l.Tuple {
			setContents(c, NewList([]Value{Rest}))
		}
	})
}

func sameContents(a, b Value) bool {
	if l, ok := a.(*List); ok {
		return slices.EqualFunc(l.Items, b.(*List).Items, Identical)
	}
	return slices.EqualFunc(a.(*Dict).Entries(), b.(*Dict).entries, func(p, q Entry) bool { return Identical(p.Key, q.Key) && Identical(p.Val, q.Val) })
}

func setContents(container, contents Value) {
	if l, ok := container.(*List); ok {
		l.touch()
		l.Items = slices.Clone(contents.(*List).Items)
		return
	}
	d, from := container.(*Dict), contents.(*Dict)
	d.Entries()
	d.touch()
	d.entries, d.open, d.extra = slices.Clone(from.entries), from.open, nil
	d.reindex()
}
