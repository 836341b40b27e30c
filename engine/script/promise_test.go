package script

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.starlark.net/starlark"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/testkit/promise"
)

// The fields of what the calls return are checked in cmd/awf, which can run tasks and agents.
func TestParametersAreAsPromised(t *testing.T) {
	var offered []string
	result := engine.Execute(t.Context(), func(_ context.Context, run *engine.Run) (json.RawMessage, error) {
		for name, function := range allBuiltins(t, newInterpreter(run)) {
			offered = append(offered, describeParameters(name, declaredParameters(t, function))...)
		}
		return nil, nil
	}, engine.Options{Root: t.TempDir()})
	if result.Err != nil {
		t.Fatal(result.Err)
	}
	promise.Check(t, "testdata/parameters.txt", offered)
}

// allBuiltins returns the functions that awf gives to scripts, by names such as "env.exec".
func allBuiltins(t *testing.T, in *interpreter) map[string]starlark.Value {
	agent, err := in.agent(call{args: starlark.Tuple{starlark.String("a"), starlark.String("claude")}})
	if err != nil {
		t.Error(err)
		return nil
	}
	functions := map[string]starlark.Value{}
	functions["headers.get"], _ = headersValue{}.Attr("get")
	for name := range envMethods {
		functions["env."+name], _ = new(envValue).Attr(name)
	}

	objects := map[string]starlark.Value{"wf": in.workflow(), "agent": agent, "task": taskValue{}.module("id")}
	for kind, value := range objects {
		object := value.(starlark.HasAttrs)
		for _, name := range object.AttrNames() {
			member, _ := object.Attr(name)
			if function, ok := member.(*starlark.Builtin); ok {
				functions[kind+"."+name] = function
			}
		}
	}
	return functions
}

// declaredParameters calls a function, and stops it where it unpacks its arguments.
func declaredParameters(t *testing.T, function starlark.Value) []string {
	var names []string
	stopped := errors.New("stopped by the test")
	unpackArgs = func(_ string, _ starlark.Tuple, _ []starlark.Tuple, pairs ...any) error {
		for pair := range slices.Chunk(pairs, 2) {
			names = append(names, pair[0].(string))
		}
		return stopped
	}
	defer func() { unpackArgs = starlark.UnpackArgs }()

	if _, err := starlark.Call(new(starlark.Thread), function, nil, nil); !errors.Is(err, stopped) {
		t.Errorf("%s did not start by unpacking its arguments: %v", function, err)
	}
	return names
}

// describeParameters gives each guarantee a line, so that a call that accepts more loses no line.
func describeParameters(function string, declared []string) []string {
	var lines []string
	required := len(declared)
	for i, spelling := range declared {
		name := strings.TrimRight(spelling, "?")
		lines = append(lines, fmt.Sprintf("%s takes %s in position %d", function, name, i+1))
		if strings.HasSuffix(spelling, "??") {
			lines = append(lines, fmt.Sprintf("%s accepts None for %s", function, name))
		}
		if name != spelling {
			required = min(required, i)
		}
	}
	for count := required; count <= len(declared); count++ {
		lines = append(lines, fmt.Sprintf("%s accepts an argument count of %d", function, count))
	}
	return lines
}
