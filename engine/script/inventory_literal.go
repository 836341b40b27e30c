package script

import (
	"math/big"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/awf/awf/internal/lazy"
)

// maxLiteral is the length of the longest value that is parsed. It bounds how deeply one can nest.
const maxLiteral = 64 << 10

// variableValue returns the value of an inventory's variable. As in Ansible, text that is
// a Python literal stands for that value, and any other text for itself.
func variableValue(text string) starlark.Value {
	if len(text) > maxLiteral {
		return starlark.String(text)
	}
	expr, err := new(syntax.FileOptions).ParseExpr("", asStarlark(strings.TrimSpace(text)), 0)
	if err != nil {
		return starlark.String(text)
	}
	if value := literal(expr); value != nil {
		return value
	}
	return starlark.String(text)
}

// pythonToken matches a string with its prefix, or a run of the characters of names and numbers.
var pythonToken = lazy.Regexp(`[rR]?(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|[\w.]+`)

// groupedNumber matches a number that may have an underscore between two digits.
var groupedNumber = lazy.Regexp(`^\d+(_\d+)*(\.\d+(_\d+)*)?$`)

// asStarlark rewrites the literals that Python accepts and Starlark does not.
func asStarlark(python string) string {
	return pythonToken().ReplaceAllStringFunc(python, func(token string) string {
		switch {
		case token[0] == '"' || token[0] == '\'':
			return keepUnknownEscapes(token)
		case strings.Trim(token, "0") == "":
			return "0"
		case groupedNumber().MatchString(token):
			return strings.ReplaceAll(token, "_", "")
		}
		return token
	})
}

// keepUnknownEscapes doubles each backslash that Python keeps because it starts no escape, as in '\d'.
func keepUnknownEscapes(quoted string) string {
	var kept strings.Builder
	escaped := false
	for _, r := range quoted {
		if escaped && !strings.ContainsRune(`\'"abfnrtvxuU01234567`, r) {
			kept.WriteByte('\\')
		}
		kept.WriteRune(r)
		escaped = !escaped && r == '\\'
	}
	return kept.String()
}

// literal returns the value of an expression, or nil unless it is made of literals alone.
func literal(expr syntax.Expr) starlark.Value {
	switch e := expr.(type) {
	case *syntax.Literal:
		return scalar(e)
	case *syntax.Ident:
		if e.Name == "True" || e.Name == "False" || e.Name == "None" {
			return starlark.Universe[e.Name]
		}
	case *syntax.ParenExpr:
		return literal(e.X)
	case *syntax.UnaryExpr:
		return signedNumber(e)
	case *syntax.ListExpr:
		return literalList(e.List)
	case *syntax.TupleExpr:
		return literalList(e.List)
	case *syntax.DictExpr:
		return literalDict(e.List)
	}
	return nil
}

func scalar(e *syntax.Literal) starlark.Value {
	switch v := e.Value.(type) {
	case string:
		return starlark.String(v)
	case int64:
		return starlark.MakeInt64(v)
	case *big.Int:
		return starlark.MakeBigInt(v)
	case float64:
		return starlark.Float(v)
	}
	return nil
}

func signedNumber(e *syntax.UnaryExpr) starlark.Value {
	number, isLiteral := e.X.(*syntax.Literal)
	if !isLiteral || e.Op != syntax.MINUS && e.Op != syntax.PLUS {
		return nil
	}
	value, err := starlark.Unary(e.Op, scalar(number))
	if err != nil {
		return nil
	}
	return value
}

func literalList(elements []syntax.Expr) starlark.Value {
	values := make([]starlark.Value, len(elements))
	for i, element := range elements {
		values[i] = literal(element)
		if values[i] == nil {
			return nil
		}
	}
	return starlark.NewList(values)
}

func literalDict(entries []syntax.Expr) starlark.Value {
	dict := starlark.NewDict(len(entries))
	for _, expr := range entries {
		entry := expr.(*syntax.DictEntry)
		key := literal(entry.Key)
		value := literal(entry.Value)
		if key == nil || value == nil || dict.SetKey(key, value) != nil {
			return nil
		}
	}
	return dict
}
