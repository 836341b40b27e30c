package transport

import (
	"strings"
	"testing"
)

func TestProvenSudoPasswordIsWithheldOnlyWhereItWasRefused(t *testing.T) {
	var pool Pool
	password := pool.sudoPassword()
	asked := 0
	try := func(host string) error {
		release, err := password.acquire(t.Context(), host)
		if err != nil {
			return err
		}
		defer release()
		_, err = password.get(t.Context(), func() (string, error) {
			asked++
			return "secret", nil
		})
		return err
	}

	if err := try("first"); err != nil {
		t.Fatal(err)
	}
	password.accept("first")
	if err := password.refuse("odd", "odd"); err == nil {
		t.Error("a refusal is no error")
	}
	if err := try("odd"); err == nil || !strings.Contains(err.Error(), "refused") {
		t.Errorf("the host that refused it would get it again: %v", err)
	}
	if err := try("third"); err != nil || asked != 1 {
		t.Errorf("another host: %v, after %d questions", err, asked)
	}

	pool.Close()
	if pool.sudoPassword().isProven() {
		t.Error("a closed pool has kept the password")
	}
}

func TestSudoPasswordIsOneLine(t *testing.T) {
	for _, answer := range []string{"a\nb", "a\r", "a\x00"} {
		if checkSudoPassword(answer) == nil {
			t.Errorf("%q would be sent", answer)
		}
	}
}

func TestSudoComplaintInOtherLanguages(t *testing.T) {
	for _, line := range []string{"sudo: nein", "sudo : non", "sudo\u00a0: non", "sudo\uff1a\u4e0d", "sudo-rs: no"} {
		if got := sudoComplaint("welcome\n" + line + "\n"); got != line {
			t.Errorf("found %q, want %q", got, line)
		}
	}
}
