package inbox

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/form"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/problem"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

const (
	pageSize    = 50
	maxRowTitle = 200
)

// listing is a page of cases.
type listing struct {
	Rows []row
	// First and Next are the addresses of those pages, if there are any.
	First, Next string
}

// row is a case at a glance. Title, Agent, Code and Owner are untrusted.
type row struct {
	ID, Address               string
	Title, Agent, Code, Owner string
	// Ask is the title or the tool of the card's ask, and is untrusted too.
	Ask   string
	Since time.Time
	Tone  view.Tone
	Marks []mark
	// Storm is a storm's size, in words.
	Storm  string
	labels map[string]string
}

// mark is a badge with our own text.
type mark struct {
	Tone view.Tone
	Text string
}

// listing runs a query from the request's page on.
func (in *inbox) listing(r *request, q service.Query) (listing, error) {
	q.After, q.Limit = r.number("after"), pageSize+1
	cases, err := in.Service.List(r.Context(), r.Principal, q)
	if err != nil {
		return listing{}, err
	}
	var next uint64
	if len(cases) > pageSize {
		cases, next = cases[:pageSize], cases[pageSize-1].First
	}
	if slices.Equal(q.Kinds, []state.Kind{state.KindStorm}) {
		if cases, err = in.withoutRepeats(r, cases, pageSize); err != nil {
			return listing{}, err
		}
	}
	return in.paged(r, cases, next)
}

func (in *inbox) paged(r *request, cases []*state.Case, next uint64) (l listing, err error) {
	if r.number("after") != 0 {
		l.First = r.root() + r.here("after", "")
	}
	if next != 0 {
		l.Next = r.root() + r.here("after", strconv.FormatUint(next, 10))
	}
	l.Rows, err = in.rows(r, cases)
	return l, err
}

func (in *inbox) rows(r *request, cases []*state.Case) (rows []row, err error) {
	rows = make([]row, len(cases))
	for i, c := range cases {
		row := &rows[i]
		row.ID, row.Address, row.Since = c.ID, r.pageOf(c), c.OpenedAt
		if c.Storm == nil {
			row.describeCard(c, r.Language)
		} else if err := in.describeStorm(r, row, c); err != nil {
			return nil, err
		}
		if len(c.Undelivered()) > 0 {
			row.mark(view.Ban, r.Say("Undelivered", "Не доставлено"))
		}
		if hold, _ := c.Hold(); !hold.IsZero() {
			row.mark(view.Caution, r.Say("Held", "Задержана"))
		}
		if !c.State.Closed() {
			row.Owner = view.Owner(notify.Notice{Handoff: &card.Handoff{Owner: c.Owner.String()}}).Text
		}
	}
	return rows, nil
}

// Tags are the card's environment and urgency, which are untrusted.
func (row row) Tags() []string { return view.Prominent(row.labels) }

func (row *row) mark(tone view.Tone, text string) { row.Marks = append(row.Marks, mark{tone, text}) }

