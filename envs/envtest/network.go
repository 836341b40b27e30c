package envtest

var networkCases []testCase
