// Package envtest checks that an [envs.ExecutionEnv] keeps the contract. The
// machine needs a POSIX shell and the usual utilities.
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
	shared := open(t)
	t.Cleanup(func() { shared.Close() })
	cases := slices.Concat(scopeCases, fileCases, writeCases, conditionCases, handleCases, copyCases, storeCases,
		treeCases, watchCases, execCases, processCases, terminalCases, networkCases, taskCases)
	for _, check := range cases {
		t.Run(nameOf(check), func(t *testing.T) {
			t.Parallel()
			check(newFixture(t, shared, open))
		})
	}
}

// A testCase checks one statement of the contract, which is its name.
type testCase func(*fixture)

func nameOf(check testCase) string {
	name := runtime.FuncForPC(reflect.ValueOf(check).Pointer()).Name()
	return name[strings.LastIndexByte(name, '.')+1:]
}
