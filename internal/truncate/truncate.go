// Package truncate shortens text, and marks the cut with "…".
package truncate

import "strings"

// Runes shortens a text for display to at most limit characters, "…" included.
func Runes(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	seen, cut := 0, 0
	for i := range s {
		if seen == limit {
			return strings.TrimRight(s[:cut], " \n") + "…"
		}
		seen, cut = seen+1, i
	}
	return s
}

// Bytes shortens a text for storage to the whole characters in its first limit
// bytes, followed by "…".
func Bytes(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}
