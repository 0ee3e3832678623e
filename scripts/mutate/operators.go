package main

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
)

// edit puts other text in the place of a node.
type edit struct {
	node ast.Node
	text string
}

// swaps holds, for each operator, the near misses: boundaries, negations, logic and arithmetic.
var swaps = map[token.Token][]token.Token{
	token.LSS: {token.LEQ, token.GEQ}, token.LEQ: {token.LSS, token.GTR},
	token.GTR: {token.GEQ, token.LEQ}, token.GEQ: {token.GTR, token.LSS},
	token.EQL: {token.NEQ}, token.NEQ: {token.EQL},
	token.LAND: {token.LOR}, token.LOR: {token.LAND},
	token.ADD: {token.SUB}, token.SUB: {token.ADD}, token.MUL: {token.QUO}, token.QUO: {token.MUL},
	token.ADD_ASSIGN: {token.SUB_ASSIGN}, token.SUB_ASSIGN: {token.ADD_ASSIGN},
	token.INC: {token.DEC}, token.DEC: {token.INC},
}

var opposites = map[string]string{"true": "false", "false": "true", "min": "max", "max": "min"}

// edits returns the wrong edits that suit a node. Some of them will not compile.
func (p *source) edits(node ast.Node) (edits []edit) {
	add := func(node ast.Node, text string) { edits = append(edits, edit{node, text}) }
	remove := func(statements []ast.Stmt) {
		for _, statement := range statements {
			add(statement, "")
		}
	}
	switch n := node.(type) {
	case *ast.BinaryExpr:
		for _, op := range swaps[n.Op] {
			add(n, "(("+p.text(n.X)+") "+op.String()+" ("+p.text(n.Y)+"))")
		}
		if n.Op == token.LAND || n.Op == token.LOR {
			add(n, p.text(n.X))
			add(n, p.text(n.Y))
		}
	case *ast.UnaryExpr:
		if n.Op == token.NOT {
			add(n, p.text(n.X))
		}
	case *ast.AssignStmt:
		for _, op := range swaps[n.Tok] {
			add(n, p.text(n.Lhs[0])+" "+op.String()+" "+p.text(n.Rhs[0]))
		}
	case *ast.IncDecStmt:
		add(n, p.text(n.X)+swaps[n.Tok][0].String())
	case *ast.BasicLit:
		if n.Kind == token.INT {
			add(n, "("+n.Value+" + 1)")
		}
	case *ast.Ident:
		// A named constant is changed at each use, since the mutants share one copy of the declaration.
		if named, is := p.info.Uses[n].(*types.Const); is && named.Pkg() == p.types && named.Val().Kind() == constant.Int {
			add(n, "(2*"+n.Name+" + 1)")
		}
		if opposite := opposites[n.Name]; opposite != "" && p.info.Uses[n] == types.Universe.Lookup(n.Name) {
			add(n, opposite)
		}
	case *ast.BlockStmt:
		remove(n.List)
	case *ast.CaseClause:
		remove(n.Body)
	}
	return edits
}
