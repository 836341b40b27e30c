// Package envtest checks that an [envs.ExecutionEnv] keeps the contract. The
// machine needs a POSIX shell and the usual utilities. On Windows, the cases
// that need them or that are about something that Windows lacks are skipped.
package envtest

import (
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/awf/awf/envs"
)

// Run runs the conformance suite as parallel subtests. It calls open once for
// most of them, and again for each that ends an environment. It closes what open
// returns, and works only in a temporary directory of the machine.
func Run(t *testing.T, open func(t *testing.T) envs.ExecutionEnv) {
	t.Helper()
	run(t, open, nil)
}

// run is Run with a way to reach a directory of the machine from one that has a POSIX shell. That may be nil.
func run(t *testing.T, open func(t *testing.T) envs.ExecutionEnv, beside func(dir string) envs.ExecutionEnv) {
	t.Helper()
	shared := open(t)
	t.Cleanup(func() { shared.Close() })
	runAll := func(skipOnWindows string, cases ...[]testCase) {
		for _, check := range slices.Concat(cases...) {
			t.Run(nameOf(check), func(t *testing.T) {
				if skipOnWindows != "" && shared.Info().OS == "windows" {
					t.Skip(skipOnWindows)
				}
				t.Parallel()
				check(newFixture(t, shared, open, beside))
			})
		}
	}
	runAll("", scopeCases, fileCases, writeCases, conditionCases, handleCases, copyCases, storeCases,
		treeCases, watchCases, networkCases)
	runAll("the case's commands are written for a POSIX shell", execCases, processCases, terminalCases)
	runAll("awf keeps no tasks on Windows", taskCases)
	if shared.Info().OS == "windows" {
		runAll("", windowsFileCases, cmdCases)
	}
}

// A testCase checks one statement of the contract, which is its name.
type testCase func(*fixture)

func nameOf(check testCase) string {
	name := runtime.FuncForPC(reflect.ValueOf(check).Pointer()).Name()
	return name[strings.LastIndexByte(name, '.')+1:]
}
