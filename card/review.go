package card

import (
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/askmask"
	"github.com/handoff-pipeline/handoff/internal/prose"
)

// Review checks a card against the method and returns a warning for each breach, with
// what to write instead. It is meant for the card after [Card.Mask], whose result
// is masked, and before [Card.Shorten].
//
// No rule is listed more than ten times. If any was cut, the last entry has the
// rule more_warnings and says by how many.
func Review(c *Card, masked []Masked) []Problem {
	var found problems
	effects := c.effects()
	c.cautions(effects, found.add)
	c.reviewMissing(found.add)
	c.reviewBans(effects, found.add)
	c.reviewGoal(found.add)
	c.reviewReason(found.add)
	c.reviewOrder(found.add)
	c.reviewRetries(found.add)
	c.reviewNextSteps(found.add)
	c.reviewLogs(found.add)
	c.reviewRequester(found.add)
	for i, a := range c.Artifacts {
		if isLocal(a.Location) {
			found.add("local_artifact", path{name: "artifacts", field: "location"}.at(i),
				"Only the agent's machine can open this. Put the artifact where the person can reach it, and give that address.")
		}
	}
	for _, m := range masked {
		// A call must name its payee, and the mask keeps enough of it to judge by.
		if strings.HasPrefix(m.Path, "ask.") && askmask.HasHint(m.Kind) {
			continue
		}
		found.add("sensitive_data", path{name: m.Path}, "A sensitive value ("+m.Kind+") had to be masked. Leave it out, and say where it can be found.")
	}
	return found.list("more_warnings", "warnings")
}

// reviewMissing warns of the fields that only a card with an ask may leave out.
func (c *Card) reviewMissing(warn warn) {
	if c.Ask == nil {
		return
	}
	if isPlaceholder(c.CurrentState) {
		warn("missing_field", path{name: "current_state"}, missingState)
	}
	if c.listsNoActions() {
		warn("missing_field", path{name: "actions"}, missingActions)
	}
	if len(c.NextSteps) == 0 {
		warn("missing_field", path{name: "next_steps"}, missingNextSteps)
	}
}

// reviewRequester warns of an address that came masked whole. One that an ask's own
// masking hid has a hint.
func (c *Card) reviewRequester(warn warn) {
	if c.Ask != nil && strings.Contains(c.Ask.RequestedBy, "[masked:email]") {
		warn("masked_requester", path{name: "ask.requested_by"},
			"The address came masked, so no approval rule can keep this person from approving. Send it as it is, and the service will mask it.")
	}
}

func (c *Card) reviewBans(effects []effect, warn warn) {
	if c.listsNoActions() {
		return
	}
	if i := slices.IndexFunc(effects, func(e effect) bool { return e != effectNone }); i >= 0 && len(c.DoNotRepeat) == 0 {
		warn("missing_do_not_repeat", path{name: "do_not_repeat"},
			fmt.Sprintf("Step %d changed something or may have, and nothing is banned. List in do_not_repeat what must not be done twice.", c.Actions[i].Step))
	}
}

func (c *Card) reviewGoal(warn warn) {
	if c.DoneWhen == "" {
		warn("no_done_when", path{name: "done_when"}, `Nothing says when the task is done. Add done_when, such as "Reading the record returns the new text".`)
	}
	onlyError := func(text string) bool {
		return prose.IsOnlyError(text) || slices.ContainsFunc(c.Actions, func(a Action) bool { return a.Error == text && text != "" })
	}
	if onlyError(c.Goal) {
		warn("exception_only", path{name: "goal"}, "The goal is only an error's text. Say what the task was meant to achieve, and move the error to reason.evidence.")
	}
	if onlyError(c.CurrentState) {
		warn("exception_only", path{name: "current_state"}, "The state is only an error's text. Say what has been applied and what has not, and move the error to reason.evidence.")
	}
}

func (c *Card) reviewReason(warn warn) {
	var buffer [48]prose.Word
	evidence := path{name: "reason", field: "evidence"}
	if !prose.IsLog(c.Reason.Evidence) && prose.Split(buffer[:], c.Reason.Evidence).IsHedged() {
		warn("guess_as_fact", evidence, "The evidence holds a guess. Keep only what was observed there, and move the guess to reason.hypothesis, with a confidence.")
		return
	}
	if !c.sawOnlyOneTimeout() {
		return
	}
	for _, claim := range []struct {
		at   path
		text string
	}{{evidence, c.Reason.Evidence}, {path{name: "reason", field: "summary"}, c.Reason.Summary}, {path{name: "current_state"}, c.CurrentState}} {
		if prose.ClaimsOutage(claim.text) {
			warn("guess_as_fact", claim.at, "One timeout does not show an outage. State the timeout as the fact, and move the outage to reason.hypothesis.")
			return
		}
	}
}

// sawOnlyOneTimeout reports whether a single timeout is all that the agent saw.
func (c *Card) sawOnlyOneTimeout() bool {
	timeouts := 0
	for i := range c.Actions {
		if a := &c.Actions[i]; a.Result != ResultSuccess && (prose.TimedOut(a.Error) || a.ErrorClass != "" && prose.TimedOut(a.ErrorClass)) {
			if timeouts++; timeouts > 1 {
				return false
			}
		}
	}
	return (timeouts == 1 || prose.TimedOut(c.Reason.Evidence)) && !prose.SupportsOutage(c.Reason.Evidence)
}

func (c *Card) reviewOrder(warn warn) {
	for i := 1; i < len(c.Actions); i++ {
		if step, previous := c.Actions[i].Step, c.Actions[i-1].Step; step <= previous {
			warn("steps_out_of_order", path{name: "actions", field: "step"}.at(i),
				fmt.Sprintf("Step %d follows step %d. List the actions in the order that they happened, with rising numbers.", step, previous))
		}
	}
}

