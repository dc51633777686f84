package draft

import (
	"regexp"
	"slices"

	"github.com/handoff-pipeline/handoff/internal/truncate"
)

const (
	maxRequest = 220
	// maxRequests bounds the search for the goal to the latest messages of a long session.
	maxRequests = 200
)

var (
	sentence = regexp.MustCompile(`(?s)(?:\d+\. )?.+?(?:[.!?]+\s+|\n+|$)`)
	asking   = regexp.MustCompile(`(?i)\b(?:wants?|wanted|like to|like a|love to|needs?|wish|hoping|looking to|trying to|please|help|` +
		`(?:can|could|would|will) (?:you|i|we)|possible to|trouble|problems?|issues?|unable|not working|can.?t|won.?t|let.s)\b`)
	// smallTalk matches sentences about the conversation and not about the task.
	smallTalk = regexp.MustCompile(`(?i)^\W*(?:hi|hello|hey|thanks|thank you)(?: there)?\W*$|` +
		`\bhuman (?:agent|rep)|\b(?:transfer|connect) me\b|let me know if|` +
		`^\W*(?:can|could) you (?:please )?(?:help|assist)(?: me)?(?: with)?(?: th(?:at|is))?(?:, please)?\W*$`)
	stopWords = setOf(`the and for that this with you your have has had are was were not but can could would will please like want wants
		need needs help from they their them user customer agent human all any about been also its get there what which assist assistance however due`)
)

// goal finds what the user asked for. The first message is often not that, so
// requests are scored by the words that they share with how the run ended. It
// returns the first relevant request, and a later one if that scores much higher.
func goal(requests []string, ending string, m *masker) (request, later string) {
	requests = requests[max(0, len(requests)-maxRequests):]
	var whole, asks []string
	for _, message := range requests {
		all := sentences(m.text(message))
		whole = append(whole, excerpt(all))
		asks = append(asks, excerpt(slices.DeleteFunc(all, func(s string) bool { return !asking.MatchString(s) })))
	}
	// The first message gives context, so it is kept whole. If few messages have
	// words such as "please", as with commands or another language, all are kept whole.
	if asks[0] != "" {
		asks[0] = whole[0]
	} else if 2*len(distinct(slices.Clone(asks))) < len(asks) {
		asks = whole
	}
	asks = distinct(asks)
	if len(asks) == 0 {
		return m.quote(requests[0], maxRequest), ""
	}
	topic := stems(ending)
	scores := make([]int, len(asks))
	for i, ask := range asks {
		for stem := range stems(ask) {
			if topic[stem] {
				scores[i]++
			}
		}
	}
	top := slices.Max(scores)
	first, best := slices.IndexFunc(scores, func(score int) bool { return 3*score >= top }), slices.Index(scores, top)
	if 3*scores[first] >= 2*top {
		return asks[first], ""
	}
	return asks[first], asks[best]
}

// sentences returns the first sentences of a message, without small talk.
func sentences(message string) []string {
	var kept []string
	for _, s := range sentence.FindAllString(truncate.Runes(message, 20*maxRequest), -1) {
		s = oneLine(s)
		if s != "" && !smallTalk.MatchString(s) {
			kept = append(kept, s)
		}
	}
	return kept
}

// excerpt joins as many whole sentences as fit, and marks where it stopped.
func excerpt(sentences []string) string {
	joined := ""
	for _, s := range sentences {
		if len(joined) > maxRequest/3 && len(joined)+len(s) > maxRequest {
			return truncate.Runes(joined, 2*maxRequest) + " …"
		}
		joined = phrase(joined, s)
	}
	return truncate.Runes(joined, 2*maxRequest)
}

// stems returns the significant words of a text, cut so that their forms match.
func stems(s string) wordSet {
	set := wordSet{}
	for _, word := range words(s) {
		if letters := []rune(word); len(letters) > 2 && !stopWords[word] {
			set[string(letters[:min(len(letters), 4)])] = true
		}
	}
	return set
}
