package inbox

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/web"
)

const (
	// maxCount is where counting stops, so that it costs the same however many cards there are.
	maxCount = 1000
	// maxStorms is how many storms are shown above the waiting cards, in place of their own.
	maxStorms = 5
)

var waitingStates = []card.State{card.StateOpen, card.StateClaimed}

type listPage struct {
	frame
	Tabs []tab
	Tab  string
	filter
	// Found is how many cases match the filter, and Everywhere the same filter on all cards.
	Found, Everywhere string
	// Clear is this tab without the filter.
	Clear string
	// Agents, Teams, Reasons and Labels are suggested in the filter.
	Agents, Teams, Reasons, Labels []string
	Storms                         []row
	Cases                          listing
	// Position is the log's when the list was made.
	Position uint64
	// WithSeen is set if the refusals include those that were seen, and Toggle changes that.
	WithSeen, MayMarkSeen bool
	Toggle                string
}

// filter is what the visitor has typed to narrow a list.
type filter struct{ Text, Agent, Reason, Team, Label string }

// Filtered reports whether anything was typed.
func (f filter) Filtered() bool { return f != filter{} }

func (r *request) filter() filter {
	if r.Form.Get("tab") == "storms" { // A storm has no words, agent or reason of its own.
		return filter{}
	}
	param := func(name string) string { return strings.TrimSpace(r.Form.Get(name)) }
	return filter{param("q"), param("agent"), param("reason"), param("team"), param("label")}
}

// apply narrows a query. An agent, a reason or a team may be typed in any letter case.
func (f filter) apply(q service.Query, agents, teams []string) (service.Query, error) {
	if f.Label != "" && !strings.Contains(f.Label, "=") {
		return q, state.Errorf(state.Invalid, "bad_label", "write a label as name=value, such as environment=production",
			"метку пишите как имя=значение, например environment=production")
	}
	q.Text, q.Agent, q.Code, q.Team, q.Label = f.Text, spelledAsIn(agents, f.Agent), strings.ToLower(f.Reason), spelledAsIn(teams, f.Team), f.Label
	return q, nil
}

func spelledAsIn(names []string, typed string) string {
	i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, typed) })
	if i < 0 || slices.Contains(names, typed) {
		return typed
	}
	return names[i]
}

type tab struct {
	Title, Count, Address string
	Current, Alarming     bool
}

// selection is what one tab of the list shows.
type selection struct {
	name, title string
	query       service.Query
	// counted is set if the tab shows its size. The others only grow.
	counted bool
}

func (r *request) selections() []selection {
	cards, refusals, storms := []state.Kind{state.KindCard}, []state.Kind{state.KindRefusal}, []state.Kind{state.KindStorm}
	return []selection{
		{"", r.Say("Waiting", "Ждут ответа"), service.Query{States: waitingStates, OldestFirst: true}, true},
		{"mine", r.Say("Mine", "Мои"), service.Query{States: []card.State{card.StateClaimed}, Owners: r.identities(), OldestFirst: true}, true},
		{"unclaimed", r.Say("Unclaimed", "Ничьи"), service.Query{States: []card.State{card.StateOpen}, OldestFirst: true}, true},
		{"storms", r.Say("Storms", "Штормы"), service.Query{Kinds: storms}, false},
		{"undelivered", r.Say("Undelivered", "Не доставлены"), service.Query{Kinds: slices.Concat(cards, refusals, storms), Undelivered: true, OldestFirst: true}, true},
		{"refused", r.Say("Refused", "Не приняты"), service.Query{Kinds: refusals, States: []card.State{card.StateRefused}, Unseen: true}, true},
		{"closed", r.Say("Closed", "Закрыты"), service.Query{States: []card.State{card.StateResolved, card.StateWithdrawn, card.StateExpired}}, false},
		{"all", r.Say("All", "Все"), service.Query{}, false},
	}
}

func (in *inbox) list(w http.ResponseWriter, r *request) (err error) {
	p := listPage{Tab: r.Form.Get("tab"), filter: r.filter(), WithSeen: r.Form.Get("with") == "seen"}
	selections := r.selections()
	current := slices.IndexFunc(selections, func(s selection) bool { return s.name == p.Tab })
	if current < 0 {
		return r.noSuchPage()
	}
	if p.Position, err = in.Service.Position(r.Context(), r.Principal); err != nil {
		return err
	}
	p.frame = r.liveFrame(selections[current].title, p.Position)
	p.Section, p.Clear = "inbox", r.root()+r.here("q", "", "agent", "", "reason", "", "team", "", "label", "", "after", "")
	if p.Tabs, err = in.tabs(r, selections, current); err != nil {
		return err
	}
	if count := p.Tabs[current].Count; count != "" {
		p.Title = "(" + count + ") " + p.Title
	}
	if p.Filtered() && p.Tab != "all" {
		p.Everywhere = r.root() + r.here("tab", "all", "after", "")
	}
	if p.Tab == "refused" {
		p.MayMarkSeen, p.Toggle = r.May(access.Answer) && p.Tabs[current].Count != "", r.root()+r.here("with", "seen", "after", "")
		if p.WithSeen {
			p.Toggle = r.root() + r.here("with", "", "after", "")
		}
	}
	if p.Agents, p.Teams, err = in.Service.Senders(r.Context(), r.Principal); err != nil {
		return err
	}
	status := http.StatusOK
	err = in.fillList(r, &p, selections[current].query)
	if refusal, refused := errors.AsType[*state.Error](err); refused {
		status, p.Alert, p.Live = web.Status(refusal), r.explain(refusal), ""
	} else if err != nil {
		return err
	}
	p.Reasons, p.Labels = suggestions(p.Cases.Rows)
	return in.render(w, r, status, "list", p)
}

