package transcript

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// wordSet is a fixed list of words.
type wordSet map[string]bool

func setOf(list string) wordSet {
	set := wordSet{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}

func (s wordSet) anyOf(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return s[word] })
}

var (
	readVerbs = setOf(`get read list search find fetch lookup look query check view show describe inspect retrieve count
		calculate compute estimate compare preview browse grep glob ls stat`)
	// plainReads are reads wherever they stand in a name, as in web_search.
	plainReads = setOf(`get read search find fetch lookup grep describe retrieve`)
	questions  = setOf(`can is has`)
	writeVerbs = setOf(`accept activate add adjust append apply approve archive assign attach ban block book buy cancel change
		charge clear close commit configure connect copy create deactivate delete deploy deposit destroy detach disable disconnect
		drop edit enable enroll erase exchange forward freeze grant insert install invite issue kill lock make mark merge migrate
		modify move notify order patch pay place post provision publish purchase purge push put reboot record refuel refund register
		reject remove rename renew reply replace reschedule reseat reserve reset resize restart restore resume return revert revoke
		rollback rotate save scale schedule sell send set share ship start stop submit subscribe suspend switch sync terminate
		toggle transfer truncate turn unblock unfreeze uninstall unlock unsubscribe update upgrade upload upsert wipe withdraw write`)
	// alsoNouns open names such as order_status, which are no orders at all.
	alsoNouns  = setOf(`book charge commit deposit exchange issue order patch post purchase record refund return schedule transfer`)
	aboutWords = setOf(`status details info history list rate rates policy eligibility options`)
	joiners    = setOf(`and or then`)
	probeWords = setOf(`test check diagnostic diagnostics`)

	// inert tools end a run or fetch what another call has printed.
	inert = setOf(`done finish final_answer attempt_completion bash_output task_output`)

	// notes are tools with which an agent talks to itself. Their input is reasoning.
	notes = setOf(`think thinking sequentialthinking sequential_thinking scratchpad todo_write todo_read write_todos update_plan`)
	// requests are tools that put a question to the user.
	requests  = setOf(`ask_user ask_user_question ask_followup_question request_user_input exit_plan_mode`)
	handVerbs = setOf(`transfer escalate hand handoff handover ask contact request`)
	people    = setOf(`human humans person operator supervisor live`)
	handovers = setOf(`escalate handoff hand_off handover`)
)

var wordPattern = regexp.MustCompile(`\p{Lu}?[\p{Ll}\p{Lo}\d]+|\p{Lu}+`)

// words splits a name in any case style into lower-case words.
func words(name string) []string {
	found := wordPattern.FindAllString(name, -1)
	for i, word := range found {
		found[i] = strings.ToLower(word)
	}
	return found
}

// bareName strips namespaces, as in mcp__github__create_issue or functions.get_user.
func bareName(name string) string {
	if i := strings.LastIndex(name, "__"); i >= 0 {
		name = name[i+2:]
	}
	return name[strings.LastIndexAny(name, "./:")+1:]
}

// kind sets apart the tools that do no work of the task.
type kind int

const (
	kindWork kind = iota
	kindNote
	kindQuestion
	kindHandover
)

func kindOf(name []string) kind {
	switch joined := strings.Join(name, "_"); {
	case notes[joined]:
		return kindNote
	case requests[joined]:
		return kindQuestion
	case handovers[joined], len(name) > 1 && handVerbs[name[0]] && people.anyOf(name):
		return kindHandover
	}
	return kindWork
}

// effectOfName says what a tool does where its name is plain. A wrong "read"
// hides a change, so every doubt gives [EffectUnknown].
func effectOfName(name []string) Effect {
	if len(name) == 0 {
		return EffectUnknown
	}
	first, rest, last := name[0], name[1:], name[len(name)-1]
	switch {
	case first == "check" && (slices.Contains(rest, "in") || slices.Contains(rest, "out")):
	case readVerbs[first] && joiners.anyOf(rest), first == "find" && last == "replace", first == "search" && last == "replace":
	case readVerbs[first], isProbe(name), inert[strings.Join(name, "_")], len(name) > 2 && first == "transfer" && rest[0] == "to" && last == "agent":
		return EffectRead
	case alsoNouns[first] && (plainReads.anyOf(rest) || len(rest) == 1 && aboutWords[last]):
	case writeVerbs[first]:
		return EffectWrite
	case len(rest) == 0:
	// The first word is a product or a thing, as in slack_send_message or NotebookEdit.
	case plainReads[rest[0]] && !joiners.anyOf(rest) && (len(rest) == 1 || rest[0] != "search"), rest[0] == "list" && len(rest) > 1:
		return EffectRead
	case writeVerbs[rest[0]] && !alsoNouns[rest[0]] && !plainReads.anyOf(rest) && !aboutWords[last]:
		return EffectWrite
	}
	return EffectUnknown
}

// isProbe reports whether a tool is a check, whose short result is a finding.
func isProbe(name []string) bool {
	return len(name) > 1 && (name[0] == "check" || questions[name[0]] || name[0] == "run" && probeWords[name[len(name)-1]])
}

var (
	writingSQL    = regexp.MustCompile(`(?i)\b(?:insert\s+into|update\s+\S+\s+set|delete\s+from|merge\s+into|(?:drop|alter|create)\s+(?:table|index|view|database|schema)|truncate\s)|^\s*(?:mutation|grant|revoke|call)\b`)
	writingMethod = setOf(`POST PUT PATCH DELETE`)
)

// effectOfCall goes by the name, unless the arguments say otherwise.
func effectOfCall(name []string, args map[string]text) Effect {
	if isShell(name) {
		if onlyReads(command(args)) {
			return EffectRead
		}
		return EffectUnknown
	}
	effect := effectOfName(name)
	if effect == EffectRead && (writingMethod[strings.ToUpper(string(args["method"]))] ||
		writingSQL.MatchString(string(args["sql"]+args["query"]+args["statement"]))) {
		return EffectUnknown
	}
	if effect == EffectWrite && (args["dry_run"].isSet() || args["dryRun"].isSet() || readVerbs[string(args["command"])]) {
		return EffectUnknown
	}
	return effect
}

// matches reports whether any pattern matches the tool's name, with or without its namespace.
func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		whole, _ := path.Match(pattern, name)
		bare, _ := path.Match(pattern, bareName(name))
		return whole || bare
	})
}
