package envtest

var treeCases []testCase
