package journal

import (
	"slices"
	"time"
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
	// Sent lists the recipients that have been told, until the order is Done.
	Sent     []string  `json:"sent,omitempty"`
	Done     bool      `json:"done,omitzero"`
	Failures []Failure `json:"failures,omitempty"`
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
	return m.Told < c.Notable || c.Storm != nil && !m.Editable && m.Told < c.Storm.Grown
}

// Has reports whether the case already knows the message that a receipt names.
func (c *Case) Has(d *Delivery) bool {
	return d.Root && d.Message != Ref{} && slices.ContainsFunc(c.Messages, func(m Message) bool { return d.reaches(m) && m.Ref == d.Message })
}

// Owed lists the destinations at which something remains to be done.
func (c *Case) Owed() []string {
	var owed []string
	for _, o := range c.Orders {
		if !o.Done {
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
		if o.Done || len(o.Failures) == 0 {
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
		c.Orders = append(c.Orders, Order{To: o.To, Why: o.Why, Mention: o.Mention, For: o.For, Seq: r.Seq, At: r.Time})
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
		c.told(r, d)
	case Updated:
		c.updated(r, d)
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
		c.Messages = append(c.Messages, Message{To: d.To, Recipient: d.Recipient, Ref: d.Message, Editable: d.Editable, Shown: d.Shown, ShownAt: r.Time})
	}
	c.told(r, d)
}

func (d *Delivery) reaches(m Message) bool { return m.To == d.To && m.Recipient == d.Recipient }

func (c *Case) told(r *Record, d *Delivery) {
	for i, m := range c.Messages {
		if d.reaches(m) {
			c.Messages[i].Told, c.Messages[i].ToldAt = max(m.Told, d.Shown), r.Time
		}
	}
}

func (c *Case) updated(r *Record, d *Delivery) {
	switch i := slices.IndexFunc(c.Messages, func(m Message) bool { return d.reaches(m) && m.Ref == d.Message }); {
	case i < 0:
	case d.Gone:
		c.Messages = slices.Delete(c.Messages, i, i+1)
	default:
		c.Messages[i].Shown, c.Messages[i].ShownAt = max(c.Messages[i].Shown, d.Shown), r.Time
	}
}

func (c *Case) failed(r *Record, d *Delivery) {
	o := c.find(d)
	if o == nil {
		return
	}
	o.Failures = appendNew(o.Failures, Failure{d.Recipient, d.Class})
	if d.Fallback == "" {
		return
	}
	o.FellTo = d.Fallback
	if !slices.ContainsFunc(c.Orders, o.standsIn) {
		c.order(r, []Order{{To: d.Fallback, Why: WhyFallback, For: d.To}})
	}
}

// standsIn reports whether another order tells o's fallback what o was to tell.
func (o *Order) standsIn(other Order) bool {
	return o.FellTo == other.To && other.Seq >= o.Seq && other.Why != WhyReminder
}

// relieve ends the orders whose fallback has been told, along chains of any length.
func (c *Case) relieve() {
	for again := true; again; {
		again = false
		for i := range c.Orders {
			o := &c.Orders[i]
			if !o.Done && slices.ContainsFunc(c.Orders, func(other Order) bool { return other.Done && o.standsIn(other) }) {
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

func (c *Case) settled(to string) {
	for i, o := range c.Orders {
		c.Orders[i].Done = o.Done || o.To == to
	}
	c.Messages = without(c.Messages, func(m Message) bool { return m.To == to && (c.Outdated(m) || c.Untold(m)) })
}
