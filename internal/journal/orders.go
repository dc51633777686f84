package journal

import (
	"cmp"
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/card"
)

// Why is the reason for an order.
type Why string

// The reasons for an order.
const (
	WhyRouted     Why = "routed"
	WhyFallback   Why = "fallback"
	WhyEscalation Why = "escalation"
	WhyReminder   Why = "reminder"
)

// Order says that a destination must be told of the case's latest revision. A
// record gives its first four fields, and the fold keeps the rest.
type Order struct {
	To      string   `json:"to"`
	Why     Why      `json:"why,omitzero"`
	Mention []string `json:"mention,omitempty"`
	// For is the destination that a fallback stands in for.
	For string `json:"for,omitzero"`

	// Seq and At are those of the record that gave the order.
	Seq uint64    `json:"seq,omitzero"`
	At  time.Time `json:"at,omitzero"`
	// Origin is the Seq of the order with which a chain of fallbacks began.
	Origin uint64 `json:"origin,omitzero"`
	// Step is how many escalations had fired by then.
	Step int `json:"step,omitzero"`
	// Sent lists the recipients that have been told, until the order is Done.
	Sent     []string  `json:"sent,omitempty"`
	Done     bool      `json:"done,omitzero"`
	Failures []Failure `json:"failures,omitempty"`
	FailedAt time.Time `json:"failed_at,omitzero"` // of the first
	FellTo   string    `json:"fell_to,omitzero"`
	// Storm took the order over, by the record at Joined.
	Storm  string `json:"storm,omitzero"`
	Joined uint64 `json:"joined,omitzero"`
}

// Failure is one way in which telling a recipient has failed.
type Failure struct {
	Recipient string `json:"recipient,omitzero"`
	Class     string `json:"class"`
}

// Message is a message that shows the case and is kept up to date.
type Message struct {
	To        string `json:"to"`
	Recipient string `json:"recipient,omitzero"`
	Ref       Ref    `json:"ref,omitzero"`
	Editable  bool   `json:"editable,omitzero"`
	// Mute marks one whose thread takes no more replies.
	Mute bool `json:"mute,omitzero"`
	// Shown is the Version that it shows, and Told the one that its thread has reached.
	Shown   uint64    `json:"shown"`
	ShownAt time.Time `json:"shown_at"`
	Told    uint64    `json:"told"`
	ToldAt  time.Time `json:"told_at"`
}

// OrdersTo returns an order for each destination.
func OrdersTo(destinations []string, why Why, mention []string) []Order {
	orders := make([]Order, len(destinations))
	for i, to := range destinations {
		orders[i] = Order{To: to, Why: why, Mention: mention}
	}
	return orders
}

// Outdated reports whether a message has to be edited.
func (c *Case) Outdated(m Message) bool { return m.Editable && m.Shown < c.Version }

// Untold reports whether a message needs a follow-up. Where a storm's message
// cannot be edited, its growth does too.
func (c *Case) Untold(m Message) bool {
	return !m.Mute && (m.Told < c.Notable || c.Storm != nil && !m.Editable && m.Told < c.Storm.Grown)
}

// Pending reports whether an order has yet to be carried out. An escalation or a
// reminder is not, while what it would say is no longer true.
func (c *Case) Pending(o Order) bool {
	switch {
	case o.Done:
		return false
	case o.Why == WhyEscalation && c.Storm != nil:
		return c.Storm.Tally.Unclaimed > 0
	case o.Why == WhyEscalation:
		return c.State == card.StateOpen
	case o.Why == WhyReminder && c.Storm != nil:
		return c.Storm.Tally.Waiting > c.Storm.Tally.Unclaimed
	case o.Why == WhyReminder:
		return c.State == card.StateClaimed
	}
	return true
}

