package faulttest

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/internal/keys"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
)

const (
	cardEvery = 100 * time.Millisecond
	// thawWindow is how soon after waking a frozen sender finishes the post that it had begun.
	thawWindow = 5 * time.Second
)

// replica is a process of the service, whose proxies tell what it is doing.
type replica struct {
	*process
	toSlack *proxy
	toNodes [size]*proxy
}

// cluster is three replicas on three nodes, with cards coming all the while.
type cluster struct {
	t           *testing.T
	channelView *channelView
	injector    *injector
	nodes       *nodes
	replicas    [size]*replica
	agents      *agents

	thaws []time.Time
	// winners has, for each card that was raced for, those who were told that they had won.
	winners map[string][]string
}

func startCluster(t *testing.T) *cluster {
	c := &cluster{t: t, channelView: newChannelView(t), winners: map[string][]string{}}
	c.injector, c.nodes = injectFaults(c.channelView), startNodes(t)
	slack, err := url.Parse(c.channelView.slack.APIURL())
	if err != nil {
		t.Fatal(err)
	}
	secret := "HANDOFF_SECRET=" + string(keys.Generate())
	for i := range c.replicas {
		r := &replica{toSlack: newProxy(t, func() string { return slack.Host })}
		var urls string
		r.toNodes, urls = c.nodes.clientProxies()
		yaml := config(c.channelView.slack, "http://"+r.toSlack.address()+slack.Path) + fmt.Sprintf("nats: {url: %q, replicas: %d}\n", urls, size)
		r.process, c.replicas[i] = serve(t, fmt.Sprint("replica ", i), yaml, secret), r
		r.start()
	}
	_, urls := c.nodes.clientProxies()
	c.agents = newAgents(t, c.url, func() string { return urls })
	for _, r := range c.replicas {
		r.awaitReady()
	}
	return c
}

func (c *cluster) url(n int) string { return c.replicas[n%size].addresses().HTTP }

// sender is the replica that last spoke to Slack.
func (c *cluster) sender() *replica {
	return slices.MaxFunc(c.replicas[:], func(a, b *replica) int { return a.toSlack.lastUsed().Compare(b.toSlack.lastUsed()) })
}

// node is the one that the replica is connected to.
func (r *replica) node() int {
	return slices.Index(r.toNodes[:], slices.MaxFunc(r.toNodes[:], func(a, b *proxy) int { return a.lastUsed().Compare(b.lastUsed()) }))
}

// fault injects a failure, and returns the function that repairs it.
type fault struct {
	name   string
	inject func() (repair func())
}

func (c *cluster) faults() []fault {
	cutOff := func(node int) func() {
		c.nodes.eachRoute(node, (*proxy).cut)
		return func() { c.nodes.eachRoute(node, (*proxy).heal) }
	}
	return []fault{
		{"kill the sending replica", func() func() {
			r := c.sender()
			c.duringPost(r.kill)
			return r.start
		}},
		{"kill the log's leader", func() func() {
			leader := c.nodes.leader()
			c.duringPost(c.nodes.processes[leader].kill)
			return c.nodes.processes[leader].start
		}},
		{"cut off the sender's node", func() (repair func()) {
			c.duringPost(func() { repair = cutOff(c.sender().node()) })
			return repair
		}},
		{"cut off the log's leader", func() (repair func()) {
			leader := c.nodes.leader()
			c.duringPost(func() { repair = cutOff(leader) })
			return repair
		}},
		{"freeze the sender past its lease", func() func() {
			cmd, _ := c.sender().running()
			c.duringPost(func() { c.check(freeze(cmd.Process)) })
			return func() {
				c.thaws = append(c.thaws, time.Now())
				c.check(thaw(cmd.Process))
			}
		}},
	}
}

// duringPost calls fail when Slack has taken a post that has no receipt yet.
func (c *cluster) duringPost(fail func()) { c.injector.onPost(c.t, 1, true, fail, func() {}) }

func (c *cluster) check(err error) {
	if err != nil {
		c.t.Error(err)
	}
}

// race has a person claim one card through each replica's API, and another press
// its button through each replica, all at once. It returns the API's statuses.
func (c *cluster) race(id string, message slacktest.Message) []int {
	statuses := make([]int, size)
	var racing sync.WaitGroup
	for i := range size {
		racing.Go(func() { statuses[i] = claim(c.t, c.url(i), id, fmt.Sprint("person", i)) })
		racing.Go(func() {
			// The log tells who won. A late acknowledgement does not.
			_ = c.channelView.slack.OverHTTP(fmt.Sprint("U0PERSON", i), c.url(i)+"/slack/interactions").Press(c.t.Context(), message, "claim")
		})
	}
	racing.Wait()
	return statuses
}

// postedCard returns a new card, once it is in Slack.
func (c *cluster) postedCard() (id string, message slacktest.Message) {
	mark := c.agents.send()
	c.channelView.await(c.t, mark)
	message = c.channelView.of(mark)[0]
	_, key, _ := strings.Cut(string(message.Metadata), `"key":"`)
	id, _, _ = strings.Cut(key, ".")
	return id, message
}

func (c *cluster) noteWinners(id string, statuses []int) {
	for i, status := range statuses {
		if status == http.StatusOK {
			c.winners[id] = append(c.winners[id], fmt.Sprint("person", i))
		}
	}
}