func (in *inbox) tabs(r *request, selections []selection, current int) (tabs []tab, err error) {
	for i, s := range selections {
		var size int
		s.query.Limit = maxCount
		switch {
		case s.query.Undelivered:
			size, err = in.Service.CountUndelivered(r.Context(), r.Principal, maxCount)
		case s.counted:
			size, err = in.Service.Count(r.Context(), r.Principal, s.query)
		}
		if err != nil {
			return nil, err
		}
		tabs = append(tabs, tab{
			Title: s.title, Count: countText(size), Address: r.root() + r.here("tab", s.name, "after", "", "with", ""),
			Current: i == current, Alarming: s.query.Undelivered && size > 0,
		})
	}
	return tabs, nil
}

// countText is empty for zero.
func countText(n int) string {
	switch {
	case n == 0:
		return ""
	case n >= maxCount:
		return strconv.Itoa(maxCount-1) + "+"
	}
	return strconv.Itoa(n)
}

func (in *inbox) fillList(r *request, p *listPage, q service.Query) (err error) {
	if p.Tab == "" && !p.Filtered() {
		p.Storms, p.Cases, err = in.overview(r)
		return err
	}
	q.Unseen = q.Unseen && !p.WithSeen
	if q, err = p.apply(q, p.Agents, p.Teams); err != nil {
		return err
	}
	if p.Cases, err = in.listing(r, q); err != nil || !p.Filtered() {
		return err
	}
	if len(p.Cases.Rows) == 0 { // A text that no card holds may be an id, such as one from a message.
		cases, err := in.Service.WithPrefix(r.Context(), r.Principal, q.Text, service.Query{Agent: q.Agent, Limit: pageSize})
		if err != nil {
			return err
		}
		if p.Cases, err = in.paged(r, cases, 0); err != nil {
			return err
		}
	}
	found := len(p.Cases.Rows)
	if p.Cases.First != "" || p.Cases.Next != "" {
		q.Limit = maxCount
		found, err = in.Service.Count(r.Context(), r.Principal, q)
	}
	p.Found = countText(found)
	return err
}

// overview returns the oldest waiting storms, and the waiting cards that are not
// theirs, so that a storm does not bury a card with a cause of its own.
func (in *inbox) overview(r *request) (rows []row, cards listing, err error) {
	storms, err := in.Service.List(r.Context(), r.Principal, service.Query{
		Kinds: []state.Kind{state.KindStorm}, States: waitingStates, OldestFirst: true, Limit: pageSize,
	})
	if err != nil {
		return nil, cards, err
	}
	if storms, err = in.withoutRepeats(r, storms, maxStorms); err != nil {
		return nil, cards, err
	}
	ids := make([]string, len(storms))
	for i, storm := range storms {
		ids[i] = storm.ID
	}
	cases, next, err := in.Service.OutsideStorms(r.Context(), r.Principal, ids, r.number("after"), pageSize)
	if err != nil {
		return nil, cards, err
	}
	if rows, err = in.rows(r, storms); err != nil {
		return nil, cards, err
	}
	cards, err = in.paged(r, cases, next)
	return rows, cards, err
}

// withoutRepeats returns up to limit of some storms, less those that repeat an earlier one.
func (in *inbox) withoutRepeats(r *request, storms []*state.Case, limit int) (kept []*state.Case, err error) {
	for _, storm := range storms {
		if len(kept) == limit {
			break
		}
		repeats, err := in.Service.RepeatsEarlierStorm(r.Context(), r.Principal, storm)
		if err != nil {
			return nil, err
		}
		if !repeats {
			kept = append(kept, storm)
		}
	}
	return kept, nil
}

// suggestions returns the method's reason codes, and the codes and labels of some rows.
func suggestions(rows []row) (reasons, labels []string) {
	reasons = []string{card.CodePermissionDenied, card.CodeApprovalRequired, card.CodeRequiredInputMissing, card.CodeRetryExhausted}
	for _, row := range rows {
		reasons = append(reasons, row.Code)
		for name, value := range row.labels {
			labels = append(labels, name+"="+value)
		}
	}
	distinct := func(all []string) []string {
		return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(all))), func(s string) bool { return s == "" })
	}
	return distinct(reasons), distinct(labels)
}

// markListSeen marks the refusals that fit the filter and had come when the list was made.
func (in *inbox) markListSeen(w http.ResponseWriter, r *request) error {
	if r.SelfNamed && r.Actor.IsZero() {
		return errSignIn
	}
	agents, teams, err := in.Service.Senders(r.Context(), r.Principal)
	if err != nil {
		return err
	}
	q, err := r.filter().apply(service.Query{}, agents, teams)
	if err != nil {
		return err
	}
	if err := in.Service.MarkSeen(r.Context(), r.Principal, q, r.number("position")); err != nil {
		return err
	}
	return redirect(w, r.root()+r.here("after", ""))
}
