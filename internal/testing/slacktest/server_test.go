package slacktest_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
)

func section(kind, text string) string {
	return fmt.Sprintf(`{"type":"section","text":{"type":%q,"text":%q}}`, kind, text)
}

func times(n int, item string) string { return strings.Join(slices.Repeat([]string{item}, n), ",") }

func TestLimits(t *testing.T) {
	const button = `{"type":"button","action_id":"a","text":{"type":"plain_text","text":"Go"}`
	letters := func(n int) string { return strings.Repeat("я", n) }
	for _, tt := range []struct{ text, blocks, want string }{
		{"", times(50, section("plain_text", "x")), ""},
		{"", times(51, section("plain_text", "x")), "invalid_blocks"},
		{"", section("mrkdwn", letters(3000)), ""},
		{"", section("mrkdwn", letters(3001)), "invalid_blocks"},
		{"", section("mrkdwn", ""), "invalid_blocks"},
		{"", times(4, section("mrkdwn", letters(3000))), "msg_blocks_too_long"},
		{"", `{"type":"header","text":{"type":"plain_text","text":"` + letters(151) + `"}}`, "invalid_blocks"},
		{"", `{"type":"context","elements":[` + times(11, `{"type":"mrkdwn","text":"x"}`) + `]}`, "invalid_blocks"},
		{"", `{"type":"actions","elements":[` + button + `}]}`, ""},
		{"", `{"type":"actions","elements":[` + times(2, button+"}") + `]}`, "invalid_blocks"},
		{"", `{"type":"actions","elements":[` + button + `,"style":"default"}]}`, "invalid_blocks"},
		{"", times(2, `{"type":"divider","block_id":"b"}`), "invalid_blocks"},
		{"", `{"type":"rich_text","elements":[{"type":"rich_text_section","elements":[{"type":"text","text":""}]}]}`, "invalid_blocks"},
		{letters(2000), "", ""},
		{letters(2001), "", "msg_too_long"},
		{"", "", "no_text"},
	} {
		_, err := slacktest.Inspect(fmt.Appendf(nil, `{"text":%q,"blocks":[%s]}`, tt.text, tt.blocks))
		if (err == nil) != (tt.want == "") || err != nil && !strings.HasPrefix(err.Error(), tt.want+":") {
			t.Errorf("%.20q %.90s: got %v, want %q", tt.text, tt.blocks, err, tt.want)
		}
	}
}

func TestPingsAndLinksAreSeen(t *testing.T) {
	content, err := slacktest.Inspect(fmt.Appendf(nil, `{"text":"<@U1> @channel","blocks":[%s,%s]}`,
		section("mrkdwn", "@here &lt;!everyone&gt; <https://a.example|bank>"), section("plain_text", "<!channel>")))
	if got := fmt.Sprint(content.Pings, content.Links); err != nil || got != "[!here @U1] [https://a.example]" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestRatesAndMetadata(t *testing.T) {
	s := slacktest.New()
	defer s.Close()
	s.EnforceRates()
	post := func(channel string) (status int, ok bool) {
		resp, err := http.PostForm(s.APIURL()+"chat.postMessage", url.Values{
			"token": {s.Token}, "channel": {channel}, "text": {"x"}, "metadata": {`{"event_type":"a.b","event_payload":{}}`},
		})
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		var reply struct{ OK bool }
		if err := json.NewDecoder(resp.Body).Decode(&reply); err != nil {
			t.Fatal(err)
		}
		return resp.StatusCode, reply.OK
	}
	limited := false
	for range 50 {
		status, _ := post("C1")
		limited = limited || status == http.StatusTooManyRequests
	}
	if _, ok := post("C2"); !limited || !ok {
		t.Errorf("a flood was limited: %t; another channel still takes posts: %t", limited, ok)
	}
	if m := s.Posts()[0]; m.Metadata != nil || !m.Unfurls {
		t.Errorf("want metadata with a dot dropped, and unfurling on by default: %+v", m)
	}
}

func TestSign(t *testing.T) {
	const want = "v0=afce71d67fa783c5de9016095ace7275b04577cf9e6c394b6b076c6ac06bd2c9"
	if got := slacktest.Sign("test-secret", time.Unix(1700000000, 0), "payload=%7B%7D").Get("X-Slack-Signature"); got != want {
		t.Errorf("got %s", got)
	}
}