// awaitRecovery returns when every replica was ready and every node had the whole
// log. It then has each replica take a click, and a claim that the others want too.
func (c *cluster) awaitRecovery() time.Time {
	c.t.Helper()
	for i := range size {
		for began := time.Now(); ; <-time.After(retryEvery) {
			status, why := call(c.t.Context(), http.MethodGet, c.url(i)+"/readyz", nil)
			if status == http.StatusOK {
				break
			} else if time.Since(began) > waitTimeout {
				c.t.Fatalf("replica %d stays %s", i, why)
			}
		}
	}
	c.nodes.leader()
	recovered := time.Now()
	for i := range size {
		id, message := c.postedCard()
		until(c.t, fmt.Sprint("replica ", i, " takes a click"), func() bool {
			err := c.channelView.slack.OverHTTP("U0CLICKER", c.url(i)+"/slack/interactions").Press(c.t.Context(), message, "claim")
			_, shown := call(c.t.Context(), http.MethodGet, c.url(i+1)+"/v1/handoffs/"+id, nil)
			return err == nil && strings.Contains(string(shown), "U0CLICKER")
		})
	}
	id, message := c.postedCard()
	until(c.t, "every replica answers a claim", func() bool {
		statuses := c.race(id, message)
		c.noteWinners(id, statuses)
		return !slices.ContainsFunc(statuses, func(status int) bool { return status != http.StatusOK && status != http.StatusConflict })
	})
	return recovered
}

// keepSending sends cards until stop is called.
func (c *cluster) keepSending() (stop func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var sending sync.WaitGroup
	sending.Go(func() {
		for tick := time.Tick(cardEvery); ctx.Err() == nil; <-tick {
			c.agents.send()
		}
	})
	return func() {
		cancel()
		sending.Wait()
	}
}

// TestCluster injects one fault after another. Each time, cards must go on
// reaching Slack before the fault is repaired.
func TestCluster(t *testing.T) {
	long(t)
	c := startCluster(t)
	stop := c.keepSending()
	defer stop()
	c.awaitRecovery()
	pauses, recoveries := map[string][]time.Duration{}, map[string][]time.Duration{}
	for range *rounds {
		for _, f := range c.faults() {
			id, message := c.postedCard()
			repair := f.inject()
			began, statuses := time.Now(), make(chan []int, 1)
			go func() { statuses <- c.race(id, message) }()
			// Agents may be connected to the failed process, so any of several cards will do.
			var marks []string
			for range 2 * size {
				marks = append(marks, c.agents.send())
			}
			until(t, "new cards reach Slack", func() bool {
				return slices.ContainsFunc(marks, func(mark string) bool { return len(c.channelView.of(mark)) > 0 }) && c.flowsSince(began)
			})
			pauses[f.name] = append(pauses[f.name], c.longestPause(began))
			repair()
			repaired := time.Now()
			c.noteWinners(id, <-statuses)
			recoveries[f.name] = append(recoveries[f.name], c.awaitRecovery().Sub(repaired))
			t.Logf("%s %s: repaired after %.0f s, recovered %.0f s later", began.Format(time.TimeOnly), f.name, repaired.Sub(began).Seconds(), recoveries[f.name][len(recoveries[f.name])-1].Seconds())
		}
	}
	stop()

	accepted := c.agents.finish()
	log := awaitLog(t, c.url(0), len(accepted))
	b := reconcile(accepted, log, c.channelView)
	b.report(t)
	for _, m := range b.duplicates {
		why := "a frozen sender had begun it, and finished it on waking"
		if !slices.ContainsFunc(c.thaws, func(at time.Time) bool { return m.At.After(at) && m.At.Sub(at) < thawWindow }) {
			why = "nothing explains it"
			t.Fail()
		}
		t.Logf("%s was posted again at %s: %s", markPattern.FindString(m.Words), m.At.Format(time.TimeOnly), why)
	}
	for id, winners := range c.winners {
		if winners = slices.Compact(slices.Sorted(slices.Values(winners))); !slices.Equal(winners, log.claims[id]) {
			t.Errorf("%v were told that they hold %s, and the log says %v", winners, id, log.claims[id])
		}
	}
	for _, r := range c.replicas {
		r.checkOutput()
	}
	t.Logf("%d claims, %d events sent again, %d messages found by a look-up", log.types[state.Claimed], log.types[state.Duplicate], log.found)
	for _, f := range c.faults() {
		t.Logf("%s: pause in delivery: %s; recovery: %s", f.name, spread(pauses[f.name]), spread(recoveries[f.name]))
	}
}

// flowsSince reports whether posts go on for longer than a sender could without its lease.
func (c *cluster) flowsSince(fault time.Time) bool {
	posts := c.channelView.slack.Posts()
	return posts[len(posts)-1].At.Sub(fault) > 6*time.Second
}

// longestPause is the longest time without a post since a moment.
func (c *cluster) longestPause(since time.Time) (longest time.Duration) {
	for _, m := range c.channelView.slack.Posts() {
		if m.At.After(since) {
			longest, since = max(longest, m.At.Sub(since)), m.At
		}
	}
	return longest
}
