package card_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/redact"
)

// typical returns a card of about 2 KB.
func typical() *card.Card {
	return with(func(c *card.Card) {
		c.Constraints = []string{"Keep the gateway serving traffic throughout", "Use the existing private key"}
		c.Reason.Hypothesis, c.Reason.Confidence = "The deploy role lost certs.write in last week's clean-up of unused rights", "medium"
		c.Actions = []card.Action{
			did("Read the gateway's settings and the current certificate", no), did("Checked that the domain still points at the gateway", no),
			did("Created a signing request for shop.example.com", yes), did("Submitted the request to the certificate authority", yes),
			did("Downloaded the new certificate and its chain", no), did("Verified the chain against the trust store", no),
			failed("Upload the certificate to the gateway", "HTTP 403: the role may not write certificates", no),
		}
		c.Artifacts = []card.Artifact{{Type: "certificate", Location: "s3://deploy-artifacts/certs/shop.example.com.pem"}}
		c.Assumptions = []string{"Nobody else is renewing this certificate", "The gateway reloads certificates without a restart"}
		c.NextSteps = append(c.NextSteps, "Once the right is granted, repeat step 7 only", "Confirm that the gateway lists the new serial number")
		c.DoNotRepeat = []string{"Do not order another certificate: the authority allows five a week"}
		c.Labels = map[string]string{"team": "platform", "environment": "production"}
	})
}

func BenchmarkReadMessage(b *testing.B) {
	header := map[string][]string{"Content-Type": {"application/cloudevents+json"}}
	body := []byte(eventOf(marshal(b, typical())))
	b.SetBytes(int64(len(body)))
	b.ReportAllocs()
	for b.Loop() {
		card.ReadMessage(header, body)
	}
}

func BenchmarkReviewAndChanges(b *testing.B) {
	c := typical()
	b.ReportAllocs()
	for b.Loop() {
		card.Review(c, nil)
		c.Changes()
	}
}

// BenchmarkGrowth takes inputs of each shape through every step at three sizes.
// Linear growth shows as a level MB/s, and as B/op in step with the size.
func BenchmarkGrowth(b *testing.B) {
	repeat := func(item string, size int) string { return strings.Repeat(item, size/len(item)) }
	step := marshal(b, failed("Update the record "+strings.Repeat("of the customer ", 8), "timeout", no)) + ","
	for _, shape := range []struct {
		name  string
		build func(size int) string
	}{
		{"actions", func(n int) string { return cardWith(`"actions":[` + repeat(step, n) + `{}]`) }},
		{"next steps", func(n int) string {
			return cardWith(`"actions":[` + repeat(`{"action":"Create the row`+strings.Repeat(" x", 40)+`","changed_state":true},`, n/2) + `{}],"next_steps":[` + repeat(`"Create the cell again",`, n/2) + `"a"]`)
		}},
		{"numbers", func(n int) string { return cardWith(`"x":[` + repeat("0,", n) + `0]`) }},
		{"repeated keys", func(n int) string { return cardWith(repeat(`"Done When":"a",`, n) + `"x":1`) }},
		{"YAML", func(n int) string { return cleanYAML + "assumptions:\n" + repeat("  - `a`: b c d\n", n) }},
		{"braces in chat", func(n int) string { return repeat("a {b ", n) + cleanJSON }},
		{"YAML documents", func(n int) string { return repeat("a: b\n---\n", n) + cleanYAML }},
		{"fences", func(n int) string { return repeat("```\n{a: b c}\n```\n", n) + cleanJSON }},
	} {
		for _, size := range []int{10_000, 100_000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/%d", shape.name, size), func(b *testing.B) {
				data := []byte(shape.build(size))
				b.SetBytes(int64(len(data)))
				b.ReportAllocs()
				for b.Loop() {
					c := accept(b, string(data)).Card
					card.Review(c, c.Mask(redact.Default()))
					c.Shorten()
				}
			})
		}
	}
}
