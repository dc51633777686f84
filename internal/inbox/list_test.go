package inbox_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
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
	c.Labels = map[string]string{"env": "production", "urgency": "high"}
	open, closed := g.send(c), g.send(apptest.Card("pecan"))
	g.asAdmin(closed, "resolve", web.Act{Decision: card.DecisionDone, Revision: 1})
	g.Call(token("agent"), http.MethodPost, "/v1/handoffs", []byte(`{"help": "me"}`))
	refused := v.get("/?tab=refused").rows()[0]

	v.get("/").shows("tabs", "Waiting 2", "Refused 1").
		shows("row-"+claimed, "Nothing changed", "Claimed by the-admin").shows("row-"+open, "May have changed", "Needs approval", "production", "high")
	for query, want := range map[string][]string{
		"":                          {claimed, open},
		"tab=closed":                {closed},
		"tab=all":                   {closed, open, claimed},
		"tab=storms":                nil,
		"tab=undelivered":           nil,
		"reason=approval_required":  {open},
		"reason=Approval_Required":  {open},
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
	newVisitor(t, s.URL).get("/?q=cert").shows("found", "Found: 101")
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
	var last string
	for i := range 8 {
		c := apptest.Card(fmt.Sprint(i))
		c.Reason.Code = fmt.Sprint("cause_", min(i, 6))
		last = g.send(c)
	}
	first := apptest.Card("0")
	g.send(first)
	g.asAdmin(g.send(first), "resolve", web.Act{Decision: card.DecisionDone, Revision: 2})
	g.Call(token("agent"), http.MethodPost, "/v1/handoffs", []byte(`{"help": "me"}`))
	g.asAdmin(last, "withdraw", web.Act{})
	for _, period := range []string{"", "week", "month", "year"} {
		v.get("/stats?period="+period).is(http.StatusOK,
			"Events received 11 Opened8 Revised1 Duplicate1 Withdrawn1 (1 by command, not as events) Refused1", "Counted1", "cause_6 2", "(all others) 2", "the-agent 8").
			shows("people", "the-admin 1 0")
	}
	v.get("/stats?period=ever").is(http.StatusNotFound)
}

func TestMineUnclaimedAndFilters(t *testing.T) {
	g := start(t)
	labelled := apptest.Card("a")
	labelled.Labels = map[string]string{"Environment": "Production"}
	// It is claimed under an address, before that is known as a person's.
	mine := g.send(labelled)
	g.stranger().get(g.link(owner, "/cards/"+mine)).press("claim")
	g.Configure(g.config(withPeople()...))
	ours, theirs := g.send(apptest.Card("b")), g.send(apptest.Card("c"))
	g.signedIn("boris-").get("/cards/" + theirs).press("claim")

	alice := g.signedIn("alice-")
	alice.get("/").shows("tabs", "Waiting 3", "Mine 1", "Unclaimed 1")
	for query, want := range map[string][]string{
		"tab=mine":                           {mine},
		"tab=unclaimed":                      {ours},
		"team=Payments":                      {ours, theirs},
		"agent=THE-agent":                    {mine, ours, theirs},
		"label=environment+%3D+production":   {mine},
		"label=environment%3Dstaging":        nil,
		"tab=unclaimed&team=payments&q=shop": {ours},
	} {
		wantRows(t, alice.get("/?"+query).is(http.StatusOK), want...)
	}
	alice.get("/?team=payments").shows("found", "Found: 2")
	alice.get("/?label=production").is(http.StatusUnprocessableEntity, "name=value")
	alice.get("/?q="+strings.Repeat("a", 1001)).is(http.StatusUnprocessableEntity, "at most")

	// Suggestions come from all that the visitor may read, and from nothing else.
	if attribute(alice.get("/?tab=closed").element("agents").FirstChild, "value") != "the-agent" {
		t.Error("an empty page suggests no agent")
	}
	outsider := g.signedIn("david-").get("/?team=payments").shows("found", "Found: 0").shows("tabs", "Waiting 1")
	if outsider.element("teams").FirstChild != nil {
		t.Error("another team is suggested")
	}
}