func (row *row) describeCard(c *state.Case, l i18n.Language) {
	row.Title, row.Agent, row.Code, row.labels = c.Summary.Title, c.Agent, c.Summary.Code, c.Summary.Labels
	if cause := c.Summary.Problem; cause.Rule != "" {
		row.Title = truncate.Runes(problem.Sentence(l, cause), maxRowTitle)
	}
	if ask := form.Visible(c.Summary.AskTitle); ask != row.Title {
		row.Ask = ask
	}
	if c.State.Closed() {
		row.Marks = append(row.Marks, ending(c, l))
	}
	switch {
	case c.Kind == state.KindRefusal:
	case c.Impact == card.ImpactNone && c.Ask: // "Nothing changed" would make the call look harmless.
	case c.Impact == card.ImpactNone:
		row.mark(view.Safe, l.Say("Nothing changed", "Ничего не изменено"))
	case c.Impact == card.ImpactChanged:
		row.mark(view.Changed, l.Say("Already changed something", "Уже есть изменения"))
	default:
		row.mark(view.Unknown, l.Say("May have changed something", "Возможны изменения"))
	}
	if len(row.Marks) > 0 {
		row.Tone = row.Marks[0].Tone
	}
	switch {
	case !c.Waiting():
	case c.Summary.Code == card.CodeApprovalRequired:
		row.mark(view.Neutral, l.Say("Needs approval", "Нужно одобрение"))
	case c.Summary.Code == card.CodeRequiredInputMissing:
		row.mark(view.Neutral, l.Say("Needs information", "Нужны данные"))
	}
	if len(c.Approvals) > 0 && c.Waiting() {
		row.mark(view.Neutral, l.Sayf("Approved by %d of %d", "Одобрили %d из %d", len(c.Approvals), c.Needed))
	}
	if !c.SeenBy.IsZero() {
		row.mark(view.Neutral, l.Say("Seen", "Просмотрено"))
	}
	if c.Erased {
		row.Title = c.ID
		row.mark(view.Neutral, l.Say("Erased", "Стёрта"))
	}
	if c.Revision > 1 {
		row.mark(view.Neutral, l.Say("Revision ", "Редакция ")+strconv.Itoa(c.Revision))
	}
}

func ending(c *state.Case, l i18n.Language) mark {
	switch {
	case c.State == card.StateRefused:
		return mark{view.Caution, l.Say("Refused", "Не принята")}
	case c.State == card.StateExpired:
		return mark{view.Caution, l.Say("Expired", "Срок истёк")}
	case c.Answer == nil:
		return mark{view.Closed, l.Say("Withdrawn", "Отозвана")}
	case c.Answer.ReportOverdue:
		return mark{view.Caution, l.Say("Answer: continue, no report", "Ответ: продолжить, отчёта нет")}
	case c.Answer.Report != nil && c.Answer.Report.Result != card.ResultSuccess:
		return mark{view.Caution, l.Say("Answer: continue, no success reported", "Ответ: продолжить, успех не подтверждён")}
	case c.Answer.Decision == card.DecisionContinue:
		return mark{view.Closed, l.Say("Answer: continue", "Ответ: продолжить")}
	case c.Answer.Decision == card.DecisionDone:
		return mark{view.Closed, l.Say("Answer: done", "Ответ: готово")}
	}
	return mark{view.Closed, l.Say("Answer: reject", "Ответ: отклонить")}
}

// describeStorm takes the storm's cause from its first member.
func (in *inbox) describeStorm(r *request, row *row, c *state.Case) error {
	storm, err := in.Service.Storm(r.Context(), r.Principal, c)
	if err != nil {
		return err
	}
	row.Title = cmp.Or(storm.Cause, c.ID)
	if sample := storm.Sample; sample != nil && sample.Card != nil {
		row.Title, row.Code = cmp.Or(sample.Card.Reason.Summary, storm.Cause, sample.Card.Goal), storm.Code
	}
	t := storm.Tally
	v := view.Of(notify.Notice{Language: string(r.Language), Storm: storm})
	row.Storm, row.Tone, row.Title = v.Title, v.Tone, truncate.Runes(row.Title, maxRowTitle)
	if c.Storm.Refusals {
		row.Title = cmp.Or(v.Topic, row.Title)
		return nil
	}
	count := func(tone view.Tone, title string, n int) {
		if n > 0 {
			row.mark(tone, title+": "+strconv.Itoa(n))
		}
	}
	if t.Waiting == 0 {
		row.mark(view.Closed, r.Say("Over", "Завершён"))
	} else if t.Waiting < t.Total {
		count(view.Neutral, r.Say("Still waiting", "Ещё ждут"), t.Waiting)
	}
	count(view.Unknown, r.Say("May have changed", "Возможны изменения"), t.Unknown)
	count(view.Changed, r.Say("Changed", "Есть изменения"), t.Changed)
	count(view.Safe, r.Say("Nothing changed", "Без изменений"), t.Unchanged)
	return nil
}
