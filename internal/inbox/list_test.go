package inbox_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

func wantRows(t *testing.T, p *page, want ...string) {
	t.Helper()
	if got := p.rows(); !slices.Equal(got, want) {
		t.Errorf("%s lists %v, want %v", p.Request.URL, got, want)
	}
}

func TestTabsFiltersAndSearch(t *testing.T) {
	g := start(t)
	v := g.signedIn("auditor")
	v.get("/").is(http.StatusOK, "No agent is waiting")

	claimed := g.send(apptest.Card("walnut"))
	g.asAdmin(claimed, "claim", web.Act{})
	c := apptest.Card("almond")
	c.Reason.Code, c.Actions[1].ChangedState = card.CodeApprovalRequired, nil
	open, closed := g.send(c), g.send(apptest.Card("pecan"))
	g.asAdmin(closed, "resolve", web.Act{Decision: card.DecisionDone, Revision: 1})
	g.Call(token("agent"), http.MethodPost, "/v1/handoffs", []byte(`{"help": "me"}`))
	refused := v.get("/?tab=refused").rows()[0]

	v.get("/").shows("tabs", "Waiting 2", "Refused 1").
		shows("row-"+claimed, "Nothing changed", "Claimed by the-admin").shows("row-"+open, "May have changed", "Needs approval")
	for query, want := range map[string][]string{
		"":                          {claimed, open},
		"tab=closed":                {closed},
		"tab=all":                   {closed, open, claimed},
		"tab=storms":                nil,
		"tab=undelivered":           nil,
		"reason=approval_required":  {open},
		"agent=the-agent":           {claimed, open},
		"agent=another":             nil,
		"q=WALN":                    {claimed},
		"q=pecan":                   nil,
		"q=" + closed:               {closed},
		"q=%22%29+OR+*&after=words": nil,
	} {
		wantRows(t, v.get("/?"+query).is(http.StatusOK), want...)
	}
	wantRows(t, v.get("/?q=pecan").follow("everywhere"), closed)
	v.get("/?tab=other").is(http.StatusNotFound)
	v.get("/cards/"+refused).is(http.StatusOK, "was refused", "What is wrong")
}

func TestPagesListEachCardOnce(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "storms: {enabled: false}\nstorage: {sync: 1m}")
	var ids []string
	for i := range 101 {
		ids = append(ids, s.Submit(apptest.Card(fmt.Sprint(i))).ID)
		if i%3 == 0 {
			apptest.Must[card.Handoff](s, "", http.MethodPost, "/v1/handoffs/"+ids[i]+"/claim", nil)
		}
	}
	for _, path := range []string{"/", "/?q=certificate"} {
		page := newVisitor(t, s.URL).get(path)
		for want := range slices.Chunk(ids, 50) {
			if wantRows(t, page, want...); len(want) == 50 {
				page = page.follow("next")
			}
		}
		if page.find("next") != nil {
			t.Errorf("the last page of %s has a next", path)
		}
		wantRows(t, page.follow("first"), ids[:50]...)
	}
}

func TestLanguages(t *testing.T) {
	g := start(t)
	v := g.signedIn("auditor")
	for accepted, want := range map[string]string{
		"": "Waiting", "ru-RU,en;q=0.8": "Ждут ответа", "de,en;q=0.3,ru;q=0.7": "Ждут ответа", "en-GB,ru;q=0.9": "Waiting", ";;=": "Waiting",
	} {
		v.language = accepted
		v.get("/").shows("tabs", want)
	}
	v.language = "en"
	v.get("/?lang=ru")
	v.get("/cards/"+g.send(apptest.Card("a"))).is(http.StatusOK, "Ничего не изменено", "Хронология")
}

func TestAPageThatFollowsGetsTheNews(t *testing.T) {
	g := start(t)
	id := g.send(apptest.Card("a"))
	page := g.signedIn("auditor").get("/cards/" + id)
	g.asAdmin(id, "claim", web.Act{})
	page.do(http.MethodGet, page.resolve(attribute(page.element("main"), "data-follow")), nil).is(http.StatusOK, "Claimed by the-admin")
}

func TestStatisticsReconcile(t *testing.T) {
	g := start(t)
	v := g.signedIn("auditor")
	v.get("/stats").is(http.StatusOK, "Events received 0", "None in this period")
	for i := range 8 {
		c := apptest.Card(fmt.Sprint(i))
		c.Reason.Code = fmt.Sprint("cause_", min(i, 6))
		g.send(c)
	}
	first := apptest.Card("0")
	g.send(first)
	g.asAdmin(g.send(first), "resolve", web.Act{Decision: card.DecisionDone, Revision: 2})
	g.Call(token("agent"), http.MethodPost, "/v1/handoffs", []byte(`{"help": "me"}`))
	for _, period := range []string{"", "week", "month", "year"} {
		v.get("/stats?period="+period).is(http.StatusOK,
			"Events received 11 Opened8 Revised1 Duplicate1 Withdrawn0 Refused1", "Counted1", "cause_6 2", "(all others) 2", "the-agent 8")
	}
	v.get("/stats?period=ever").is(http.StatusNotFound)
}
