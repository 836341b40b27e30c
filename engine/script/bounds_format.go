package script

import (
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.starlark.net/syntax"
)

// Neither an operator nor a string's method can be replaced by name, so the checks in front
// of % and format are written into a file's syntax tree.

// These predeclared names are not identifiers, so no file can use or hide them.
const (
	checkOperandName = "<operand>"
	guardFormatName  = "<format>"
)

// guardFormatting makes each % and each format of a file check the values that it prints.
func guardFormatting(file *syntax.File) {
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.BinaryExpr:
			if _, isLiteral := n.Y.(*syntax.Literal); n.Op == syntax.PERCENT && !isLiteral {
				n.Y = passThrough(checkOperandName, n.Y, n.OpPos)
			}
		case *syntax.AssignStmt:
			if n.Op == syntax.PERCENT_EQ {
				n.RHS = passThrough(checkOperandName, n.RHS, n.OpPos)
			}
		case *syntax.DotExpr:
			if n.Name.Name == "format" {
				n.X = passThrough(guardFormatName, n.X, n.Dot)
			}
		}
		return true
	})
}

// passThrough returns a call of the named function with an expression, at the given place.
func passThrough(name string, expression syntax.Expr, at syntax.Position) syntax.Expr {
	function := &syntax.Ident{NamePos: at, Name: name}
	return &syntax.CallExpr{Fn: function, Lparen: at, Args: []syntax.Expr{expression}, Rparen: at}
}

// checkOperand returns the right operand of %, unless it cannot be printed.
func checkOperand(c call) (starlark.Value, error) {
	if err := checkPrintable(c.args[0]); err != nil {
		return nil, fmt.Errorf("%s: %w", c.name, err)
	}
	return c.args[0], nil
}

// guardFormat returns what to take the attribute format from: a stand-in for a string, and
// any other value as it is.
func guardFormat(c call) (starlark.Value, error) {
	text, ok := c.args[0].(starlark.String)
	if !ok {
		return c.args[0], nil
	}
	method, err := text.Attr("format")
	if err != nil {
		return nil, err
	}
	format := builtin("format", func(c call) (starlark.Value, error) {
		for _, keyword := range c.kwargs {
			if err := checkPrintable(keyword[1]); err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
		}
		return guarded(method, checkPrintable).CallInternal(c.thread, c.args, c.kwargs)
	})
	members := starlark.StringDict{"format": format.BindReceiver(text)}
	return &starlarkstruct.Module{Name: "string", Members: members}, nil
}
