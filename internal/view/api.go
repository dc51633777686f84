// Package view decides what a person reads.
package view

import (
	"strconv"

	"github.com/handoff-pipeline/handoff/notify"
)

// Text renders a notice as plain text.
func Text(n notify.Notice) string { return n.Key }

// Inert makes untrusted text safe for a terminal.
func Inert(s string) string { return strconv.Quote(s) }
