package truncate

import "testing"

func TestTruncate(t *testing.T) {
	for _, tc := range []struct {
		text         string
		limit        int
		runes, bytes string
	}{
		{"short", 5, "short", "short"},
		{"longer", 5, "long…", "longe…"},
		{"two words", 5, "two…", "two w…"},
		{"заказ", 5, "заказ", "за…"},
		{"заказы", 5, "зака…", "за…"},
	} {
		if got := Runes(tc.text, tc.limit); got != tc.runes {
			t.Errorf("Runes(%q, %d) = %q, want %q", tc.text, tc.limit, got, tc.runes)
		}
		if got := Bytes(tc.text, tc.limit); got != tc.bytes {
			t.Errorf("Bytes(%q, %d) = %q, want %q", tc.text, tc.limit, got, tc.bytes)
		}
	}
}
