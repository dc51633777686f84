package state

import (
	"slices"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/notify"
)

// story folds records into one case, a second apart.
type story struct {
	*Case
	id  string
	seq *uint64
}

func storyTime(seq uint64) time.Time { return time.Unix(1_800_000_000+int64(seq), 0) }

func openStory(id string, seq *uint64, routing Routing) *story {
	s := &story{&Case{}, id, seq}
	s.tell(Opened, Body{Routing: &routing})
	return s
}

func (s *story) tell(t Type, b Body) *Record {
	*s.seq++
	r := &Record{Seq: *s.seq, Body: &b, Head: Head{
		Type: t, Subject: s.id, Previous: s.Seq, Time: storyTime(*s.seq), Revision: 1, Actor: ParseActor("anna"), Impact: card.ImpactNone,
	}}
	s.Case = s.Fold(r)
	return r
}

// about names the last order to a destination.
func (s *story) about(to string) *Delivery {
	d := &Delivery{To: to, Shown: s.Version, Recipients: 1}
	for _, o := range s.Notifications {
		if o.To == to {
			d.Notification = o.Seq
		}
	}
	return d
}

func (s *story) deliver(to string) { s.tell(Delivered, Body{Delivery: s.about(to)}) }

func (s *story) fail(to, fallback string) {
	d := s.about(to)
	d.Class, d.Fallback = "unavailable", fallback
	s.tell(Failed, Body{Delivery: d})
}

func TestWhatIsOwed(t *testing.T) {
	escalate := func(s *story, to string) {
		s.tell(Escalated, Body{Notifications: NotificationsTo([]string{to}, notify.Escalation, nil)})
	}
	for name, test := range map[string]struct {
		events            func(s *story)
		owed, undelivered []string
		orders            int
	}{
		"delivered":         {func(s *story) { s.deliver("a") }, nil, nil, 1},
		"failing":           {func(s *story) { s.fail("a", "b") }, []string{"a", "b"}, []string{"a"}, 2},
		"a chain relieves":  {func(s *story) { s.fail("a", "b"); s.fail("b", "c"); s.deliver("c") }, nil, nil, 3},
		"a cycle ends":      {func(s *story) { s.fail("a", "b"); s.fail("b", "c"); s.fail("c", "a") }, []string{"a", "b", "c"}, []string{"a", "b", "c"}, 3},
		"a cycle relieves":  {func(s *story) { s.fail("a", "b"); s.fail("b", "a"); s.deliver("a") }, nil, nil, 2},
		"a late failure":    {func(s *story) { s.deliver("a"); s.fail("a", "b") }, nil, nil, 1},
		"a fallback is cut": {func(s *story) { s.fail("a", "b"); s.tell(Settled, Body{Delivery: s.about("b")}) }, []string{"a"}, []string{"a"}, 2},
		"an escalation falls to one who has only the card": {
			func(s *story) { s.deliver("a"); escalate(s, "b"); s.fail("b", "a") }, []string{"b", "a"}, []string{"b"}, 3,
		},
		"a claim ends an escalation": {
			func(s *story) { s.deliver("a"); escalate(s, "b"); s.fail("b", ""); s.tell(Claimed, Body{}) }, nil, nil, 2,
		},
		"a release brings it back": {
			func(s *story) { s.deliver("a"); escalate(s, "b"); s.tell(Claimed, Body{}); s.tell(Released, Body{}) }, []string{"b"}, nil, 2,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := openStory("card", new(uint64), Routing{To: []string{"a"}})
			test.events(s)
			if !slices.Equal(s.PendingDestinations(), test.owed) || !slices.Equal(s.Undelivered(), test.undelivered) || len(s.Notifications) != test.orders {
				t.Errorf("owed %v, undelivered %v, %d orders; want %v, %v, %d", s.PendingDestinations(), s.Undelivered(), len(s.Notifications), test.owed, test.undelivered, test.orders)
			}
		})
	}
}

func TestAStormIsAnnouncedByItsFirstCardAndByALateOne(t *testing.T) {
	storm := &story{&Case{}, "storm", new(uint64)}
	storm.tell(Stormed, Body{Notifications: NotificationsTo([]string{"a"}, notify.Routed, nil)})
	join := func() {
		member := openStory("card", storm.seq, Routing{To: []string{"a"}})
		before := member.Case
		r := member.tell(Gathered, Body{Storm: storm.id, Delivery: member.about("a")})
		storm.Case = storm.Recount(r, before, member.Case)
	}
	for i, step := range []struct {
		do     func()
		orders int
	}{
		{func() {}, 0}, {join, 1}, {join, 1}, {func() { storm.deliver("a") }, 1}, {join, 1},
		{func() { storm.tell(Claimed, Body{}) }, 1}, {join, 2}, {join, 2},
	} {
		if step.do(); len(storm.Notifications) != step.orders {
			t.Fatalf("after step %d the storm has %d orders, want %d", i, len(storm.Notifications), step.orders)
		}
	}
	if want := (notify.Tally{Total: 5, Unchanged: 5, Waiting: 5, Unclaimed: 5, Continuable: 5}); storm.Storm.Tally != want {
		t.Errorf("got %+v, want %+v", storm.Storm.Tally, want)
	}
}

func TestAlarmsComeInTurn(t *testing.T) {
	minutes := func(n time.Duration) Duration { return Duration(n * time.Minute) }
	s := openStory("card", new(uint64), Routing{Timers: Timers{
		Escalate: []Escalation{{After: minutes(5)}, {After: minutes(15)}}, RemindAfter: minutes(30), ExpireAfter: minutes(60),
	}})
	for _, step := range []struct {
		record Type
		alarm  Timer
		from   uint64 // the record that it counts from
		after  time.Duration
	}{
		{Duplicate, TimerEscalate, 1, 5}, {Escalated, TimerEscalate, 1, 15}, {Claimed, TimerRemind, 4, 30}, {Reminded, TimerExpire, 1, 60},
		{Released, TimerEscalate, 1, 15}, {Escalated, TimerExpire, 1, 60}, {Expired, NoTimer, 0, 0},
	} {
		s.tell(step.record, Body{})
		if alarm, at := s.NextTimer(); alarm != step.alarm || alarm != NoTimer && !at.Equal(storyTime(step.from).Add(step.after*time.Minute)) {
			t.Errorf("once %s: alarm %d at %s, want %d", step.record.Name(), alarm, at, step.alarm)
		}
	}
}
