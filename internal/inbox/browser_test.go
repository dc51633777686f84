package inbox_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

// phoneWidth is that of the narrowest phones in use.
const phoneWidth = 320

type browser struct {
	t   *testing.T
	ctx context.Context
}

func findChromium(t *testing.T) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if _, required := os.LookupEnv("HANDOFF_REQUIRE_BROWSER"); required {
		t.Fatal("HANDOFF_REQUIRE_BROWSER is set, and there is no Chromium on the PATH")
	}
	t.Skip("there is no Chromium on the PATH, so the inbox was NOT tested in a browser")
	return ""
}

func openBrowser(t *testing.T, path string) browser {
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(path), chromedp.Flag("no-sandbox", os.Getuid() == 0)}
	for _, flag := range []string{
		"headless", "hide-scrollbars", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, giveUp := context.WithTimeout(context.Background(), 3*apptest.Patience)
	ctx, release := chromedp.NewExecAllocator(ctx, options...)
	ctx, quit := chromedp.NewContext(ctx)
	t.Cleanup(func() { quit(); release(); giveUp() })
	b := browser{t, ctx}
	b.do(chromedp.EmulateViewport(phoneWidth, 640))
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// holds is false, too, while the page is being replaced.
func (b browser) holds(condition string) bool {
	holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState == "complete" && Boolean(`+condition+`)`))
	return holds
}

func (b browser) until(condition string) {
	b.t.Helper()
	apptest.Until(b.t, condition, func() bool { return b.holds(condition) })
}

func (b browser) check(condition string) {
	b.t.Helper()
	if !b.holds(condition) {
		b.t.Errorf("this does not hold: %s", condition)
	}
}

func showing(text string) string { return fmt.Sprintf("document.body.innerText.includes(%q)", text) }
func focused(id string) string   { return fmt.Sprintf("document.activeElement.id == %q", id) }

func (b browser) tabTo(id string) {
	b.t.Helper()
	for range 30 {
		if b.do(chromedp.KeyEvent(kb.Tab)); b.holds(focused(id)) {
			return
		}
	}
	b.t.Fatalf("the Tab key does not reach #%s", id)
}

// clickUntil clicks an element until that has had its effect, since one that has just
// moved ignores clicks. It sends a form only once.
func (b browser) clickUntil(id, condition string) {
	b.t.Helper()
	const watchForms = `void addEventListener("submit", (event) => window.sent = !event.defaultPrevented)`
	apptest.Until(b.t, condition, func() bool {
		return b.holds(fmt.Sprintf("(%s) || %s || !window.sent && %s?.click()", condition, watchForms, element(id)))
	})
}

// typeInto replaces what an input holds.
func (b browser) typeInto(id, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("(%[1]s.focus(), %[1]s.select(), true)", element(id)))
	b.do(chromedp.KeyEvent(text))
}

func element(id string) string { return fmt.Sprintf("document.getElementById(%q)", id) }

// signIn opens a page, which asks for a token first.
func (b browser) signIn(address, role string) {
	b.t.Helper()
	b.do(chromedp.Navigate(address))
	b.typeInto("token", token(role)+kb.Enter)
	b.until(element("sign-out"))
}

func TestAFormInABrowser(t *testing.T) {
	chromium := findChromium(t)
	g := start(t)
	b := openBrowser(t, chromium)
	id := g.sendJSON(refund)
	b.do(chromedp.Navigate(g.URL + g.link(owner, "/cards/"+id)))
	b.check(fmt.Sprintf("document.documentElement.scrollWidth <= %d", phoneWidth))
	b.check(element("field-0") + `.inputMode == "decimal" && ` + element("field-0") + `.labels[0].innerText == "amount"`)

	// Enter approves nothing, and the button says what would be approved.
	b.typeInto("field-0", "40"+kb.Enter)
	b.until(element("continue") + `.innerText.includes("amount: 400 → 40")`)
	b.clickUntil("continue", showing("value is required"))
	b.until(focused("field-2-0") + " && " + element("field-0") + `.value == "40"`)
	b.clickUntil("field-2-1", element("field-2-1")+".checked")
	b.do(chromedp.Reload())
	b.check("!document.querySelector('[role=alert]') && " + element("field-2-1") + ".checked && " + element("field-0") + `.value == "40"`)
	b.clickUntil("continue", showing("Approved with changes"))
	g.wantValues(id, `{"amount":40,"method":"credit"}`)
}

func TestANoteIsKeptInABrowser(t *testing.T) {
	chromium := findChromium(t)
	g := start(t)
	b := openBrowser(t, chromium)
	id := g.send(apptest.Card("a"))
	address := g.URL + "/cards/" + id
	const noDraft = "sessionStorage.length == 0"
	kept := element("note") + `?.value == "Half a thought"`
	write := func() {
		b.do(chromedp.Navigate(address))
		b.typeInto("note", "Half a thought")
		b.until("sessionStorage.length == 1")
	}

	b.signIn(address, "responder")
	write()
	b.do(chromedp.Reload())
	b.until(kept)
	b.do(chromedp.Navigate(g.URL))
	b.check("(history.back(), true)")
	b.until(kept)
	b.do(chromedp.Navigate(address + "?lang=ru"))
	b.until(kept + " && " + showing("Комментарий"))
	g.Configure(g.config(token("responder"), token("successor")))
	b.signIn(address+"?lang=en", "successor")
	b.until(kept)

	b.check("(document.querySelector('#sign-out button').click(), true)")
	b.until(element("token") + " && " + noDraft)
	b.signIn(address, "successor")

	// An erasure takes the note and the card's text off a page that is open.
	write()
	apptest.Must[struct{}](g.Service, token("admin"), http.MethodPost, "/v1/handoffs/"+id+"/erase", []byte(`{"reason": "asked for"}`))
	b.until(showing("Card erased") + " && " + noDraft + ` && !document.documentElement.outerHTML.includes("certificate") && !` + element("note") + "?.value")

	address = g.URL + "/cards/" + g.send(apptest.Card("c"))
	write()
	b.clickUntil("reject", showing("Rejected"))
	b.until(noDraft)

	// So does another's answer, while the tab shows another page.
	id = g.send(apptest.Card("b"))
	address = g.URL + "/cards/" + id
	write()
	b.do(chromedp.Navigate(g.URL + "/stats"))
	g.asAdmin(id, "resolve", web.Act{Decision: card.DecisionDone, Revision: 1})
	b.do(chromedp.Navigate(g.URL))
	b.until(noDraft)
}

func TestAListKeepsItsPlaceInABrowser(t *testing.T) {
	chromium := findChromium(t)
	g := start(t)
	b := openBrowser(t, chromium)
	first, second, third := g.send(apptest.Card("a")), g.send(apptest.Card("b")), g.send(apptest.Card("c"))
	b.signIn(g.URL, "responder")
	b.do(chromedp.KeyEvent("jjj"))
	top := "Math.round(" + element("row-"+third) + ".getBoundingClientRect().top)"
	b.check("(window.place = " + top + ", true)")
	inPlace := focused("row-"+third) + " && place == " + top

	g.asAdmin(first, "resolve", web.Act{Decision: card.DecisionDone, Revision: 1})
	g.asAdmin(second, "claim", web.Act{})
	fourth := g.send(apptest.Card("d"))
	b.until(showing("No longer in this list") + " && " + showing("Claimed by the-admin") + " && " + element("row-"+fourth))
	b.check(inPlace)
	b.clickUntil("list-changed", "!"+element("row-"+first))

	// Where the newest come first, a new card is announced and moves nothing. A search does so too.
	b.do(chromedp.Navigate(g.URL + "/?tab=all&q=renew"))
	fifth := g.send(apptest.Card("e"))
	b.until(showing("The list has changed") + " && " + showing("Found: 5"))
	b.check("!" + element("row-"+fifth))
	b.clickUntil("list-changed", element("row-"+fifth))
}

func TestInABrowser(t *testing.T) {
	chromium := findChromium(t)
	g := start(t, withStorms()...)
	b := openBrowser(t, chromium)
	console := chromedp.Console(b.ctx)

	b.do(chromedp.Navigate(g.URL))
	b.until(focused("token"))
	b.do(chromedp.KeyEvent(token("responder") + kb.Enter))
	b.until(showing("No agent is waiting"))

	// A new card appears, and a key leads to it.
	c := apptest.Card("first")
	id := g.send(c)
	b.until(showing("first Renew"))
	b.do(chromedp.KeyEvent("j" + kb.Enter))
	b.until(showing("nobody has claimed it"))

	// News leaves a half-typed note and the focus alone.
	b.tabTo("note")
	b.do(chromedp.KeyEvent("The role "))
	g.asAdmin(id, "claim", web.Act{})
	b.until(showing("Claimed by the-admin"))
	b.check(focused("note") + ` && document.activeElement.value == "The role "`)

	// A revision is announced, and takes the place of the one shown only when asked.
	c.CurrentState = "The certificate has run out"
	g.send(c)
	b.until(showing("The agent has revised this card"))
	b.check(focused("note") + ` && document.forms.answer.revision.value == "1" && !document.getElementById("card").innerText.includes("run out")`)
	b.do(chromedp.KeyEvent("is granted"))
	b.tabTo("update")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.until(showing("What is new in revision 2"))
	b.clickUntil("continue", showing("Continue: the agent may go on"))
	if a := g.handoff(id).Answer; *a != (card.Answer{Decision: card.DecisionContinue, Note: "The role is granted", By: "the-responder", At: a.At, Revision: 2}) {
		t.Errorf("the answer is %+v", a)
	}

	// A storm's counts follow it, and its button stays as it was read.
	g.link(owner, "/cards/"+g.send(apptest.Card("second")))
	third, storm := g.join(apptest.Card("third"))
	b.do(chromedp.Navigate(g.URL + "/storms/" + storm))
	read, err := chromedp.Run(b.ctx, chromedp.Text(chromedp.CSS("#continue b")))
	if err != nil {
		t.Fatal(err)
	}
	g.join(apptest.Card("fourth"))
	b.until(showing("The storm has changed") + " && " + showing("fourth Renew"))
	b.check(showing(read))
	b.clickUntil("update", showing("Let 2 continue"))

	// The count leaves out a card that someone else holds, and the page gives the result.
	g.asAdmin(third, "claim", web.Act{})
	b.until(showing("The storm has changed"))
	b.clickUntil("update", showing("Let 1 continue"))
	b.clickUntil("continue", showing("Answered since you pressed the button: 1. Still waiting: 1."))

	for _, path := range g.hostilePages() {
		for _, language := range []string{"en", "ru"} {
			address, _ := url.Parse(g.URL + path)
			address.RawQuery += "&lang=" + language
			b.do(chromedp.Navigate(address.String()))
			b.check(fmt.Sprintf(`(document.querySelectorAll("details").forEach((d) => d.open = true), document.documentElement.scrollWidth <= %d) /* %s %s */`,
				phoneWidth, path, language))
		}
	}

	// The console reports each breach of the content security policy, and each exception.
	b.check(`!console.log("the end")`)
	for m, err := range console {
		if err != nil {
			t.Fatal(err)
		}
		if m.Text == "the end" {
			break
		}
		if m.IsException() || m.Source == "security" || strings.Contains(m.Text, "Content Security Policy") {
			t.Errorf("the console says: %s", m)
		}
	}

	// A page that waits for news does not hold up a stop, and says that it is cut off.
	b.do(chromedp.Navigate(g.URL + "/?lang=en"))
	g.Stop()
	b.until(showing("This page is not updating"))
}
