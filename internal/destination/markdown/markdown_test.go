package markdown

import (
	"bytes"
	"encoding/json"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"

	"github.com/handoff-pipeline/handoff/internal/testing/hooktest"
	"github.com/handoff-pipeline/handoff/internal/testing/viewtest"
	"github.com/handoff-pipeline/handoff/notify"
)

var (
	slackLink = regexp.MustCompile(`<([^<|>\n]+)\|([^>\n]+)>`)
	codeSpan  = regexp.MustCompile(`<code>[^<]*</code>`)
	tag       = regexp.MustCompile(`<([^ />]+)(?: href="([^"]*)")?`)
)

// show returns the HTML that a chat client would make of a message, after the
// rewriting of Slack's syntax that Mattermost does first.
func show(t *testing.T, text string) string {
	text = slackLink.ReplaceAllString(strings.ReplaceAll(text, "<!channel>", "@channel"), "[$2]($1)")
	var out bytes.Buffer
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(goldmarkhtml.WithUnsafe()))
	if err := parser.Convert([]byte(text), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func expectInert(t *testing.T, n notify.Notice) {
	t.Helper()
	text := Render(n)
	if length(text) > 5000 || regexp.MustCompile(`\B@(here|channel|all)`).MatchString(text) {
		t.Errorf("the message is %d long, or has a mention:\n%s", length(text), text)
	}
	outsideCode := codeSpan.ReplaceAllString(show(t, text), "")
	if strings.Contains(strings.ToLower(outsideCode), "evil") || strings.ContainsAny(outsideCode, "@`") {
		t.Errorf("card text is outside a code span:\n%s", outsideCode)
	}
	linked := false
	for _, m := range tag.FindAllStringSubmatch(outsideCode, -1) {
		target := html.UnescapeString(m[2])
		linked = linked || target == n.Link
		ownLink := m[1] == "a" && (target == n.Link || strings.HasPrefix(target, "https://wiki.example.com/"))
		if !ownLink && m[1] != "p" && m[1] != "br" && m[1] != "strong" && m[1] != "h4" {
			t.Errorf("the message has %s:\n%s", m[0], text)
		}
	}
	if !linked {
		t.Errorf("the link is missing:\n%s", text)
	}
}

func TestAnyNoticeIsInertAndFits(t *testing.T) {
	for seed := range uint64(60) {
		expectInert(t, viewtest.Hostile(seed))
	}
	for _, text := range []string{
		"@channel evil", "`@all` evil `", "``` evil\n# evil\n```", `evil\`, "[evil](https://evil.example) ![](https://evil.example/x.png)",
		"a | evil\n--- | ---\nb | c", "<<evil|x>", "<!channel> evil", "evil <a", "b|evil> www.evil.example", "evil\n===", ":evil: #evil ~evil",
	} {
		n := viewtest.Refund()
		c := n.Handoff.Card
		c.Goal, c.DoNotRepeat, c.Reason.Summary, c.Reason.Code = text, []string{text, text}, text, "b|evil>"
		expectInert(t, n)
	}
}

func TestALongCardKeepsItsBan(t *testing.T) {
	n := viewtest.Refund()
	n.Handoff.Card.CurrentState = strings.Repeat("The order is still open. ", 2000)
	expectInert(t, n)
	if page := show(t, Render(n)); !strings.Contains(page, "<code>Do not request the refund again") {
		t.Errorf("got %s", page)
	}
}

func TestACallIsShownExactly(t *testing.T) {
	for command, want := range map[string]string{
		"echo `id`":            `<code>"echo \u0060id\u0060"</code>`,
		"sort <in | tee out\n": `<code>"sort \u003cin | tee out\n"</code>`,
		`npm i @a/b "c\d"`:     `<code>"npm i \u0040a/b \"c\\d\""</code>`,
		"sort <in":             `<code>sort <in</code>`,
		"one\n\n two \nthree":  "<code>one</code><br>\n│<br>\n│ <code> two </code><br>\n│ <code>three</code>",
	} {
		n := viewtest.Approval()
		n.Handoff.Card.Ask.Arguments, _ = json.Marshal(map[string]string{"command": command})
		expectInert(t, n)
		if page := html.UnescapeString(show(t, Render(n))); !strings.Contains(page, want) {
			t.Errorf("%q is not shown as %s:\n%s", command, want, page)
		}
	}
}

func TestSend(t *testing.T) {
	for reply, succeeds := range map[string]bool{
		"ok": true, "": true, `{"success":true}`: true, `{"id":"a1","event":"message"}`: true, `{"error":null}`: true,
		`{"success":false}`: false, `{"error":"no such room"}`: false,
	} {
		server, n := hooktest.Start(t, hooktest.Always(200, reply)), viewtest.Refund()
		n.Mention = []string{"@anna.k", "everyone", "not [a] name"}
		if _, err := New(server.URL).Send(t.Context(), n); (err == nil) != succeeds {
			t.Errorf("after the reply %s: %v", reply, err)
		}
		var posted struct{ Text string }
		if err := json.Unmarshal(server.Requests()[0].Body, &posted); err != nil || !strings.Contains(posted.Text, "\n@anna.k @all\n") {
			t.Errorf("posted %q, %v", posted.Text, err)
		}
	}
}