// Covers reports whether a destination has an order that tells it what o was to
// tell. A chain of fallbacks counts from its start, so that a cycle ends.
func (c *Case) Covers(to string, o Order) bool {
	return slices.ContainsFunc(c.Orders, func(other Order) bool { return other.To == to && other.covers(o) })
}

func (o Order) covers(other Order) bool {
	return o.Why != WhyReminder && cmp.Or(o.Origin, o.Seq) >= cmp.Or(other.Origin, other.Seq)
}

// Has reports whether the case already knows the message that a receipt names.
func (c *Case) Has(d *Delivery) bool {
	return d.Root && d.Message != Ref{} && slices.ContainsFunc(c.Messages, d.names)
}

// Owed lists the destinations at which something remains to be done.
func (c *Case) Owed() []string {
	var owed []string
	for _, o := range c.Orders {
		if c.Pending(o) {
			owed = appendNew(owed, o.To)
		}
	}
	for _, m := range c.Messages {
		if c.Outdated(m) || c.Untold(m) {
			owed = appendNew(owed, m.To)
		}
	}
	return owed
}

// Destinations lists where the latest revision was ordered to.
func (c *Case) Destinations() []string {
	return c.collect(func(o Order) string { return o.To })
}

// Reached lists the destinations that have been told of the latest revision.
func (c *Case) Reached() []string {
	return c.collect(func(o Order) string {
		if len(o.Sent) == 0 && (!o.Done || len(o.Failures) > 0) {
			return ""
		}
		return o.To
	})
}

// Undelivered lists the destinations that should have been told and could not be.
func (c *Case) Undelivered() []string {
	return c.collect(func(o Order) string {
		if len(o.Failures) == 0 || !c.Pending(o) {
			return ""
		}
		return o.To
	})
}

// Storms lists the storms that the latest revision was gathered under.
func (c *Case) Storms() []string { return c.collect(func(o Order) string { return o.Storm }) }

func (c *Case) collect(pick func(Order) string) []string {
	var names []string
	for _, o := range c.Orders {
		if name := pick(o); name != "" {
			names = appendNew(names, name)
		}
	}
	return names
}

func appendNew[T comparable](s []T, v T) []T {
	if slices.Contains(s, v) {
		return s
	}
	return append(slices.Clip(s), v)
}

func (c *Case) order(r *Record, orders []Order) {
	c.Orders = slices.Clip(c.Orders)
	for _, o := range orders {
		c.Orders = append(c.Orders, Order{To: o.To, Why: o.Why, Mention: o.Mention, For: o.For, Seq: r.Seq, At: r.Time, Step: c.Escalations})
	}
}

// track folds the records that tell how people were told.
func (c *Case) track(r *Record) {
	d := r.body().Delivery
	if d == nil && r.Type != Redriven {
		return
	}
	c.Orders, c.Messages = slices.Clone(c.Orders), slices.Clone(c.Messages)
	switch r.Type {
	case Delivered:
		c.delivered(r, d)
	case Noted:
		c.noted(r, d)
	case Updated:
		c.updated(r, d)
		c.order(r, r.Body.Orders)
	case Failed:
		c.failed(r, d)
	case Gathered:
		c.gathered(r, d)
	case Settled:
		c.settled(d.To)
		c.order(r, r.Body.Orders)
	case Redriven:
		c.Redriven = r.Seq
		c.order(r, r.body().Orders)
	}
	c.relieve()
}

// find returns the order that a delivery served, or nil if a revision has ended it.
func (c *Case) find(d *Delivery) *Order {
	if i := slices.IndexFunc(c.Orders, func(o Order) bool { return o.Seq == d.Order && o.To == d.To }); i >= 0 {
		return &c.Orders[i]
	}
	return nil
}

