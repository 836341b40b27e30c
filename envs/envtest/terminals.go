package envtest

var terminalCases []testCase
