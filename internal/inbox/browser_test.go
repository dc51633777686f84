package inbox_test

import (
	"context"
	"fmt"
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
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync",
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
	b.tabTo("continue")
	// A button that has just moved takes no press.
	apptest.Until(t, "the card is answered", func() bool {
		if b.holds(focused("continue")) {
			b.do(chromedp.KeyEvent(kb.Enter))
		}
		return g.handoff(id).Answer != nil
	})
	b.until(showing("Continue: the agent may go on"))
	if a := g.handoff(id).Answer; *a != (card.Answer{Decision: card.DecisionContinue, Note: "The role is granted", By: "the-responder", At: a.At, Revision: 2}) {
		t.Errorf("the answer is %+v", a)
	}

	// A storm's counts follow it, and its button stays as it was read.
	g.link(owner, "/cards/"+g.send(apptest.Card("second")))
	_, storm := g.join(apptest.Card("third"))
	b.do(chromedp.Navigate(g.URL + "/storms/" + storm))
	read, err := chromedp.Run(b.ctx, chromedp.Text(chromedp.CSS("#continue b")))
	if err != nil {
		t.Fatal(err)
	}
	g.join(apptest.Card("fourth"))
	b.until(showing("The storm has changed") + " && " + showing("fourth Renew"))
	b.check(showing(read))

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
