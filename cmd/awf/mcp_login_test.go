//go:build unix

package main

import (
	"os/exec"
	"strings"
	"testing"
)

// machineWithBashrc returns this machine with bash as the login shell, and a .bashrc that goes
// on to interactive only in an interactive shell.
func machineWithBashrc(t *testing.T, interactive string) *machine {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("bash is not installed")
	}
	m := localMachine(t)
	m.env = append(m.env, "SHELL="+bash)
	m.put(t, ".bash_profile", "export FROM=profile\n. ~/.bashrc\n")
	m.put(t, ".bashrc", "case $- in *i*) ;; *) return; esac\n"+interactive+"\n")
	return m
}

func TestMCPBashSurvivesABashrcThatExecs(t *testing.T) {
	t.Parallel()
	a := machineWithBashrc(t, "exec sh").agent(t)
	a.expect("bash", input{"command": "echo $FROM"}, `^awf: warning: [^\n]*non-interactive login[^\n]*\nprofile\n`)
	a.expect("bash", input{"command": "echo $FROM"}, `^profile\n`)
}

func TestMCPBashHasTheFunctionsOfBashrc(t *testing.T) {
	t.Parallel()
	a := machineWithBashrc(t, `nvm() { export NODE=$2; }`).agent(t)
	a.expect("bash", input{"command": "nvm use 22 && printenv NODE"}, `^22\n`)
}

func TestTaskStartWarnsOfABrokenLoginShell(t *testing.T) {
	t.Parallel()
	m := machineWithBashrc(t, "exec sh")
	p := m.awf(t, "task", "start", m.target, "--login", "--label", "job", "--", "true")
	must(t, p.Run())
	if said := p.stderr.String(); !strings.Contains(said, "non-interactive login") {
		t.Errorf("stderr is %q", said)
	}
	must(t, m.awf(t, "task", "wait", m.target, "job").Run())
}
