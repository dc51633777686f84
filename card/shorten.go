package card

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// longText is the size past which prose is cut however small the card is.
	longText = 8 << 10
	// cardBudget leaves room for the rest of a record in a NATS message of 1 MiB.
	cardBudget = 700 << 10
	unlimited  = math.MaxInt
)

// quota is how much one class of a card's content may take.
type quota struct{ bytes, items int }

// plan gives a quota to each class. Critical are bans, constraints and the steps
// that changed something or may have. Minor are the other steps, artifacts,
// assumptions, objects and extra. Everything else is main.
type plan struct {
	minor, main, critical quota
	// terse leaves a critical step only the first text that describes it.
	terse bool
}

// plans lists the plans from the mildest. Nothing critical is cut until all else has been.
func plans() []plan {
	whole := quota{unlimited, unlimited}
	return []plan{
		{minor: quota{longText, unlimited}, main: quota{longText, unlimited}, critical: whole},
		{minor: quota{1 << 10, 1000}, main: quota{longText, 1000}, critical: whole},
		{minor: quota{200, 200}, main: quota{2 << 10, 200}, critical: whole},
		{minor: quota{64, 50}, main: quota{1 << 10, 50}, critical: whole},
		{minor: quota{0, 10}, main: quota{512, 20}, critical: whole},
		{minor: quota{0, 10}, main: quota{512, 20}, critical: quota{longText, unlimited}},
		{minor: quota{0, 10}, main: quota{512, 20}, critical: quota{1 << 10, unlimited}},
		{minor: quota{0, 10}, main: quota{512, 20}, critical: quota{200, 5000}},
		{minor: quota{0, 10}, main: quota{512, 20}, critical: quota{100, 1000}, terse: true},
		{minor: quota{0, 10}, main: quota{256, 20}, critical: quota{56, 200}, terse: true},
	}
}

// Shorten cuts long texts in place, so that the card's JSON fits about 700 KiB, and
// lists the cuts as repairs. Call it after [Card.Mask]: a secret cut in two is no
// longer recognised.
//
// A text keeps its head and its tail, and is never cut through a character or a
// mask. Prose is cut to 8 KiB in any card, and further only in one that does not
// fit. Bans, constraints and steps that changed something or may have are cut
// last, and no step is ever dropped. The ask is never touched, and an ordinary card
// is left as it is.
func (c *Card) Shorten() []Problem {
	if c.surelyFits() {
		return nil
	}
	effects := c.effects()
	var s shortener
	var short *Card
	for _, p := range plans() {
		s = shortener{plan: p, effects: effects}
		short = s.card(c)
		if len(encode(short)) <= cardBudget {
			break
		}
	}
	*c = *short
	c.keepUnverified(effects)
	return s.cuts.list("more_repairs", "cuts")
}

// surelyFits reports, without encoding the card, that no text is long and that
// the whole would fit even if every byte needed an escape.
func (c *Card) surelyFits() bool {
	const perEntry, perByte = 160, 6
	size, longest := perEntry*(len(c.Actions)+len(c.Artifacts)+len(c.Objects)), 0
	count := func(bytes int) { size, longest = size+perEntry+perByte*bytes, max(longest, bytes) }
	c.eachText(func(_ path, text *string) { count(len(*text)) })
	for key, value := range c.Labels {
		count(len(key) + len(value))
	}
	for key, value := range c.Extra {
		count(len(key) + len(value))
	}
	if c.Ask != nil {
		size += len(encode(c.Ask))
	}
	return longest <= longText && size <= cardBudget
}

// shortener makes a copy of a card to one plan.
type shortener struct {
	plan
	effects []effect
	cuts    problems
}

func (s *shortener) card(c *Card) *Card {
	short := *c
	short.Constraints = s.texts("constraints", c.Constraints, s.critical)
	short.DoNotRepeat = s.texts("do_not_repeat", c.DoNotRepeat, s.critical)
	short.NextSteps = s.texts("next_steps", c.NextSteps, s.main)
	short.Assumptions = s.texts("assumptions", c.Assumptions, s.minor)
	short.Artifacts = firstItems(s, "artifacts", c.Artifacts, s.minor)
	short.Objects = firstItems(s, "objects", c.Objects, s.minor)
	short.Actions = slices.Clone(c.Actions)
	short.eachText(func(at path, text *string) {
		limit := s.limit(at, &short)
		if shorter := cut(*text, limit); shorter != *text {
			*text = shorter
			s.cuts.add("shortened", at, "The text was too long to keep whole; its start and its end are kept where there is room.")
		}
	})
	short.Labels = cutMap(c.Labels, s.main.items, func(text string) string { return cut(text, s.main.bytes) })
	if !maps.Equal(short.Labels, c.Labels) {
		s.cuts.add("shortened", path{name: "labels"}, "Labels were too long or too many to keep whole.")
	}
	short.Extra = cutMap(c.Extra, s.minor.items, func(value json.RawMessage) json.RawMessage { return cutJSON(value, max(s.minor.bytes, 64)) })
	if !maps.EqualFunc(short.Extra, c.Extra, func(a, b json.RawMessage) bool { return string(a) == string(b) }) {
		s.cuts.add("shortened", path{name: "extra"}, "Fields under extra were too long or too many to keep whole.")
	}
	return &short
}

