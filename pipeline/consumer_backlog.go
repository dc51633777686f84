package pipeline

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/internal/pull"
)

const (
	// pullMessages and pullBytes bound one pull.
	pullMessages = 256
	pullBytes    = 4 << 20
	// checkEvery is how often a full backlog checks the queue for another agent's events.
	checkEvery = 50 * time.Millisecond
	// maxHeldBytes bounds the bodies in the backlog. Beyond it, only an event's
	// sequence is kept, and the body is read again when its turn comes.
	maxHeldBytes = 16 << 20
	// eventOverhead is what an event costs beyond its size, in bytes of equal work.
	eventOverhead = 1 << 10
)

// event is a message of the queue, from its delivery to its ack.
type event struct {
	msg   *nats.Msg
	meta  *nats.MsgMetadata
	agent *agentQueue
	size  int
	// evicted tells that msg no longer has its header and body.
	evicted bool
	// renewedAt is when the server last started the event's ack wait.
	renewedAt time.Time
	// turn is the ordered channel of the agent's previous event. That is closed
	// once the event's order among the appends is fixed.
	turn    <-chan struct{}
	ordered chan struct{}

	pipeline *Pipeline
	item     *Item
}

func (e *event) laneWeight() int64 { return min(int64(e.size), maxLaneBytes) }

// agentQueue holds one agent's events.
type agentQueue struct {
	name    string
	waiting []*event
	// served is the work that the agent has been given, on the backlog's clock.
	served uint64
	// unfinished counts the events that wait or are worked on.
	unfinished  int
	lastOrdered <-chan struct{}
	// committing counts the events that are on their way into the log.
	committing sync.WaitGroup
}

// backlog holds the events that have been delivered and not yet acknowledged.
// It hands them out by start-time fair queueing: next is the agent that has been
// served the fewest bytes.
type backlog struct {
	mu      sync.Mutex
	arrived *sync.Cond
	closed  bool
	events  map[uint64]*event // by sequence
	agents  map[string]*agentQueue
	// clock is the served of the agent that was picked last. An agent that has
	// been idle starts from it, and so saves up no credit.
	clock uint64
	// waiting and waitingBytes measure the events that have not been started.
	waiting, waitingBytes int
	heldBytes             int
	// low is signalled when the backlog needs another pull.
	low chan struct{}
}

func newBacklog() *backlog {
	b := &backlog{events: map[uint64]*event{}, agents: map[string]*agentQueue{}, low: make(chan struct{}, 1)}
	b.arrived = sync.NewCond(&b.mu)
	return b
}

// fill pulls events into the backlog until ctx ends or a pull fails. While the
// backlog is full, it pulls only to reach a quiet agent's event behind a busy
// agent's. If the queue has none, it waits for room or for the pause to end.
func (b *backlog) fill(ctx context.Context, js jetstream.JetStream, consumer *jetstream.ConsumerInfo, pause time.Duration) error {
	puller, err := pull.New(js, consumer, pullMessages, pullBytes)
	if err != nil {
		return err
	}
	defer puller.Close()
	add := func(msg *nats.Msg, meta *nats.MsgMetadata) error {
		b.add(msg, meta)
		return nil
	}
	renewAfter := consumer.Config.AckWait / 3
	for renewedAt := time.Now(); ; {
		if !b.full() || b.missesAnAgent(ctx, js, consumer.Stream) {
			if err := puller.Pull(ctx, add); err != nil {
				return err
			}
		} else {
			select {
			case <-b.low:
			case <-time.After(pause):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if time.Since(renewedAt) > renewAfter {
			renewedAt = time.Now()
			b.renew(renewedAt.Add(-renewAfter))
		}
	}
}

// missesAnAgent reports whether the queue may hold events of an agent that has none here.
func (b *backlog) missesAnAgent(ctx context.Context, js jetstream.JetStream, name string) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	stream, err := js.Stream(ctx, name) // A fresh handle, as asking a shared one for its state is not safe.
	if err != nil {
		return true
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(">"))
	if err != nil {
		return true
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for subject := range info.State.Subjects {
		if b.agents[agentOf(subject)] == nil {
			return true
		}
	}
	return false
}

func agentOf(subject string) string { return subject[strings.LastIndexByte(subject, '.')+1:] }

func (b *backlog) isLow() bool { return b.waiting < pullMessages/2 && b.waitingBytes < pullBytes/2 }

// full reports whether enough work waits. If so, low tells when that changes.
func (b *backlog) full() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	select {
	case <-b.low:
	default:
	}
	return !b.isLow()
}

func (b *backlog) empty() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.events) == 0
}

// renew restarts the ack wait of the events that have been held since before a time.
func (b *backlog) renew(before time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range b.events {
		if e.renewedAt.Before(before) {
			e.renewedAt = time.Now()
			_ = e.msg.InProgress() // Otherwise a copy comes, which add drops.
		}
	}
}

func (b *backlog) add(msg *nats.Msg, meta *nats.MsgMetadata) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.events[meta.Sequence.Stream] != nil {
		return
	}
	name := agentOf(msg.Subject)
	agent := b.agents[name]
	if agent == nil {
		none := make(chan struct{})
		close(none)
		agent = &agentQueue{name: name, lastOrdered: none}
		b.agents[name] = agent
	}
	e := &event{msg: msg, meta: meta, agent: agent, size: msg.Size(), renewedAt: time.Now(), turn: agent.lastOrdered, ordered: make(chan struct{})}
	e.evicted = b.heldBytes+e.size > maxHeldBytes
	if e.evicted {
		e.msg = &nats.Msg{Reply: msg.Reply, Sub: msg.Sub}
	} else {
		b.heldBytes += e.size
	}
	agent.waiting, agent.lastOrdered, agent.served = append(agent.waiting, e), e.ordered, max(agent.served, b.clock)
	agent.unfinished++
	b.events[meta.Sequence.Stream] = e
	b.waiting, b.waitingBytes = b.waiting+1, b.waitingBytes+e.size
	b.arrived.Signal()
}

// next waits for an event and starts it. It returns nil once the backlog is closed.
func (b *backlog) next() *event {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.waiting == 0 && !b.closed {
		b.arrived.Wait()
	}
	if b.closed {
		return nil
	}
	var agent *agentQueue
	for _, a := range b.agents {
		if len(a.waiting) > 0 && (agent == nil || a.served < agent.served) {
			agent = a
		}
	}
	e := agent.waiting[0]
	agent.waiting[0], agent.waiting = nil, agent.waiting[1:]
	b.clock = agent.served
	agent.served += uint64(e.size + eventOverhead) //nolint:gosec // Sizes are positive.
	b.waiting, b.waitingBytes = b.waiting-1, b.waitingBytes-e.size
	if b.isLow() {
		select {
		case b.low <- struct{}{}:
		default:
		}
	}
	return e
}

// remove forgets an event that has been started.
func (b *backlog) remove(e *event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.events, e.meta.Sequence.Stream)
	if !e.evicted {
		b.heldBytes -= e.size
	}
	if e.agent.unfinished--; e.agent.unfinished == 0 {
		delete(b.agents, e.agent.name)
	}
}

// close starts no more events, and returns those that wait, in the queue's order.
func (b *backlog) close() []*event {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.arrived.Broadcast()
	var waiting []*event
	for _, agent := range b.agents {
		waiting = append(waiting, agent.waiting...)
	}
	slices.SortFunc(waiting, func(a, b *event) int { return cmp.Compare(a.meta.Sequence.Stream, b.meta.Sequence.Stream) })
	return waiting
}
