package state

import (
	"slices"
	"time"
	"unicode/utf8"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/notify"
)

// MaxNote is the most characters that a note may have.
const MaxNote = 4000

// Verb is what an act does.
type Verb string

// The verbs.
const (
	// Claim gives a card, or a storm and all its unclaimed cards, to the actor.
	Claim Verb = "claim"
	// Release makes a claimed card or storm open again.
	Release Verb = "release"
	// Resolve answers one revision of a card. On a storm, it lets those cards
	// continue that changed nothing and had joined by the version that was seen.
	Resolve Verb = "resolve"
	// Withdraw closes a card for its agent, claimed or not.
	Withdraw Verb = "withdraw"
	// Redrive retries delivery at once, and sends the case to more destinations.
	Redrive Verb = "redrive"
	// Consume takes an approval for one worker of the agent.
	Consume Verb = "consume"
	// Report tells what came of an approval.
	Report Verb = "report"
	// MarkSeen records that a person has looked at a refusal.
	MarkSeen Verb = "seen"
)

// Act is something that a person or an agent does to a card or a storm.
type Act struct {
	Verb Verb
	// The service fills in who acts, how and when. Aliases are the actor's other
	// identities, under which they may have claimed a card.
	Actor     Actor
	Aliases   []Actor
	Via       string
	Workspace string
	Now       time.Time

	// Revision is the one that the actor saw. An answer must name it, and any
	// other act may.
	Revision int
	// Version is that of the storm whose counts the person saw.
	Version uint64
	// Takeover lets a claim or a release override another person's claim.
	Takeover bool
	// Holder and HeldSince, if set, name the only claim that may be taken over.
	Holder    Actor
	HeldSince time.Time
	Decision  card.Decision
	Note      string
	// Values are what the person changed or filled in.
	Values card.Values
	// Shortened tells that the message which the person answered left some of the card out.
	Shortened bool
	// Key is a consume's.
	Key string
	// Result and Summary are a report's.
	Result  card.Result
	Summary string
	// To names the destinations that a redrive adds.
	To []string
}

// ParseButton returns the act of a button, by the name that Slack and the inbox
// give it. Any other name is taken for a decision, and refused as one.
func ParseButton(name string) Act {
	switch name {
	case "claim", "storm_claim":
		return Act{Verb: Claim}
	case "takeover":
		return Act{Verb: Claim, Takeover: true}
	case "release", "redrive":
		return Act{Verb: Verb(name)}
	case "storm_continue":
		return Act{Verb: Resolve, Decision: card.DecisionContinue}
	}
	return Act{Verb: Resolve, Decision: card.Decision(name)}
}

var rules = map[Verb]func(Act, *Case) (*Record, error){
	Claim: Act.claim, Release: Act.release, Resolve: Act.resolve, Withdraw: Act.withdraw, Redrive: Act.redrive,
	Consume: Act.consume, Report: Act.report, MarkSeen: Act.markSeen,
}

// Decide returns the record that an act adds to the case, or an [*Error] that says
// why it may not. It returns neither if the act would change nothing.
func (c *Case) Decide(a Act) (*Record, error) {
	if c.Kind == "" {
		return nil, ErrNotFound
	}
	return rules[a.Verb](a, c)
}

func (a Act) record(c *Case, t Type, body *Body) *Record {
	r := c.NewRecord(t, body)
	r.Actor, r.Via, r.Workspace = a.Actor, a.Via, a.Workspace
	return r
}

// checkWaiting refuses an act unless the case still waits, in the revision that was seen.
func (a Act) checkWaiting(c *Case) error {
	switch {
	case c.State == card.StateRefused:
		return Errorf(Conflict, "closed", "this event was refused, so there is nothing to answer", "это событие не принято, поэтому отвечать не на что")
	case c.Kind == KindCard && a.Revision != 0 && a.Revision != c.Revision:
		return Errorf(Conflict, "outdated", "you saw revision %d, but the card is at revision %d; read that one first",
			"вы видели редакцию %d, но агент обновил карточку до редакции %d; сначала прочитайте её", a.Revision, c.Revision)
	case c.Answer != nil:
		return Errorf(Conflict, "closed", "%s has already answered this card: %s", "на эту карточку уже есть ответ (%s): %s", c.Answer.By, c.Answer.Decision)
	case c.State.Closed():
		return &Error{Code: Conflict, Rule: "closed", Message: i18n.Message{
			English: "this " + string(c.Kind) + " is already " + string(c.State), Russian: "здесь ответа уже не ждут",
		}}
	}
	return nil
}

// CheckWaiting returns the error that any act on a revision would get, if the case
// is closed or has a later revision.
func (c *Case) CheckWaiting(revision int) error { return Act{Revision: revision}.checkWaiting(c) }

func (a Act) holds(c *Case) bool {
	return a.Actor.Is(c.Owner) || slices.ContainsFunc(a.Aliases, c.Owner.Is)
}

func (a Act) heldByAnother(c *Case) bool { return !c.Owner.IsZero() && !a.holds(c) }

func errHeld(c *Case) error {
	return Errorf(Conflict, "held", "%[1]s holds this %[2]s; take it over if they cannot go on",
		"это уже в работе у %[1]s; перехватите, если этот человек не может продолжить", c.Owner, c.Kind)
}

func (a Act) claim(c *Case) (*Record, error) {
	if err := a.checkWaiting(c); err != nil {
		return nil, err
	}
	if a.holds(c) && (c.Storm == nil || c.Storm.Tally.Unclaimed == 0) {
		return nil, nil
	}
	return a.changeOwner(c, Claimed)
}