// limit returns how many bytes the text at a path may take.
func (s *shortener) limit(at path, c *Card) int {
	switch at.name {
	case "constraints", "do_not_repeat":
		return s.critical.bytes
	case "assumptions", "artifacts", "objects":
		return max(s.minor.bytes, 64)
	case "actions":
	default:
		return s.main.bytes
	}
	a := &c.Actions[at.item-1]
	switch {
	case s.effects[at.item-1] == effectNone:
		return s.minor.bytes
	case s.terse && at.field != "action" && (a.Action != "" || at.field != "operation"):
		return 0
	case at.field == "error":
		// An error is evidence, as long as a log can be, and not what the step did.
		return min(s.critical.bytes, s.main.bytes)
	}
	return s.critical.bytes
}

// texts copies a list, with a last item in place of those that do not fit.
func (s *shortener) texts(name string, texts []string, a quota) []string {
	kept := firstItems(s, name, texts, a)
	if len(kept) < len(texts) {
		kept = append(kept, fmt.Sprintf("[… %d more]", len(texts)-len(kept)))
	}
	return kept
}

func firstItems[T any](s *shortener, name string, items []T, a quota) []T {
	if len(items) > a.items {
		s.cuts.add("shortened", path{name: name}, fmt.Sprintf("The list was too long to keep whole; the first %d of its %d items are kept.", a.items, len(items)))
	}
	return slices.Clone(items[:min(len(items), a.items)])
}

// cutMap copies the first entries of a map by key, with keys and values cut.
func cutMap[V any](m map[string]V, entries int, cutValue func(V) V) map[string]V {
	const maxKey = 256
	if len(m) == 0 {
		return m
	}
	keys := slices.Sorted(maps.Keys(m))
	short := make(map[string]V, min(len(keys), entries))
	for _, key := range keys[:min(len(keys), entries)] {
		short[cut(key, maxKey)] = cutValue(m[key])
	}
	return short
}

// cutJSON turns a value that is too long into a shortened string.
func cutJSON(value json.RawMessage, limit int) json.RawMessage {
	if fitting(string(value), limit, false) == len(value) {
		return value
	}
	var text string
	if json.Unmarshal(value, &text) != nil {
		text = string(value)
	}
	short, _ := json.Marshal(cut(text, limit)) // a string always encodes
	return short
}

// cut returns text, or its head and tail around a gap, in at most limit bytes of
// JSON. A limit with no room for the gap leaves nothing.
func cut(text string, limit int) string {
	const gap = " […] "
	if len(text) <= limit/6 || fitting(text, limit, false) == len(text) {
		return text
	}
	if limit <= len(gap) {
		return ""
	}
	half := (limit - len(gap)) / 2
	head, tail := fitting(text, half, false), len(text)-fitting(text, half, true)
	head, _ = maskAround(text, head)
	_, tail = maskAround(text, tail)
	return text[:head] + gap + text[tail:]
}

// fitting returns how many bytes of whole characters, from the start or from the
// end of text, take at most limit bytes as JSON.
func fitting(text string, limit int, fromEnd bool) (n int) {
	for n < len(text) {
		var r rune
		var size int
		if fromEnd {
			r, size = utf8.DecodeLastRuneInString(text[:len(text)-n])
		} else {
			r, size = utf8.DecodeRuneInString(text[n:])
		}
		switch {
		case r == '"' || r == '\\' || r == '\n' || r == '\r' || r == '\t':
			limit -= 2
		case r < ' ' || r == '<' || r == '>' || r == '&' || r == '\u2028' || r == '\u2029' || r == utf8.RuneError:
			limit -= len(`\u0000`)
		default:
			limit -= size
		}
		if limit < 0 {
			break
		}
		n += size
	}
	return n
}

// maskAround returns the bounds of the mask that a cut at pos would go through, or
// pos twice. Any short run in square brackets is taken for one.
func maskAround(text string, pos int) (start, end int) {
	const longestMask = 96
	from := max(0, pos-longestMask)
	open := strings.LastIndexAny(text[from:pos], "[]")
	length := strings.IndexByte(text[pos:min(len(text), pos+longestMask)], ']')
	if open < 0 || text[from+open] != '[' || length < 0 {
		return pos, pos
	}
	return from + open, pos + length + 1
}
