package connection

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/transport"
)

// Flags declares the connection flags, and returns the Dialer that they configure. Call
// it after declaring the command's own flags, which then keep their letters.
func Flags(flags *pflag.FlagSet) *Dialer { return FlagsWithPort(flags, "p") }

// FlagsWithoutResume is like [Flags], for a command that opens no connection which could resume.
func FlagsWithoutResume(flags *pflag.FlagSet) *Dialer { return declareFlags(flags, "p", false) }

// FlagsWithPort is like [Flags], with another letter for --port.
func FlagsWithPort(flags *pflag.FlagSet, portLetter string) *Dialer {
	return declareFlags(flags, portLetter, true)
}

func declareFlags(flags *pflag.FlagSet, portLetter string, resumes bool) *Dialer {
	d := new(Dialer)
	o := &d.Options

	shared := cli.NewSection("Connection flags")
	shared.StringVarP(&o.ConfigFile, "ssh-config", "F", "",
		"use this SSH configuration `FILE` (default $AWF_SSH_CONFIG)")
	shared.StringArrayVarP(&o.Identities, "identity", "i", nil,
		"log in with the key in `FILE`; may be repeated")
	shared.FuncP("port", portLetter, "connect to this `PORT`", d.setPort)
	shared.StringVarP(&o.Jump, "jump", "J", "", "connect through these `HOSTS`")
	shared.StringArrayVarP(&o.SSHOptions, "ssh-option", "o", nil,
		"set an ssh_config `OPTION=VALUE`; may be repeated")
	shared.Func("ssh",
		"use this SSH `CLIENT`: native or openssh (default: native where it suffices)", d.setClient)
	shared.StringVar(&o.Via, "via", "", "reach the target through `COMMAND` instead of SSH; %h is its name")
	shared.StringVar(&o.ViaOn, "via-on", "", "run the --via command on `TARGET`, to which the other flags apply")
	shared.BoolVar(&o.Sudo, "sudo", false, "work as root, by sudo; a password comes from the terminal or $SUDO_ASKPASS")
	shared.Func("sudo-user", "work as the user `NAME`, by sudo", d.setSudoUser)
	shared.StringVar(&o.RemoteDir, "remote-dir", "",
		"keep the worker in `DIR` on the host (default ~/.cache/awf)")
	shared.StringVar(&o.WorkerPath, "worker-path", "",
		"run the worker at `PATH` on the host, and install none")
	if resumes {
		shared.Func("resume",
			"wait up to `DURATION` for a lost link to return; 0 never does (default $AWF_RESUME)", d.resume.set)
	}
	shared.BoolVar(&d.single, "single-connection", false, "never log in again to speed up a large file")
	shared.BoolVarP(&d.verbose, "verbose", "v", false, "log what is happening")
	cli.AddSection(flags, shared)

	return d
}

func (d *Dialer) setPort(s string) error {
	port, err := strconv.ParseUint(s, 10, 16)
	if err != nil || port == 0 {
		return fmt.Errorf("%q is not a port from 1 to 65535", s)
	}
	d.Options.Port = int(port)
	return nil
}

// setSudoUser refuses an empty name, with which a command would run as the user who logs in.
func (d *Dialer) setSudoUser(name string) error {
	if name == "" {
		return errors.New("the user's name is empty")
	}
	d.Options.SudoUser = name
	return nil
}

func (d *Dialer) setClient(s string) error {
	d.Options.SSH = transport.Client(s)
	if d.Options.SSH != transport.ClientNative && d.Options.SSH != transport.ClientOpenSSH {
		return fmt.Errorf("%q is neither native nor openssh", s)
	}
	return nil
}
