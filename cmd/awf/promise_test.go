package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/spf13/pflag"

	"github.com/awf/awf/internal/testkit/promise"
)

func TestCommandsAreAsPromised(t *testing.T) {
	var offered []string
	for _, command := range app.Commands {
		offered = append(offered, command.Name)
		flags, _ := command.Flags()
		flags.VisitAll(func(f *pflag.Flag) {
			value := map[bool]string{true: " VALUE"}[f.NoOptDefVal == ""]
			if offered = append(offered, command.Name+" --"+f.Name+value); f.Shorthand != "" {
				offered = append(offered, fmt.Sprintf("%s -%s is --%s", command.Name, f.Shorthand, f.Name))
			}
		})
	}
	promise.Check(t, "testdata/promised/commands.txt", offered)
}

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
		offered = append(offered, fmt.Sprint(tool.Name, " requires ", slices.Sorted(slices.Values(schema.Required))))
		for name, property := range schema.Properties {
			offered = append(offered, fmt.Sprintf("%s takes %s %s", tool.Name, name, property.Type))
		}
	}
	promise.Check(t, "testdata/promised/tools.txt", offered)
}

func TestWorkflowCallsAreAsPromised(t *testing.T) {
	stdout, _ := localMachine(t).workflow(t,
		`values = {"wf": wf, "env": wf.env, "agent": wf.agent("a", command=["true"]), "task": wf.env.task("true"), "result": wf.env.exec("true")}`,
		`return [kind + "." + name for kind, value in values.items() for name in dir(value)]`,
	).exits(0)
	var offered []string
	must(t, json.Unmarshal([]byte(stdout), &offered))
	promise.Check(t, "testdata/promised/calls.txt", offered)
}
