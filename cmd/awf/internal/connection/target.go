package connection

import (
	"fmt"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/internal/hint"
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

// ExpandHosts returns the hosts that a list such as web[1-3],db1 names, or a usage error
// if the list or any of them is malformed.
func ExpandHosts(list string) ([]targets.Host, error) {
	hosts, err := targets.Hosts(list)
	if err != nil {
		return nil, cli.Usage(err)
	}
	for _, host := range hosts {
		_, err := transport.ParseTarget(host.Target)
		if err != nil && host.Origin != "" {
			err = fmt.Errorf("%s: %w", host.Origin, err)
		}
		if err != nil {
			return nil, cli.Usage(err)
		}
	}
	return hosts, nil
}

// UseNames makes the Dialer take the name of each of hosts wherever it takes a target, and
// returns those names. Call it once, before connecting to any of them.
func (d *Dialer) UseNames(hosts []targets.Host) (names []string) {
	d.named = map[string]targets.Host{}
	for _, host := range hosts {
		d.named[host.Name] = host
		names = append(names, host.Name)
	}
	return names
}

// Target returns what to connect to for a name that [Dialer.UseNames] was given. Any other
// word is a target already.
func (d *Dialer) Target(name string) string {
	if host, ok := d.named[name]; ok {
		return host.Target
	}
	return name
}

// withLoginAdvice adds to the hint of a failed login what the host's inventory says and awf does not act on.
func (d *Dialer) withLoginAdvice(name string, err error) error {
	advice := d.named[name].LoginAdvice()
	if err == nil || advice == "" {
		return err
	}
	if earlier := hint.Of(err); earlier != "" {
		advice += ". Otherwise, " + earlier
	}
	return hint.With(err, "%s", advice)
}