func (c *Case) delivered(r *Record, d *Delivery) {
	if o := c.find(d); o != nil {
		o.Sent = appendNew(o.Sent, d.Recipient)
		o.Failures = without(o.Failures, func(f Failure) bool { return f.Recipient == d.Recipient })
		if len(o.Sent) >= d.Recipients {
			o.Done, o.Sent = true, nil
		}
	}
	if d.Root && !d.Editable { // Only the latest of these is ever continued.
		c.Messages = without(c.Messages, d.reaches)
	}
	if d.Root {
		m := Message{To: d.To, Recipient: d.Recipient, Ref: d.Message, Editable: d.Editable, Shown: d.Shown, ShownAt: r.Time}
		if i := slices.IndexFunc(c.Messages, d.reaches); i >= 0 {
			m.Told = c.Messages[i].Told // One that is found late makes no old news new.
		}
		c.Messages = append(c.Messages, m)
	}
	c.told(r, d)
}

func (d *Delivery) reaches(m Message) bool { return m.To == d.To && m.Recipient == d.Recipient }

func (d *Delivery) names(m Message) bool { return d.reaches(m) && m.Ref == d.Message }

func (c *Case) noted(r *Record, d *Delivery) {
	if !d.Gone {
		c.told(r, d)
	} else if i := slices.IndexFunc(c.Messages, d.names); i >= 0 {
		c.Messages[i].Mute = true
	}
}

func (c *Case) told(r *Record, d *Delivery) {
	for i, m := range c.Messages {
		if d.reaches(m) {
			c.Messages[i].Told, c.Messages[i].ToldAt = max(m.Told, d.Shown), r.Time
		}
	}
}

func (c *Case) updated(r *Record, d *Delivery) {
	switch i := slices.IndexFunc(c.Messages, d.names); {
	case i < 0:
	case d.Gone:
		c.Messages = slices.Delete(c.Messages, i, i+1)
	default:
		c.Messages[i].Shown, c.Messages[i].ShownAt = max(c.Messages[i].Shown, d.Shown), r.Time
	}
}

func (c *Case) failed(r *Record, d *Delivery) {
	o := c.find(d)
	if o == nil || o.Done {
		return
	}
	if o.Failures = appendNew(o.Failures, Failure{d.Recipient, d.Class}); o.FailedAt.IsZero() {
		o.FailedAt = r.Time
	}
	if d.Fallback == "" {
		return
	}
	if o.FellTo = d.Fallback; !c.Covers(d.Fallback, *o) {
		c.Orders = append(c.Orders, Order{
			To: d.Fallback, Why: WhyFallback, Mention: o.Mention, For: d.To,
			Seq: r.Seq, At: r.Time, Origin: cmp.Or(o.Origin, o.Seq), Step: o.Step,
		})
	}
}

// relieve ends the orders whose fallback has been told, along chains of any length.
func (c *Case) relieve() {
	for again := true; again; {
		again = false
		for i := range c.Orders {
			o := &c.Orders[i]
			if !o.Done && o.FellTo != "" && slices.ContainsFunc(c.Orders, func(other Order) bool { return other.Done && other.To == o.FellTo && other.covers(*o) }) {
				o.Done, again = true, true
			}
		}
	}
}

func (c *Case) gathered(r *Record, d *Delivery) {
	o := c.find(d)
	if o == nil { // The record that gave the order has been erased.
		c.Orders = append(c.Orders, Order{To: d.To, Seq: d.Order})
		o = &c.Orders[len(c.Orders)-1]
	}
	o.Done, o.Storm, o.Joined = true, r.Body.Storm, r.Seq
}

// settled gives up what a destination is owed. That tells nobody, so it relieves
// no order that fell to it.
func (c *Case) settled(to string) {
	for i, o := range c.Orders {
		c.Orders[i].Done = o.Done || o.To == to
		if !o.Done && o.FellTo == to {
			c.Orders[i].FellTo = ""
		}
	}
	c.Messages = without(c.Messages, func(m Message) bool { return m.To == to && c.Outdated(m) })
	for i, m := range c.Messages {
		c.Messages[i].Mute = m.Mute || m.To == to && c.Untold(m)
	}
}