// reviewRetries warns at the third failure of one call with no change in between.
func (c *Card) reviewRetries(warn warn) {
	type call struct {
		operation, target, actor string
		action                   prose.Term
	}
	failed := 0
	for i := range c.Actions {
		if c.Actions[i].Result != ResultSuccess {
			failed++
		}
	}
	if failed < 3 {
		return
	}
	failures := map[call]int{}
	var buffer [32]prose.Word
	var previous call
	var previousText string
	for i := range c.Actions {
		a := &c.Actions[i]
		isFailure := a.Result == ResultFailed || a.Result != ResultSuccess && a.Error != ""
		switch {
		case a.ChangedState != nil && *a.ChangedState && len(failures) > 0:
			failures = map[call]int{}
			continue
		case a.ChangedState != nil && *a.ChangedState, !isFailure && len(failures) == 0:
			continue
		}
		words := prose.Split(buffer[:], a.Action)
		key := call{a.Operation, a.Target, a.Actor, words.Signature()}
		if !isFailure {
			delete(failures, key)
			continue
		}
		// "Retried it" is the call that failed last, unless it names something new.
		if key.operation == previous.operation && key.target == previous.target && previousText != "" &&
			words.Has(prose.Repeat) && !words.Has(prose.Read|prose.Step) && within(words.Topic(), prose.Split(nil, previousText).Topic()) {
			key = previous
		} else {
			previous, previousText = key, a.Action
		}
		if failures[key]++; failures[key] == 3 && key != (call{}) {
			warn("blind_retry", path{name: "actions"}.at(i),
				fmt.Sprintf("Step %d is the third failure of the same call, with nothing changed in between. Change something before trying again, or hand off sooner.", a.Step))
		}
	}
}

func (c *Card) reviewNextSteps(warn warn) {
	checkable := c.Verification != ""
	var buffer [48]prose.Word
	for i, step := range c.NextSteps {
		words := prose.Split(buffer[:], step)
		expects := strings.Contains(step, "→")
		if !expects && words.IsVague() {
			warn("vague_next_step", path{name: "next_steps"}.at(i),
				`Nothing in this step can be checked. Name the act, its object and what should be seen, such as "Check that the role used in step 3 may update the record".`)
			continue
		}
		checkable = checkable || expects || verifies(words, i > 0)
	}
	if !checkable {
		warn("no_verification", path{name: "verification"}, "Nothing says how to check the outcome. Add verification, or a last next step that reads the result back.")
	}
}

// verifies reports whether a next step checks something or says what to expect.
// A plain read counts once something has come before it.
func verifies(words prose.Words, afterOthers bool) bool {
	if words.Has(prose.Expect) {
		return true
	}
	for clause := range words.Clauses() {
		verb, _ := clause.MainVerb()
		if verb.Is(prose.Check) || verb.Is(prose.Read) && (afterOthers || clause.Again()) || clause.Object.Has(prose.Check) && clause.Object.Has(prose.To) {
			return true
		}
		afterOthers = afterOthers || verb.Class != 0
	}
	return false
}

func (c *Card) reviewLogs(warn warn) {
	const message = "This is a log pasted in whole. Keep the few lines that show the cause, and attach the rest, cleaned, as an artifact."
	c.eachText(func(at path, text *string) {
		if prose.IsLog(*text) {
			warn("raw_log", at, message)
		}
	})
	if len(c.Extra) == 0 {
		return
	}
	unescape := strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\"`, `"`, `","`, "\n")
	for _, key := range slices.Sorted(maps.Keys(c.Extra)) {
		if prose.IsLog(unescape.Replace(string(c.Extra[key]))) {
			warn("raw_log", path{name: "extra", field: keyName(key)}, message)
		}
	}
}

// isLocal reports whether a location is a file's path or a loopback address. An id,
// such as a ticket's, is neither, and a network share is not local.
func isLocal(location string) bool {
	location = strings.ToLower(strings.TrimSpace(location))
	startsWith := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(location, p) })
	}
	switch {
	case startsWith("//", `\\`):
		return false
	case startsWith("/", "./", "../", `.\`, `..\`, "~", "$", "%", "file:", "sandbox:", "localhost:", "localhost/", "127.0.0.1"),
		len(location) > 2 && location[1] == ':' && (location[2] == '\\' || location[2] == '/'):
		return true
	case strings.Contains(location, "://"):
		address, err := url.Parse(location)
		if err != nil {
			return false
		}
		host := address.Hostname()
		ip, _ := netip.ParseAddr(host)
		return host == "localhost" || strings.HasSuffix(host, ".localhost") || ip.IsLoopback() || ip.IsUnspecified()
	case strings.ContainsAny(location, ":#@"), strings.Contains(location, " ") && !strings.ContainsAny(strings.Fields(location)[0], `/\`):
		return false
	}
	if folder, _, nested := strings.Cut(location, "/"); nested && strings.LastIndexByte(folder, '.') > 0 {
		return false // a host's name
	}
	const extensions = " txt log json jsonl yaml yml xml csv tsv md html pdf png jpg jpeg zip gz tgz tar patch diff sql xlsx docx out tmp har py sh tfplan parquet " +
		"db sqlite dump bak bin dat apk jar xls doc pptx eml svg mp4 ipynb "
	dot := strings.LastIndexByte(location, '.')
	return dot > 0 && strings.Contains(extensions, " "+location[dot+1:]+" ")
}
