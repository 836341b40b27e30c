package wine

import (
	"flag"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awf/awf/internal/testkit/testhost"
)

// isolatedVariable is set in the process that runIsolated starts.
const isolatedVariable = "AWF_TEST_WINE_ISOLATED"

func isIsolated() bool { return os.Getenv(isolatedVariable) != "" }

// runIsolated runs the test again in new network and PID namespaces, and takes over its outcome.
// When that process ends, the kernel ends whatever it has left behind.
func runIsolated(t *testing.T) {
	t.Helper()
	unshare := testhost.Need(t, "unshare")
	namespaces := []string{"--net", "--pid", "--mount-proc", "--kill-child"}
	if os.Geteuid() != 0 {
		namespaces = append(namespaces, "--map-current-user", "--keep-caps")
	}
	if err := exec.Command(unshare, append(namespaces, "true")...).Run(); err != nil {
		testhost.SkipOrFail(t, "cannot make a network namespace: "+err.Error())
	}
	// Only Windows needs some modules, and they cannot be fetched from inside.
	output(t, exec.CommandContext(t.Context(), "go", "mod", "download"))

	self, err := os.Executable()
	check(t, err)
	// The shell stays as the first process, to reap orphans.
	first := []string{"sh", "-c", `"$0" link set lo up && "$@"; exit`, testhost.Need(t, "ip"), self}
	cmd := exec.CommandContext(t.Context(), unshare, slices.Concat(namespaces, first, testFlags(t))...)
	cmd.Env = append(os.Environ(), isolatedVariable+"=1", "AWF_TEST_WINE="+installation)
	printed, err := cmd.CombinedOutput()
	checkOutcome(t, string(printed), err)
}

// testFlags selects this test alone, and those of its subtests that -run names. The child
// times out first, so that its stacks are seen.
func testFlags(t *testing.T) []string {
	var levels []string
	for name := range strings.SplitSeq(t.Name(), "/") {
		levels = append(levels, "^"+regexp.QuoteMeta(name)+"$")
	}
	asked := strings.Split(flag.Lookup("test.run").Value.String(), "/")
	if len(asked) > len(levels) {
		levels = append(levels, asked[len(levels):]...)
	}

	flags := []string{"-test.v", "-test.run=" + strings.Join(levels, "/")}
	if deadline, ok := t.Deadline(); ok {
		flags = append(flags, "-test.timeout="+(time.Until(deadline)*9/10).String())
	}
	return flags
}

// checkOutcome fails unless a test binary, run with -test.v, has passed at least one test and failed none.
func checkOutcome(t testing.TB, printed string, err error) {
	t.Helper()
	switch {
	case err != nil:
		t.Fatalf("%v\n%s", err, printed)
	case strings.Contains(printed, "--- PASS"):
		t.Log(printed)
	case strings.Contains(printed, "--- SKIP"):
		testhost.SkipOrFail(t, "every test was skipped:\n"+printed)
	default:
		t.Fatalf("no test ran:\n%s", printed)
	}
}
