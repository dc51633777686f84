package card

import (
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/lenient"
)

// holdsCard tells a card, wrapped or not, or an event from other data near it.
func holdsCard(v *lenient.Value) bool {
	if v.Kind == lenient.List {
		return len(v.Items) > 0 && v.Items[0].Kind == lenient.Map && holdsCard(&v.Items[0])
	}
	return isCard(v) || isSerialisedCard(v) || hasKey(v, "specversion") || wrappedCard(v) >= 0
}

func isCard(v *lenient.Value) bool { return hasKey(v, "goal", "current_state", "next_steps") }

// wrappedCard returns the index of the only member of v that is a card, or -1.
func wrappedCard(v *lenient.Value) int {
	member := func(m lenient.Value) bool { return isCard(&m) }
	i := slices.IndexFunc(v.Items, member)
	if i < 0 || slices.ContainsFunc(v.Items[i+1:], member) {
		return -1
	}
	return i
}

// isSerialisedCard reports whether v is a text that seems to hold a card in JSON.
func isSerialisedCard(v *lenient.Value) bool {
	if v.Kind != lenient.String || !strings.Contains(v.Text, "{") {
		return false
	}
	text := strings.ToLower(v.Text)
	return strings.Contains(text, `"goal"`) || strings.Contains(text, `'goal'`)
}

// unwrap finds the card in an object that is not one. It returns nil after
// reporting a fault, and the object itself if there is no card in it.
//
// The members of {"handoff": {...}} are lifted to the top, beside the wrapper's
// others. What is around a card that lies deeper, as in a tool call, is dropped:
// its ids and its status are not the card's.
func (r *reader) unwrap(object *lenient.Value) *lenient.Value {
	const unwrapped = "The card was taken out of an object around it."
	if i := wrappedCard(object); i >= 0 {
		r.repair("wrapper", path{}, unwrapped)
		return &lenient.Value{Kind: lenient.Map, Items: slices.Concat(object.Items[i].Items, object.Items[:i], object.Items[i+1:])}
	}
	switch found := cardsIn(object, nil); {
	case len(found) == 0:
		return object
	case len(found) > 1:
		r.refuse(lenient.Several, path{}, "The object holds more than one card. Send one card at a time.")
		return nil
	case found[0].Kind == lenient.String:
		r.repair("wrapper", path{}, unwrapped)
		r.repair("serialised_twice", path{}, "The card was serialised twice, and was read out of its string.")
		return r.parse(found[0].Text, path{}, 1)
	default:
		r.repair("wrapper", path{}, unwrapped)
		return found[0]
	}
}

// cardsIn appends the cards at any depth of v to found.
func cardsIn(v *lenient.Value, found []*lenient.Value) []*lenient.Value {
	if isCard(v) || isSerialisedCard(v) {
		return append(found, v)
	}
	for i := range v.Items {
		found = cardsIn(&v.Items[i], found)
	}
	return found
}
