package inbox

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/state"
)

const (
	// maxCount is where counting stops, so that it costs the same however many cards there are.
	maxCount = 1000
	// maxStorms is how many storms stand above the waiting cards, in place of their own.
	maxStorms = 5
)

type listPage struct {
	frame
	Tabs []tab
	// Tab, Text, Agent and Reason are what was asked for.
	Tab, Text, Agent, Reason string
	Filtered                 bool
	// Everywhere is the same search among all cards.
	Everywhere string
	// Agents and Reasons are suggested in the filter.
	Agents, Reasons []string
	Storms          []row
	Cases           listing
}

type tab struct {
	Title, Count, Address string
	Current, Alarming     bool
}

// selection is what one tab of the list shows.
type selection struct {
	name, title string
	query       service.Query
	// counted selections show their size. The others only grow.
	counted bool
}

func (r *request) selections() []selection {
	waiting := []card.State{card.StateOpen, card.StateClaimed}
	cards, refusals, storms := []state.Kind{state.KindCard}, []state.Kind{state.KindRefusal}, []state.Kind{state.KindStorm}
	return []selection{
		{"", r.Say("Waiting", "Ждут ответа"), service.Query{Kinds: cards, States: waiting, OldestFirst: true}, true},
		{"storms", r.Say("Storms", "Штормы"), service.Query{Kinds: storms}, false},
		{"undelivered", r.Say("Undelivered", "Не доставлены"), service.Query{Kinds: slices.Concat(cards, refusals, storms), Undelivered: true, OldestFirst: true}, true},
		{"refused", r.Say("Refused", "Не приняты"), service.Query{Kinds: refusals, States: []card.State{card.StateRefused}}, true},
		{"closed", r.Say("Closed", "Закрыты"), service.Query{States: []card.State{card.StateResolved, card.StateWithdrawn, card.StateExpired}}, false},
		{"all", r.Say("All", "Все"), service.Query{Kinds: cards}, false},
	}
}

func (in *inbox) list(w http.ResponseWriter, r *request) error {
	position, err := in.Service.Position(r.Context(), r.Principal)
	if err != nil {
		return err
	}
	param := func(name string) string { return strings.TrimSpace(r.Form.Get(name)) }
	p := listPage{Tab: param("tab"), Text: param("q"), Agent: param("agent"), Reason: param("reason")}
	selections := r.selections()
	current := slices.IndexFunc(selections, func(s selection) bool { return s.name == p.Tab })
	if current < 0 {
		return r.noSuchPage()
	}
	p.frame = r.liveFrame(selections[current].title, position)
	for i, s := range selections {
		t := tab{Title: s.title, Address: r.root() + r.here("tab", s.name, "after", ""), Current: i == current}
		if t.Count, err = in.count(r, s); err != nil {
			return err
		}
		t.Alarming = s.query.Undelivered && t.Count != ""
		p.Tabs = append(p.Tabs, t)
	}
	if count := p.Tabs[current].Count; count != "" {
		p.Title = "(" + count + ") " + p.Title
	}

	q := selections[current].query
	if p.Tab != "storms" { // A storm has no words, agent or reason of its own.
		q.Text, q.Agent, q.Code = p.Text, p.Agent, p.Reason
	}
	p.Section, p.Filtered = "inbox", q.Text+q.Agent+q.Code != ""
	if q.Text != "" {
		p.Live = "" // A search can cost too much to be repeated unasked.
	}
	if p.Filtered && p.Tab != "all" {
		p.Everywhere = r.root() + r.here("tab", "all", "after", "")
	}
	if p.Tab == "" && !p.Filtered {
		p.Storms, p.Cases, err = in.overview(r)
	} else {
		p.Cases, err = in.search(r, q)
	}
	if err != nil {
		return err
	}
	p.Agents, p.Reasons = suggestions(p.Cases.Rows)
	return in.render(w, r, http.StatusOK, "list", p)
}

// search takes a text that no card holds for an id, such as one from a message.
func (in *inbox) search(r *request, q service.Query) (listing, error) {
	found, err := in.listing(r, q)
	if err != nil || len(found.Rows) > 0 {
		return found, err
	}
	cases, err := in.Service.WithPrefix(r.Context(), r.Principal, q.Text, service.Query{Agent: q.Agent, Limit: pageSize})
	if err != nil {
		return found, err
	}
	return in.paged(r, cases, 0)
}

// count returns a selection's size as it is shown, which for zero is not at all.
func (in *inbox) count(r *request, s selection) (string, error) {
	if !s.counted {
		return "", nil
	}
	s.query.Limit = maxCount
	total, err := in.Service.Count(r.Context(), r.Principal, s.query)
	switch {
	case total == 0:
		return "", err
	case total >= maxCount:
		return strconv.Itoa(maxCount-1) + "+", err
	}
	return strconv.Itoa(total), err
}

// overview returns the oldest waiting storms, and the waiting cards that are not
// theirs, so that a storm does not bury a card with a cause of its own.
func (in *inbox) overview(r *request) (rows []row, cards listing, err error) {
	storms, err := in.Service.List(r.Context(), r.Principal, service.Query{
		Kinds: []state.Kind{state.KindStorm}, States: []card.State{card.StateOpen, card.StateClaimed}, OldestFirst: true, Limit: maxStorms,
	})
	if err != nil {
		return nil, cards, err
	}
	ids := make([]string, len(storms))
	for i, storm := range storms {
		ids[i] = storm.ID
	}
	cases, next, err := in.Service.Outside(r.Context(), r.Principal, ids, r.number("after"), pageSize)
	if err != nil {
		return nil, cards, err
	}
	if rows, err = in.rows(r, storms); err != nil {
		return nil, cards, err
	}
	cards, err = in.paged(r, cases, next)
	return rows, cards, err
}

func suggestions(rows []row) (agents, reasons []string) {
	reasons = []string{card.CodePermissionDenied, card.CodeApprovalRequired, card.CodeRequiredInputMissing, card.CodeRetryExhausted}
	for _, row := range rows {
		agents, reasons = append(agents, row.Agent), append(reasons, row.Code)
	}
	distinct := func(all []string) []string {
		return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(all))), func(s string) bool { return s == "" })
	}
	return distinct(agents), distinct(reasons)
}
