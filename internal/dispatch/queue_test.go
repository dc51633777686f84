package dispatch

import (
	"strings"
	"testing"
)

func TestTheQueueIsFair(t *testing.T) {
	// A job is its agent's letter, followed by ! if urgent, ? if of low priority, and
	// x if it has left the queue.
	for name, test := range map[string]struct{ pushed, served string }{
		"agents take turns":             {"a a a b c b", "a b c a b a"},
		"urgent jobs go first":          {"a b? a c!", "c! a a b?"},
		"an urgent flood stops nobody":  {"a! a! a! a! a! a! b c", "a! a! b a! a! c a! a!"},
		"nor another's urgent job":      {"a! a! a! b!", "a! b! a! a!"},
		"the lowest priority gets some": {"a! a! a! a! a! a! a! b b b c?", "a! a! b a! a! b a! a! c? a! b"},
		"a void entry costs no turn":    {"ax ax a b bx cx a", "a b a"},
	} {
		var q fairQueue
		for id := range strings.FieldsSeq(test.pushed) {
			e := &entry{job: &job{id: id}, priority: map[string]priority{"!": high, "": normal, "x": normal, "?": low}[id[1:]]}
			if id[1:] != "x" {
				e.job.queued = e
			}
			q.push(id[:1], e)
		}
		var served []string
		for e := q.peek(); e != nil; e = q.peek() {
			served = append(served, e.job.id)
			q.pop(e)
		}
		if got := strings.Join(served, " "); got != test.served {
			t.Errorf("%s: served %s, want %s", name, got, test.served)
		}
	}
}
