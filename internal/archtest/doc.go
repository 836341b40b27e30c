// Package archtest holds the tests that keep the module's imports running one way.
package archtest
