// Package faulttest holds the tests that kill, freeze and cut off real processes
// of handoff and of NATS, and then reconcile what was accepted with what was
// logged and what was delivered. It has no code of its own.
package faulttest
