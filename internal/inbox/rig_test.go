package inbox_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/mailtest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

// rig is the real service, with a mail server and a token for each role.
type rig struct {
	*apptest.Service
	t    *testing.T
	mail *mailtest.Server
}

const (
	owner   = "owner@example.com"
	watcher = "watcher@example.com"
)

func token(role string) string { return strings.Repeat(role, 6) }

// start mails every card to the owner, who may answer, and to the watcher.
func start(t *testing.T, edits ...string) *rig {
	t.Helper()
	t.Parallel()
	mail, err := mailtest.New(mailtest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(mail.Close)
	g := &rig{t: t, mail: mail}
	g.Service = apptest.Start(t, g.config(edits...))
	return g
}

// config is the rig's configuration with some texts replaced, given in pairs.
func (g *rig) config(edits ...string) string {
	yaml := fmt.Sprintf(`
public_url: http://inbox.example.com
storage: {sync: 1m}
storms: {enabled: false, after: 1}
smtp: {host: %s, port: %d, tls: none, from: handoff@example.com}
destinations:
  owners: {email: [%[3]s, %[4]s], responders: [%[3]s]}
routes: [{to: owners}]
enrich: [{runbook: "https://wiki.example.com/runbook"}]
tokens:
`, g.mail.Host, g.mail.Port, owner, watcher)
	for _, role := range []string{"agent", "responder", "auditor", "admin"} {
		yaml += fmt.Sprintf("  - {name: the-%s, role: %[1]s, token: %s}\n", role, token(role))
	}
	return strings.NewReplacer(edits...).Replace(yaml)
}

func withStorms() []string { return []string{"enabled: false", "enabled: true"} }

func (g *rig) send(c *card.Card) string {
	g.t.Helper()
	return apptest.Must[card.Verdict](g.Service, token("agent"), http.MethodPost, "/v1/handoffs", apptest.JSON(g.t, c)).ID
}

func (g *rig) handoff(id string) card.Handoff {
	g.t.Helper()
	return apptest.Must[card.Handoff](g.Service, token("admin"), http.MethodGet, "/v1/handoffs/"+id, nil)
}

// asAdmin acts on a card through the API.
func (g *rig) asAdmin(id, verb string, act web.Act) {
	g.t.Helper()
	apptest.Must[card.Handoff](g.Service, token("admin"), http.MethodPost, "/v1/handoffs/"+id+"/"+verb, apptest.JSON(g.t, act))
}

// join sends a card of a storm's cause, and returns once it has been gathered.
func (g *rig) join(c *card.Card) (id, storm string) {
	g.t.Helper()
	id = g.send(c)
	apptest.Until(g.t, "the card is in a storm", func() bool { return len(g.handoff(id).Storms) > 0 })
	return id, g.handoff(id).Storms[0]
}

// link waits for a mail with a link to a path, and returns that from the path on.
func (g *rig) link(recipient, path string) (found string) {
	g.t.Helper()
	pattern := regexp.MustCompile(path + `\?pass=\S+`)
	apptest.Until(g.t, "a mail links to "+path, func() bool {
		for _, m := range g.mail.To(recipient) {
			if found = pattern.FindString(m.Text); found != "" {
				return true
			}
		}
		return false
	})
	return found
}

// visitor is a browser without JavaScript.
type visitor struct {
	t        *testing.T
	base     string
	client   *http.Client
	language string
}

func newVisitor(t *testing.T, base string) *visitor {
	jar, _ := cookiejar.New(nil)
	return &visitor{t: t, base: base, client: &http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}}
}

func (g *rig) stranger() *visitor { return newVisitor(g.t, g.URL) }

func (g *rig) signedIn(role string) *visitor {
	g.t.Helper()
	v := g.stranger()
	v.post("/sign-in", "token", token(role))
	return v
}

func (v *visitor) get(path string) *page {
	v.t.Helper()
	return v.do(http.MethodGet, v.base+path, nil)
}