func TestSearchCoversEveryFieldByBeginnings(t *testing.T) {
	g := start(t)
	c := apptest.Card("a")
	c.Goal, c.DoneWhen, c.Verification, c.Reason.Hypothesis = "Вернуть заказы, всё ещё неоплаченные", "alder", "birch", "cedar"
	c.Constraints, c.Assumptions, c.Artifacts = []string{"dogwood"}, []string{"elm"}, []card.Artifact{{Type: "log", Location: "/var/fir.log"}}
	c.Extra = map[string]json.RawMessage{"ticket": []byte(`{"text": "one\nginkgo \u0451\u043b\u043a\u0430"}`)}
	id := g.send(c)
	other := apptest.Card("b")
	other.Goal = "Отменить заказ, счет 7"
	whole := g.send(other)
	v := g.signedIn("auditor")
	for _, text := range []string{"alder", "birch", "cedar", "dogwood", "elm", "fir.log", "ticket", "ginkgo", "елка", "ЕЩЕ", "все\u0308", "неопл верн"} {
		wantRows(t, v.get("/?q="+url.QueryEscape(text)), id)
	}
	wantRows(t, v.get("/?q="+url.QueryEscape("заказ")), id, whole)
	wantRows(t, v.get("/?q="+url.QueryEscape("счёт")), whole)
}

// A beginning is searched as its whole words where they are few, and as a prefix otherwise.
func TestSearchFindsABeginningOfAnyNumberOfWords(t *testing.T) {
	g := start(t)
	send := func(id, goal string) string {
		c := apptest.Card(id)
		c.Goal = goal
		return g.send(c)
	}
	var many []string
	for n := range 200 {
		many = append(many, fmt.Sprintf("zebra%03d", n))
	}
	first, last := send("a", strings.Join(many, " ")), send("b", "Zebra999 Café ΟΔΟΣ zebu")
	v := g.signedIn("auditor")
	for text, want := range map[string][]string{
		"zeb": {first, last}, "ZEBRA19": {first}, "zebra9": {last}, "zebra zebu": {last}, "zebra2": nil, "zzz": nil,
		"cafe": {last}, "CAFÉ": {last}, "οδος": {last}, "zebu OR zebra000": nil,
	} {
		wantRows(t, v.get("/?q="+url.QueryEscape(text)), want...)
	}
}

func TestRefusalsAreMarkedAsSeen(t *testing.T) {
	g := start(t)
	refuse := func(n int) {
		g.Call(token("agent"), http.MethodPost, "/v1/handoffs", fmt.Appendf(nil, `{"help": %d}`, n))
	}
	refuse(1)
	refuse(2)
	v := g.signedIn("responder")
	first := v.get("/?tab=refused").rows()[1]
	g.signedIn("auditor").get("/cards/"+first).lacks("seen").post("/cards/"+first, "act", "seen").is(http.StatusForbidden)
	v.get("/cards/"+first).press("seen").shows("timeline", "Marked as seen by the-responder").lacks("seen")
	list := v.get("/?tab=refused").shows("tabs", "Refused 1")
	list.follow("toggle-seen").shows("row-"+first, "Seen")

	// One that comes after the list was made stays unseen.
	refuse(3)
	position := attribute(list.element("refusals").FirstChild.NextSibling, "value")
	g.signedIn("auditor").post("/?tab=refused", "position", position).is(http.StatusForbidden)
	left := v.post("/?tab=refused", "position", position).is(http.StatusOK).rows()
	if len(left) != 1 || slices.Contains(list.rows(), left[0]) {
		t.Fatalf("of %v and a later one, %v are unseen", list.rows(), left)
	}
	v.language = "ru"
	if row := textOf(v.get("/?tab=refused").element("row-" + left[0])); strings.Contains(row, "missing") || strings.Contains(row, " is ") {
		t.Errorf("the row is in English: %s", row)
	}
}
