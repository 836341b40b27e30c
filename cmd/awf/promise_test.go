//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/constant"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/internal/testkit/promise"
)

func TestCommandsAreAsPromised(t *testing.T) {
	var offered []string
	for _, command := range app.Commands {
		offered = append(offered, command.Name)
		flags, _ := command.Flags()
		flags.VisitAll(func(f *pflag.Flag) {
			line := command.Name + " --" + f.Name
			if f.NoOptDefVal == "" {
				line += " VALUE"
			}
			offered = append(offered, line)
			if f.Shorthand != "" {
				offered = append(offered, fmt.Sprintf("%s -%s is --%s", command.Name, f.Shorthand, f.Name))
			}
		})
	}
	promise.Check(t, "testdata/promised/commands.txt", offered)
}

// formerlyRequired holds the inputs that a release required of a tool which now requires fewer.
// The promise is kept as long as a call with those inputs lacks none that is required.
var formerlyRequired = map[string][]string{"edit": {"new", "old", "path"}}

func TestMCPToolsAreAsPromised(t *testing.T) {
	var offered []string
	for tool, err := range localMachine(t).agent(t).Tools(t.Context(), nil) {
		must(t, err)
		var schema struct {
			Properties map[string]struct{ Type json.RawMessage }
			Required   []string
		}
		encoded, err := json.Marshal(tool.InputSchema)
		must(t, err)
		must(t, json.Unmarshal(encoded, &schema))
		slices.Sort(schema.Required)
		offered = append(offered, fmt.Sprint(tool.Name, " requires ", schema.Required))
		former, relaxed := formerlyRequired[tool.Name]
		isNew := func(input string) bool { return !slices.Contains(former, input) }
		if relaxed && !slices.ContainsFunc(schema.Required, isNew) {
			offered = append(offered, fmt.Sprint(tool.Name, " requires ", former))
		}
		for name, property := range schema.Properties {
			offered = append(offered, fmt.Sprintf("%s takes %s %s", tool.Name, name, property.Type))
		}
	}
	promise.Check(t, "testdata/promised/tools.txt", offered)
}

func TestWorkflowCallsAreAsPromised(t *testing.T) {
	stdout, _ := localMachine(t).workflow(t,
		`values = {"wf": wf, "env": wf.env, "agent": wf.agent("a", command=["true"])}`,
		`values.update(task=wf.env.task("true"), result=wf.env.exec("true"))`,
		`return [kind + "." + name for kind, value in values.items() for name in dir(value)]`,
	).exits(0)
	var offered []string
	must(t, json.Unmarshal([]byte(stdout), &offered))
	promise.Check(t, "testdata/promised/calls.txt", offered)
}

func TestWorkflowResultsAreAsPromised(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	library, err := filepath.Abs("testdata/promised/results.star")
	must(t, err)

	m := localMachine(t)
	file := filepath.Join(t.TempDir(), "results.star")
	source := fmt.Sprintf("load(%q, 'results')\ndef main(wf): return results(wf, %q)", library, server.URL)
	must(t, os.WriteFile(file, []byte(source), 0o600))
	stdout, _ := m.awf(t, "run", file).exits(0)

	var offered []string
	must(t, json.Unmarshal([]byte(stdout), &offered))
	promise.Check(t, "testdata/promised/results.txt", offered)
}

// These are full names, as go/types spells them.
var (
	cliPackage  = reflect.TypeFor[cli.Command]().PkgPath()
	commandType = cliPackage + ".Command"
	printJSON   = "(*" + cliPackage + ".Call).PrintJSON"
)

// TestJSONFieldsAreAsPromised finds what each command prints by following its source to the
// calls of PrintJSON, so it also sees the fields that only a rare run would print.
func TestJSONFieldsAreAsPromised(t *testing.T) {
	if testing.Short() {
		t.Skip("type-checking the source needs a build")
	}
	source := promise.LoadSource(t)
	declarations := commandDeclarations(source)

	var offered []string
	var reached []*ast.CallExpr
	for _, command := range app.Commands {
		if flags, _ := command.Flags(); flags.Lookup("json") == nil {
			continue
		}
		declaration, ok := declarations[command.Name]
		if !ok {
			t.Fatalf("no cli.Command literal has the name %q", command.Name)
		}
		calls := source.Calls(declaration, printJSON)
		reached = append(reached, calls...)
		lines := printedFields(t, source, calls)
		if len(lines) == 0 {
			t.Errorf("%s takes --json, but no call of PrintJSON was found for it", command.Name)
		}
		for _, line := range lines {
			offered = append(offered, command.Name+": "+line)
		}
	}
	promise.Check(t, "testdata/promised/json.txt", offered)

	for _, file := range source.Files {
		for _, call := range source.Calls(file, printJSON) {
			if !slices.Contains(reached, call) {
				t.Fatalf("%s: no command with --json leads to this call", source.Positions.Position(call.Pos()))
			}
		}
	}
}

// commandDeclarations returns the cli.Command literals by the name of the command.
func commandDeclarations(source *promise.Source) map[string]ast.Node {
	declarations := map[string]ast.Node{}
	for _, file := range source.Files {
		for node := range ast.Preorder(file) {
			literal, ok := node.(*ast.CompositeLit)
			if !ok || source.TypeOf(literal).String() != commandType {
				continue
			}
			for _, element := range literal.Elts {
				field := element.(*ast.KeyValueExpr)
				name := source.Types[field.Value].Value
				if field.Key.(*ast.Ident).Name == "Name" && name != nil {
					declarations[constant.StringVal(name)] = literal
				}
			}
		}
	}
	return declarations
}

// printedFields describes the objects that some calls of PrintJSON print.
func printedFields(t *testing.T, source *promise.Source, calls []*ast.CallExpr) []string {
	t.Helper()
	var all []string
	for _, call := range calls {
		value := call.Args[0]
		if source.TypeOf(value).String() == "encoding/json.RawMessage" {
			continue // A workflow's own value has no fields that awf could promise.
		}
		lines, err := source.JSONFields(value)
		must(t, err)

		// The object for a target that failed is listed apart. Otherwise its fields would
		// hide the loss of a result's fields of the same names.
		prefix := ""
		if !slices.ContainsFunc(lines, isResultField) {
			prefix = "on failure, "
		}
		for _, line := range lines {
			all = append(all, prefix+line)
		}
	}
	return all
}

// isResultField reports whether a line describes a field that the object for a failure lacks.
func isResultField(line string) bool {
	return !strings.HasPrefix(line, ".target ") && !strings.HasPrefix(line, ".error ")
}