func (a Act) release(c *Case) (*Record, error) {
	if err := a.checkWaiting(c); err != nil || c.Owner.IsZero() {
		return nil, err
	}
	return a.changeOwner(c, Released)
}

func (a Act) changeOwner(c *Case, t Type) (*Record, error) {
	sameClaim := a.Holder.Is(c.Owner) && a.HeldSince.Equal(c.ClaimedAt)
	switch {
	case !a.Holder.IsZero() && !sameClaim:
		return nil, Errorf(Conflict, "claim_changed", "the claim of %s that you saw has ended; see who holds it now",
			"отметка «в работе» у %s, которую вы видели, уже снята; посмотрите, у кого это сейчас", a.Holder)
	case !a.heldByAnother(c):
		return a.record(c, t, &Body{}), nil
	case a.Takeover:
		return a.record(c, t, &Body{From: c.Owner}), nil
	}
	return nil, errHeld(c)
}

// checkAnswer refuses an answer that does not say what it decides, and on which revision.
func (a Act) checkAnswer() error {
	switch {
	case !slices.Contains([]card.Decision{card.DecisionContinue, card.DecisionDone, card.DecisionReject}, a.Decision):
		return Errorf(Invalid, "bad_decision", "the decision must be continue, done or reject", "решением может быть только continue, done или reject").At("decision")
	case a.Revision < 1:
		return Errorf(Invalid, "revision_required", "name the revision that you read; an answer holds for that one alone",
			"укажите редакцию, которую вы прочитали: ответ действует только для неё").At("revision")
	}
	return nil
}

func (a Act) resolve(c *Case) (*Record, error) {
	if c.Kind == KindStorm {
		return a.continueStorm(c)
	}
	if err := a.checkAnswer(); err != nil {
		return nil, err
	}
	if a.Decision == card.DecisionContinue && c.Erased && c.Answer == nil {
		return nil, ErrErased
	}
	if err := a.checkWaiting(c); err != nil {
		return nil, err
	}
	switch approves := a.Decision == card.DecisionContinue; {
	case a.heldByAnother(c):
		return nil, errHeld(c)
	case utf8.RuneCountInString(a.Note) > MaxNote:
		return nil, Errorf(Invalid, "note_too_long", "a note may have %d characters at most", "в комментарии может быть не больше %d знаков", MaxNote).At("note")
	case approves && c.overdue(a.Now):
		return nil, Errorf(Conflict, "closed", "this card is already expired", "срок этой карточки уже истёк")
	case approves && c.Damaged:
		return nil, ErrDamaged
	case approves && a.Note == "" && !c.Summary.Form && c.Summary.Code == card.CodeRequiredInputMissing:
		return nil, Errorf(Invalid, "note_required", "the agent lacks an input; give it in a note to let the agent continue",
			"агенту не хватает данных; чтобы он продолжил, укажите их в комментарии").At("note")
	}
	r := a.record(c, Resolved, &Body{Note: a.Note, Values: a.Values})
	r.Decision, r.Shortened, r.Whole = a.Decision, a.Shortened, a.Via == ViaSlack && !a.Shortened
	return r, nil
}

// overdue reports whether the card is past its expiry, though its timer may not have fired yet.
func (c *Case) overdue(now time.Time) bool {
	return c.Timers.ExpireAfter > 0 && now.Sub(c.RevisedAt) >= time.Duration(c.Timers.ExpireAfter)
}

func (a Act) continueStorm(c *Case) (*Record, error) {
	if err := a.checkWaiting(c); err != nil {
		return nil, err
	}
	switch {
	case a.Decision != card.DecisionContinue:
		return nil, Errorf(Conflict, "storm", "this is a storm; answer its cards, or let those that changed nothing continue",
			"это шторм; ответьте на его карточки или разрешите продолжить тем, что ничего не изменили")
	case a.Version < c.First || a.Version > c.Version:
		return nil, Errorf(Invalid, "version_required", "name the version of the storm whose counts you read",
			"укажите версию шторма, счётчики которой вы видели").At("version")
	case a.heldByAnother(c):
		return nil, errHeld(c)
	case c.Storm.Tally.Continuable == 0:
		return nil, Errorf(Conflict, "nothing_to_continue", "no card of this storm can continue without a look of its own",
			"в этом шторме не осталось карточек, которым можно разрешить продолжить массово")
	}
	r := a.record(c, Resolved, &Body{Version: a.Version})
	r.Decision = card.DecisionContinue
	return r, nil
}

func (a Act) withdraw(c *Case) (*Record, error) {
	switch {
	case c.State == card.StateWithdrawn:
		return nil, nil
	case c.Kind == KindStorm:
		return nil, Errorf(Conflict, "storm", "this is a storm; only its cards can be withdrawn", "это шторм; отозвать можно только его карточки")
	}
	if err := a.checkWaiting(c); err != nil {
		return nil, err
	}
	return a.record(c, Withdrawn, &Body{}), nil
}

func (a Act) redrive(c *Case) (*Record, error) {
	switch {
	case c.Erased:
		return nil, Errorf(Conflict, "erased", "this card has been erased, so there is nothing to send", "карточка стёрта, поэтому отправлять нечего")
	case len(a.To) == 0 && len(c.PendingDestinations()) == 0:
		return nil, nil
	}
	return a.record(c, Redriven, &Body{Notifications: NotificationsTo(a.To, notify.Routed, nil)}), nil
}
