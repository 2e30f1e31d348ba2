package jinja

// walk visits a statement or an expression, and then its parts in the order in which they run.
// The parts are skipped if visit returns false.
func walk(node any, visit func(node any) bool) {
	if node != nil && visit(node) {
		walkParts(node, visit)
	}
}

func walkAll[T any](nodes []T, visit func(node any) bool) {
	for _, node := range nodes {
		walk(node, visit)
	}
}

func (a *arguments) walk(visit func(node any) bool) {
	walkAll(a.positional, visit)
	walkAll(a.keywords, visit)
	walk(a.star, visit)
	walk(a.starKeywords, visit)
}

func walkParts(node any, visit func(node any) bool) {
	each := func(parts ...expression) { walkAll(parts, visit) }
	switch n := node.(type) {
	case *printStmt:
		each(n.value)
	case *doStmt:
		each(n.value)
	case *setStmt:
		each(n.value)
		if n.target.owner != nil {
			each(n.target.owner)
		}
	case *ifStmt:
		for _, b := range n.branches {
			each(b.test)
			walkAll(b.body, visit)
		}
		walkAll(n.otherwise, visit)
	case *forStmt:
		each(n.items, n.test)
		walkAll(n.body, visit)
		walkAll(n.otherwise, visit)
	case *withStmt:
		each(n.values...)
		each(n.escape)
		walkAll(n.body, visit)
	case *blockStmt:
		walkAll(n.body, visit)
	case *fromStmt:
		each(n.name)
	case *includeStmt:
		each(n.name)
	case *extendsStmt:
		each(n.name)
	case *moduleExpr:
		each(n.name)
	case *macroExpr:
		each(n.defaults...)
		walkAll(n.body, visit)
	case *captureExpr:
		walkAll(n.body, visit)
		each(n.result)
	case *callExpr:
		each(n.callee)
		n.arguments.walk(visit)
	case *filterExpr:
		each(n.input)
		n.arguments.walk(visit)
	case *listExpr:
		each(n.items...)
	case *dictExpr:
		each(n.keys...)
		each(n.values...)
	case *conditionalExpr:
		each(n.test, n.then, n.otherwise)
	case *logicalExpr:
		each(n.left, n.right)
	case *binaryExpr:
		each(n.left, n.right)
	case *notExpr:
		each(n.operand)
	case *unaryExpr:
		each(n.operand)
	case *compareExpr:
		each(n.first)
		for _, c := range n.rest {
			each(c.operand)
		}
	case *concatExpr:
		each(n.parts...)
	case *attrExpr:
		each(n.owner)
	case *itemExpr:
		each(n.owner, n.key)
	case *sliceExpr:
		each(n.owner)
		each(n.bounds[:]...)
	}
}
