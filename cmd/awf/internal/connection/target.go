package connection

import (
	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/internal/targets"
	"github.com/awf/awf/transport"
)

// CheckTarget returns a usage error if target is malformed.
func CheckTarget(target string) error {
	if _, err := transport.ParseTarget(target); err != nil {
		return cli.Usage(err)
	}
	return nil
}

// ExpectTarget checks that the positional words are a target and then one word for each
// name in more. It returns the target.
func ExpectTarget(call *cli.Call, more ...string) (string, error) {
	if err := call.Expect(append([]string{"TARGET"}, more...)...); err != nil {
		return "", err
	}
	return call.Args[0], CheckTarget(call.Args[0])
}

// ExpandTargets returns the targets that a list such as web[1-3],db1 names, or a usage
// error if the list or any of them is malformed.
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
