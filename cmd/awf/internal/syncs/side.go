package syncs

import (
	"cmp"
	"strings"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/transport"
)

// Side is one of the two places of a sync.
type Side struct {
	// Name is TARGET:PATH, with an absolute path.
	Name    string  `json:"name"`
	Address Address `json:"address"`
	// Hostname and Home are what the machine says of itself, under whatever name it is reached.
	Hostname string `json:"hostname"`
	Home     string `json:"home"`
}

// SideOf describes a location that was reached at address.
func SideOf(address Address, at envs.Location) Side {
	info := at.Env.Info()
	return Side{
		Name:     strings.TrimPrefix(info.ID, "ssh:") + ":" + envs.Abs(at.Env, at.Path),
		Address:  address,
		Hostname: info.Hostname,
		Home:     info.Home,
	}
}

// Address is what a command line says of a machine. It has no user, because the users of
// a machine share its files. The zero value is this machine.
type Address struct {
	Host string `json:"host,omitempty"`
	// Port is 0 where the SSH configuration decides.
	Port int `json:"port,omitempty"`
}

// AddressOf returns the address of a well-formed target, given the value of --port.
func AddressOf(target string, port int) Address {
	parsed, _ := transport.ParseTarget(target)
	if parsed.Local {
		return Address{}
	}
	return Address{Host: strings.ToLower(parsed.Host), Port: cmp.Or(parsed.Port, port)}
}

// mayBe reports whether two addresses may name one machine.
func (a Address) mayBe(other Address) bool {
	return a.Host == other.Host && (a.Port == other.Port || a.Port == 0 || other.Port == 0)
}

// receivers returns the sides to which the sync writes.
func (s Sync) receivers() []Side {
	if s.DryRun {
		return nil
	}
	if s.TwoWay {
		return []Side{s.Source, s.Destination}
	}
	return []Side{s.Destination}
}
