package inbox_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

func TestASilenceIsBegunShownAndEndedInTheInbox(t *testing.T) {
	g := start(t)
	v := g.signedIn("responder")
	v.post("/silences", "labels", "staging", "for", "1h").is(http.StatusUnprocessableEntity, "name=pattern")
	v.post("/silences", "code", "a, permission_*", "for", "2h", "reason", "<b>Planned</b> work").
		is(http.StatusOK, "reason is a or permission_*", "<b>Planned</b> work")
	silence := apptest.Must[web.Silences](g.Service, token("admin"), http.MethodGet, "/v1/silences", nil).Silences[0].ID

	id := g.send(apptest.Card("A1"))
	apptest.Until(t, "the card is held", func() bool { return v.get("/cards/"+id).find("hold") != nil })
	v.get("/cards/"+id).shows("hold", "Held by a silence", "owners").follow("silence").shows("silence-"+silence, "End now")
	v.get("/").shows("row-"+id, "Held")

	auditor := g.signedIn("auditor")
	if page := auditor.get("/silences"); page.find("begin") != nil || strings.Contains(textOf(page.element("silence-"+silence)), "End now") {
		t.Error("an auditor is offered buttons")
	}
	auditor.post("/silences", "end", silence).is(http.StatusForbidden)
	v.post("/silences", "end", silence).is(http.StatusOK, "No silence is in force")
	g.link(owner, "/cards/"+id)
	if v.get("/cards/"+id).find("hold") != nil {
		t.Error("the card is still marked as held")
	}
}
