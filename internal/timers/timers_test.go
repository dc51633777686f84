package timers_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

// rig is the service with one card, which was opened at the start of virtual time.
type rig struct {
	*apptest.Service
	t      *testing.T
	id     string
	opened time.Time
}

func scenario(t *testing.T, timers string, test func(*rig)) {
	t.Helper()
	yaml := "storage: {sync: 2m}\ndestinations: {a: {console: true}, b: {console: true}}\nroutes: [{to: [a], " + timers + "}]"
	apptest.InVirtualTime(t, yaml, func(t *testing.T, s *apptest.Service) {
		test(&rig{s, t, s.Submit(apptest.Card("A1")).ID, time.Now()})
	})
}

// at moves virtual time on to a second of the card's life.
func (r *rig) at(second int) {
	<-time.After(time.Until(r.opened.Add(time.Duration(second) * time.Second)))
}

func (r *rig) act(verb string, act web.Act) {
	r.t.Helper()
	act.By = "anna"
	apptest.Must[card.Handoff](r.Service, "", http.MethodPost, "/v1/handoffs/"+r.id+"/"+verb, apptest.JSON(r.t, act))
}

func (r *rig) revise(text string) {
	c := apptest.Card("A1")
	c.CurrentState = text
	r.Submit(c)
}

// fired checks at which seconds the records of a type were written.
func (r *rig) fired(t state.Type, want ...int) {
	r.t.Helper()
	var got []int
	for _, record := range r.Records(t) {
		got = append(got, int(record.Time.Sub(r.opened).Seconds()))
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("%s at the seconds %v, want %v", t.Name(), got, want)
	}
}

func TestEachTimerFiresOnceAndOnTimeAcrossRestarts(t *testing.T) {
	scenario(t, "escalate: [{after: 10s, to: [b]}, {after: 30s, to: [a]}], expire_after: 1m", func(r *rig) {
		for _, second := range []int{5, 20, 40, 70, 80} {
			r.at(second)
			r.Restart()
		}
		r.fired(state.Escalated, 10, 30)
		r.fired(state.Expired, 60)
	})
}

func TestATimerThatFellDueWhileTheServiceWasDownFiresAtTheStart(t *testing.T) {
	scenario(t, "expire_after: 24h", func(r *rig) {
		r.Stop()
		r.at(100_000)
		r.Resume()
		r.at(100_005)
		r.fired(state.Expired, 100_000)
	})
}

func TestAClaimStopsEscalationAndGetsOneReminder(t *testing.T) {
	scenario(t, "escalate: [{after: 20s, to: [b]}], remind_after: 10s", func(r *rig) {
		r.at(5)
		r.act("claim", web.Act{})
		r.at(60)
		r.fired(state.Escalated)
		r.fired(state.Reminded, 15)
		r.act("release", web.Act{})
		r.at(70)
		r.fired(state.Escalated, 60)
	})
}

func TestARevisionPostponesExpiry(t *testing.T) {
	scenario(t, "expire_after: 20s", func(r *rig) {
		r.at(15)
		r.revise("Half done")
		r.at(60)
		r.fired(state.Expired, 35)
	})
}

func TestEscalationCountsFromWhenTheCardBeganToWait(t *testing.T) {
	scenario(t, "escalate: [{after: 10s, to: [b]}, {after: 20s, to: [a]}]", func(r *rig) {
		for second := 3; second < 30; second += 3 {
			r.at(second)
			r.revise(fmt.Sprint("Attempt ", second))
		}
		r.act("withdraw", web.Act{})
		r.at(40)
		r.revise("Stopped again")
		r.at(55)
		r.fired(state.Escalated, 10, 20, 50)
	})
}

func TestARouteThatNeverExpiresWinsAMerge(t *testing.T) {
	for routes, want := range map[string][]int{
		"expire_after: 5s, continue: true}, {to: [b]":                                               nil,
		"continue: true}, {to: [b], expire_after: 5s":                                               nil,
		"expire_after: 5s, continue: true}, {to: [a], continue: true}, {to: [b], expire_after: 10s": nil,
		"expire_after: 10s, continue: true}, {to: [b], expire_after: 5s":                            {10},
	} {
		scenario(t, routes, func(r *rig) {
			r.at(15)
			r.fired(state.Expired, want...)
		})
	}
}
