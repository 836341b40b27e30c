package harness

import (
	"slices"
	"strings"
	"testing"

	"github.com/awf/awf/internal/hint"
)

const launcher = "/tmp/awf-1/2/wfa"

func mustNew(t *testing.T, c Config) *Harness {
	t.Helper()
	h, err := New(c)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func TestNewRefuses(t *testing.T) {
	script := []string{"./agent"}
	for want, c := range map[string]Config{
		`unknown harness "Claude"`:             {Name: "Claude"},
		`unknown access "write"`:               {Name: "codex", Access: "write"},
		`pi cannot enforce access "read"`:      {Name: "pi", Access: accessRead},
		`pi cannot enforce access "edit"`:      {Name: "pi"},
		`command cannot enforce access "read"`: {Name: "command", Command: script, Access: accessRead},
		`command cannot enforce access "edit"`: {Name: "command", Command: script, Access: accessEdit},
		"command= does not apply":              {Name: "claude", Command: script},
		"model= does not apply":                {Name: "command", Command: script, Model: "m"},
		`claude has no effort "hihg"`:          {Name: "claude", Effort: "hihg"},
		"effort= does not apply":               {Name: "command", Command: script, Effort: "low"},
		"no program to run":                    {Name: "command"},
	} {
		if _, err := New(c); err == nil || !strings.Contains(err.Error(), want) || hint.Of(err) == "" {
			t.Errorf("New(%+v) = %v, want %q and a hint", c, err, want)
		}
	}
}

func TestArgv(t *testing.T) {
	const (
		claude = "claude --print --output-format stream-json --verbose "
		wfa    = "--allowedTools=Bash(" + launcher + " *) --append-system-prompt " + claudeAdvice
		codex  = "codex exec --json --skip-git-repo-check -c approval_policy=never "
	)
	extra := []string{"--extra"}
	for _, test := range []struct {
		config        Config
		session, want string
	}{
		{Config{Name: "claude"}, "", claude + wfa + " --permission-mode acceptEdits"},
		{
			Config{Name: "claude", Access: accessRead}, "",
			claude + wfa + " --permission-mode dontAsk --tools=Bash,Read,Glob,Grep",
		},
		{
			Config{Name: "claude", Access: accessFull, Model: "m", Args: extra}, "s",
			claude + "--resume s --permission-mode bypassPermissions --model m --extra",
		},
		{
			Config{Name: "codex"}, "",
			codex + "--sandbox workspace-write -c sandbox_workspace_write.network_access=true -",
		},
		{
			Config{Name: "codex", Access: accessRead}, "",
			codex + `-c default_permissions=awf ` +
				`-c permissions.awf={filesystem={":root"="read"},network={enabled=true}} -`,
		},
		{
			Config{Name: "codex", Access: accessFull, Model: "m", Args: extra}, "s",
			codex + "--sandbox danger-full-access --model m --extra resume s -",
		},
		{
			Config{Name: "claude", Access: accessFull, Effort: "max"}, "",
			claude + "--effort max --permission-mode bypassPermissions",
		},
		{
			Config{Name: "codex", Access: accessFull, Effort: "low"}, "s",
			codex + "-c model_reasoning_effort=low --sandbox danger-full-access resume s -",
		},
		{Config{Name: "pi", Access: accessFull, Effort: "off"}, "", "pi --print --mode json --thinking off"},
		{Config{Name: "pi", Access: accessFull}, "", "pi --print --mode json"},
		{
			Config{Name: "pi", Access: accessFull, Model: "m", Args: extra}, "s",
			"pi --print --mode json --session s --model m --extra",
		},
		{Config{Name: "command", Command: []string{"sh", "agent.sh"}, Args: extra}, "", "sh agent.sh --extra"},
	} {
		turn := mustNew(t, test.config).Begin(test.session, launcher, nil, nil)
		if got := strings.Join(turn.Argv, " "); got != test.want {
			t.Errorf("%+v:\n got %s\nwant %s", test.config, got, test.want)
		}
	}
}

func TestOnlyRealHarnessesUnsetTheirMarkers(t *testing.T) {
	for name, marker := range map[string]string{
		"claude": "CLAUDECODE", "codex": "CODEX_THREAD_ID", "pi": "PI_CODING_AGENT",
	} {
		if h := mustNew(t, Config{Name: name, Access: accessFull}); !slices.Contains(h.Unset(), marker) {
			t.Errorf("%s: unsets %v", name, h.Unset())
		}
	}
	if h := mustNew(t, Config{Name: "command", Command: []string{"true"}}); len(h.Unset()) > 0 {
		t.Errorf("command: unsets %v", h.Unset())
	}
}
