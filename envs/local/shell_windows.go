package local

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/hint"
)

const (
	// scriptVariable carries a script to bash, which splits a command line by rules of its own.
	scriptVariable = "AWF_SCRIPT"

	// powerShellPrelude keeps progress bars out of the output. Where policy allows, it also makes the
	// output UTF-8, and keeps colours out of a pipe. It adds no line, so errors name the script's own.
	powerShellPrelude = "$ProgressPreference = 'SilentlyContinue'; try { " +
		"if ($PSStyle -and [Console]::IsOutputRedirected) { $PSStyle.OutputRendering = 'PlainText' }; " +
		"$OutputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false) } catch {}; "
	// powerShellEnding passes on the exit code of a last command that failed. PowerShell would make it 1.
	powerShellEnding = "\n\nif (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE }; exit 1 }"

	// maxCmdLine is the length of the longest command line that cmd takes.
	maxCmdLine = 8191
)

func systemRoot() string { return cmp.Or(os.Getenv("SystemRoot"), `C:\Windows`) }

func cmdPath() string { return filepath.Join(systemRoot(), "System32", "cmd.exe") }

// findShell returns the program that runs scripts: bash if there is one, else PowerShell, else cmd.
func findShell(searchPath, programFiles string) string {
	dirs := filepath.SplitList(searchPath)
	// Git's installer does not put its bash in PATH.
	dirs = append(dirs, filepath.Join(programFiles, "Git", "bin"))
	for _, name := range []string{"bash.exe", "pwsh.exe", "powershell.exe"} {
		for _, dir := range dirs {
			shell := filepath.Join(dir, name)
			if filepath.IsAbs(shell) && isFile(shell) && !leadsToWSL(shell) {
				return shell
			}
		}
	}
	return cmdPath()
}

// leadsToWSL reports whether shell is a bash that Windows supplies, which runs on another machine with other paths.
func leadsToWSL(shell string) bool {
	dir := strings.ToLower(filepath.Base(filepath.Dir(shell)))
	return programName(shell) == "bash" && (dir == "system32" || dir == "windowsapps")
}

// programName returns a program's name in lower case, without its directory and ".exe".
func programName(path string) string {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe")
}

// scriptLine returns the command line with which shell runs script. It may add to variables.
func scriptLine(shell, script string, variables variableSet) (string, error) {
	switch programName(shell) {
	case "bash":
		variables.set(scriptVariable, script)
		return commandLine(shell, []string{"-c", `eval "unset ` + scriptVariable + `; $` + scriptVariable + `"`})
	case "cmd":
		return cmdScriptLine(script)
	}
	script = powerShellPrelude + script + powerShellEnding
	return commandLine(shell, []string{"-NoLogo", "-NoProfile", "-Command", script})
}

// cmdScriptLine refuses a script of several lines, since cmd would run the first and drop the others.
func cmdScriptLine(script string) (string, error) {
	script = strings.TrimSpace(script)
	if strings.ContainsAny(script, "\r\n") {
		return "", hint.With(fault.New(envs.ErrUnsupported, "the only shell there is cmd, which takes a single line"),
			"join the commands with &, or install Git for Windows or PowerShell")
	}
	line := `cmd.exe /d /s /c "` + script + `"`
	return line, checkLineLength(line, maxCmdLine)
}
