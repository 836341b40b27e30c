package envtest

var watchCases []testCase