func (v *visitor) post(path string, pairs ...string) *page {
	v.t.Helper()
	return v.do(http.MethodPost, v.base+path, fill(url.Values{}, pairs))
}

func fill(form url.Values, pairs []string) url.Values {
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return form
}

func (v *visitor) do(method, address string, form url.Values) *page {
	v.t.Helper()
	r, err := http.NewRequestWithContext(v.t.Context(), method, address, strings.NewReader(form.Encode()))
	if err != nil {
		v.t.Fatal(err)
	}
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	r.Header.Set("Accept-Language", v.language)
	reply, err := v.client.Do(r)
	if err != nil {
		v.t.Fatal(err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		v.t.Fatal(err)
	}
	root, err := html.Parse(strings.NewReader(string(body)))
	if err != nil {
		v.t.Fatal(err)
	}
	return &page{v, reply, root}
}

// page is a reply, after any redirects.
type page struct {
	*visitor
	*http.Response
	root *html.Node
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func has(n *html.Node, name string) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name })
}

func (p *page) find(id string) *html.Node {
	for n := range p.root.Descendants() {
		if attribute(n, "id") == id {
			return n
		}
	}
	return nil
}

func (p *page) element(id string) *html.Node {
	p.t.Helper()
	n := p.find(id)
	if n == nil {
		p.t.Fatalf("%s has no #%s: %s", p.Request.URL, id, textOf(p.root))
	}
	return n
}

func textOf(root *html.Node) string {
	var text strings.Builder
	for n := range root.Descendants() {
		if n.Type == html.TextNode {
			text.WriteString(n.Data)
		}
	}
	return strings.Join(strings.Fields(text.String()), " ")
}

func (p *page) resolve(address string) string {
	p.t.Helper()
	u, err := p.Request.URL.Parse(address)
	if err != nil {
		p.t.Fatal(err)
	}
	return u.String()
}

func (p *page) follow(id string) *page {
	p.t.Helper()
	return p.do(http.MethodGet, p.resolve(attribute(p.element(id), "href")), nil)
}

// press sends the page's answer form by one of its buttons, with some fields filled in.
func (p *page) press(button string, pairs ...string) *page {
	p.t.Helper()
	form := p.element("answer")
	values := url.Values{"act": {attribute(p.element(button), "value")}}
	for n := range form.Descendants() {
		name, kind := attribute(n, "name"), attribute(n, "type")
		switch {
		case n.Data == "input" && (kind != "radio" && kind != "checkbox" || has(n, "checked")):
			values.Add(name, attribute(n, "value"))
		case n.Data == "option" && has(n, "selected"):
			values.Add(attribute(n.Parent, "name"), attribute(n, "value"))
		case n.Data == "textarea" && n.FirstChild != nil:
			values.Add(name, strings.ReplaceAll(n.FirstChild.Data, "\n", "\r\n"))
		}
	}
	return p.do(http.MethodPost, p.resolve(attribute(form, "action")), fill(values, pairs))
}

// is checks the page's status, and that it shows some texts.
func (p *page) is(status int, texts ...string) *page {
	p.t.Helper()
	if p.StatusCode != status {
		p.t.Fatalf("%s: status %d, want %d: %s", p.Request.URL, p.StatusCode, status, textOf(p.root))
	}
	return p.shows("main", texts...)
}

func (p *page) shows(id string, texts ...string) *page {
	p.t.Helper()
	shown := textOf(p.element(id))
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			p.t.Errorf("#%s of %s lacks %q: %s", id, p.Request.URL, text, shown)
		}
	}
	return p
}

// rows returns the ids of the cases that the page lists.
func (p *page) rows() (ids []string) {
	for n := range p.root.Descendants() {
		if id, ok := strings.CutPrefix(attribute(n, "id"), "row-"); ok {
			ids = append(ids, id)
		}
	}
	return ids
}
