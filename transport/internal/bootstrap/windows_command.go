package bootstrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/text"
)

// windowsSystem stands where uname's first word does in the "host" report.
const windowsSystem = "Windows"

// WindowsOptions says how to treat a host that runs Windows.
type WindowsOptions struct {
	// Expected says that the server calls itself a Windows one, so its shell is spared the script.
	Expected bool
	// Sudo says that commands are to run under sudo, so no worker may start there.
	Sudo bool
	// SFTP starts the host's SFTP server. If it is nil, no worker can be sent.
	SFTP func(ctx context.Context) (Process, error)
}

var errWindowsShell = unsupported("the host runs Windows, but awf's command did not reach cmd.exe or PowerShell",
	"connect to Windows' own OpenSSH server with one of them as its DefaultShell, or to an SSH server inside WSL")

// unsupportedError is an [errors.ErrUnsupported] with a message of its own.
type unsupportedError string

func (e unsupportedError) Error() string { return string(e) }
func (e unsupportedError) Unwrap() error { return errors.ErrUnsupported }

func unsupported(message, advice string) error {
	return hint.With(unsupportedError(message), "%s", advice)
}

// windowsCommand returns what cmd.exe runs in place of the script. It makes the "host" report and,
// if it is to and the options allow it, starts the worker, which reports "ready". It is empty for
// a further link to a worker, since that worker cannot be on Windows.
func (o Options) windowsCommand(marker, build string, startsWorker bool) string {
	if slices.Contains(o.Args, resume.AttachCommand) {
		return ""
	}
	const cpu = "%PROCESSOR_ARCHITECTURE%"
	report := fmt.Sprintf("echo %s host %s %s", marker, windowsSystem, cpu)
	worker, err := o.windowsWorker(build, cpu)
	if err != nil || !startsWorker {
		return report
	}
	if !strings.Contains(worker, "/") {
		worker = "./" + worker // A bare name would be looked for in PATH.
	}
	return fmt.Sprintf("%s&%s serve %s", report, strings.ReplaceAll(worker, "/", `\`), marker)
}

// windowsWorker returns the path of the worker to run, or why the options do not suit Windows.
func (o Options) windowsWorker(build, cpu string) (string, error) {
	if o.Path != "" && !o.Windows.Sudo {
		return windowsPath(o.Path, "--worker-path")
	}
	dir, err := o.windowsDir()
	return path.Join(dir, "worker-"+build+"-"+cpu+".exe"), err
}

// windowsDir returns the directory of the installed workers, or why the options do not suit Windows.
func (o Options) windowsDir() (string, error) {
	if o.Windows.Sudo {
		return "", unsupported("the host runs Windows, where --sudo is not supported",
			"leave it out, and log in as an administrator if the work needs one")
	}
	return windowsPath(cmp.Or(o.Dir, ".cache/awf"), "--remote-dir")
}

// isPlain reports whether a path starts at a drive or at home, and needs no quotes in any shell.
// There is no way to quote one that cmd.exe and every version of PowerShell agree on.
func isPlain(file string) bool {
	needsQuotes := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune("._~/-", r)
	}
	if text.HasDrive(file) {
		return !strings.ContainsFunc(file[len("C:"):], needsQuotes)
	}
	return strings.IndexAny(file, "/-~") != 0 && !strings.ContainsFunc(file, needsQuotes)
}

// windowsPath returns the value of a flag with forward slashes. It starts at a drive, or else at home.
func windowsPath(given, flag string) (string, error) {
	slashed := fromHome(strings.ReplaceAll(given, `\`, "/"))
	if !isPlain(slashed) {
		return "", unsupported(fmt.Sprintf("the host runs Windows, where %s cannot be %q", flag, given),
			"give a path such as tools/awf, which starts at home, or C:/tools/awf, "+
				"with only letters, digits, dots, dashes and underscores in its names")
	}
	if text.HasDrive(slashed) {
		return strings.ToUpper(slashed[:2]) + path.Clean("/"+slashed[2:]), nil
	}
	return path.Clean(slashed), nil
}
