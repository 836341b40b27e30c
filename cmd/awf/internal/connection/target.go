package connection

import (
	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/internal/targets"
	"github.com/awf/awf/transport"
)

// CheckTarget makes a malformed target a usage error, before anything runs.
func CheckTarget(target string) error {
	if _, err := transport.ParseTarget(target); err != nil {
		return cli.Usage(err)
	}
	return nil
}

// ExpectTarget returns the first positional word. More names those that follow it.
func ExpectTarget(call *cli.Call, more ...string) (string, error) {
	if err := call.Expect(append([]string{"TARGET"}, more...)...); err != nil {
		return "", err
	}
	return call.Args[0], CheckTarget(call.Args[0])
}

// ExpandTargets makes a malformed list a usage error, before anything runs.
func ExpandTargets(list string) ([]string, error) {
	names, err := targets.Expand(list)
	if err != nil {
		return nil, cli.Usage(err)
	}
	for _, name := range names {
		if err := CheckTarget(name); err != nil {
			return nil, err
		}
	}
	return names, nil
}
