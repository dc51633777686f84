package draft

import (
	"cmp"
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
	// readNouns are read verbs that also name a product or a thing, as in compute_stop_instance.
	readNouns = setOf(`list search query check view count compute estimate preview`)
	// readsAnywhere are reads wherever they stand in a name, as in web_search.
	readsAnywhere = setOf(`get read search find fetch lookup grep describe retrieve`)
	predicates    = setOf(`can is has`)
	writeVerbs    = setOf(`accept activate add adjust append apply approve archive assign attach ban block book buy cancel change
		charge clear close commit configure connect copy create deactivate delete deploy deposit destroy detach disable disconnect
		drop edit enable enroll erase exchange forward freeze grant insert install invite issue kill lock make mark merge migrate
		modify move notify order patch pay place post provision publish purchase purge push put reboot record refund register
		reject remove rename renew reply replace reschedule reserve reset resize restart restore resume return revert revoke
		rollback rotate save scale schedule sell send set share ship start stop submit subscribe suspend switch sync terminate
		toggle transfer truncate turn unblock unfreeze uninstall unlock unsubscribe update upgrade upload upsert wipe withdraw write`)
	// alsoNouns are write verbs that also begin the names of reads, such as order_status.
	alsoNouns    = setOf(`book charge commit deposit exchange issue order patch post purchase record refund return schedule transfer`)
	aboutWords   = setOf(`status details info history list rate rates policy eligibility options`)
	conjunctions = setOf(`and or then`)
	// destructive verbs make a name unknown even after a verb that reads, as in search_replace.
	destructive = setOf(`append create delete deploy insert pop purge push remove replace update write`)

	// finishers end a run, and often get no result.
	finishers = setOf(`done finish final_answer final_output attempt_completion mark_task_complete`)
	// knownReads are coding agents' tools whose names do not show that they read.
	knownReads = setOf(`bash_output task_output lsp`)

	// notes are tools with which an agent talks to itself. Their input is reasoning.
	notes = setOf(`think thinking sequentialthinking sequential_thinking scratchpad todo_write todo_read write_todos`)
	// questionTools put a question to the user.
	questionTools = setOf(`ask_user ask_user_question ask_followup_question request_user_input exit_plan_mode`)
	handoverVerbs = setOf(`transfer escalate hand handoff handover ask contact request`)
	people        = setOf(`human humans person operator supervisor live`)
	// handoverWords may stand in a handover's name too. Any other makes it work, as in transfer_funds_to_person.
	handoverWords = setOf(`to a the for off over agent agents rep representative support help assistance input review approval intervention call chat`)
	handovers     = setOf(`escalate handoff hand_off handover`)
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

// BareName strips namespaces, as in mcp__github__create_issue or functions.get_user.
func BareName(name string) string {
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
	kindFinish
	// kindGap stands for calls that the transcript does not show.
	kindGap
)

// todoTools are Claude Code's to-do list. They are matched exactly, because a
// project tracker's task_create is a real write.
var todoTools = setOf(`TaskCreate TaskUpdate TaskList TaskGet EnterPlanMode`)

func kindOf(tool string, name []string, args map[string]text) kind {
	// Codex keeps its to-do list with update_plan, which is also a name for changing a subscription.
	updatesTodos := tool == "update_plan" && strings.HasPrefix(string(args["plan"]), "[")
	// A to-do app has a mark_task_complete too, which names its task.
	idKey, _ := bestID(name, sortedKeys(args))
	onlyHandsOver := !slices.ContainsFunc(name, func(word string) bool { return !handoverVerbs[word] && !people[word] && !handoverWords[word] })
	switch joined := strings.Join(name, "_"); {
	case notes[joined], todoTools[tool], updatesTodos:
		return kindNote
	case finishers[joined] && idKey == "":
		return kindFinish
	case questionTools[joined], len(name) == 2 && name[0] == "ask" && people[name[1]] && args["question"] != "":
		return kindQuestion
	case handovers[joined], len(name) > 1 && handoverVerbs[name[0]] && people.anyOf(name) && onlyHandsOver && args["amount"] == "":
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
	case readVerbs[first] && (conjunctions.anyOf(rest) || destructive[last]):
	case readNouns[first] && !aboutWords[last] && slices.ContainsFunc(rest, func(word string) bool { return writeVerbs[word] && !alsoNouns[word] }):
	case readVerbs[first], isCheck(name), knownReads[strings.Join(name, "_")]:
		return EffectRead
	case len(name) > 2 && first == "transfer" && rest[0] == "to" && last == "agent":
		return EffectRead
	case alsoNouns[first] && (readsAnywhere.anyOf(rest) || len(rest) == 1 && aboutWords[last]):
	case writeVerbs[first]:
		return EffectWrite
	case len(rest) == 0:
	// The first word is a product or a thing, as in slack_send_message or NotebookEdit.
	case conjunctions.anyOf(rest) && !writeVerbs[rest[0]], readVerbs[rest[0]] && destructive[last]:
	case rest[0] == "search" && len(rest) > 1: // prune_search_index
	case readsAnywhere[rest[0]], rest[0] == "list" && len(rest) > 1, slices.Equal(rest, []string{"web", "search"}):
		return EffectRead
	case writeVerbs[rest[0]] && !alsoNouns[rest[0]] && !readsAnywhere.anyOf(rest) && !aboutWords[last]:
		return EffectWrite
	}
	return EffectUnknown
}

// isCheck reports whether a tool is a check, whose short result is a finding.
func isCheck(name []string) bool {
	return len(name) > 1 && (name[0] == "check" || predicates[name[0]])
}

var readMethods = setOf(`GET HEAD OPTIONS`)

// effectOfCall goes by the name, unless the arguments say otherwise.
func effectOfCall(name []string, arguments string, args map[string]text) Effect {
	effect := effectOfName(name)
	if effect == EffectWrite {
		if args["dry_run"].isSet() || args["dryRun"].isSet() || readVerbs[string(args["command"])] {
			return EffectUnknown
		}
		return EffectWrite
	}
	if databaseWords.anyOf(name) || args["sql"] != "" || args["statement"] != "" {
		all := statements(arguments, args)
		runsStatement := len(all) > 0 && len(name) > 0 && (name[0] == "run" || name[0] == "execute" || name[0] == "sql")
		switch {
		case slices.ContainsFunc(all, func(sql string) bool { return !IsPlainSelect(sql) }):
			return EffectUnknown
		case runsStatement && !conjunctions.anyOf(name):
			return EffectRead
		}
	}
	if method := string(args["method"]); method != "" && !readMethods[strings.ToUpper(method)] && !readVerbs.anyOf(words(method)) {
		return EffectUnknown
	}
	if action := words(string(args["action"])); len(action) > 0 && effectOfName(action) != EffectRead {
		return EffectUnknown
	}
	if destructive.anyOf(words(string(args["operation"]))) || writeStatement.MatchString(string(args["query"]+args["q"])) {
		return EffectUnknown
	}
	return effect
}

var successReport = regexp.MustCompile(`(?i)^successfully (\w+)|^[^.\n]{0,80}?(\w+) successfully`)

// reportsWrite reports whether a result opens by saying that it changed something,
// as in "Successfully added 2 seats".
func reportsWrite(output string) bool {
	match := successReport.FindStringSubmatch(head(cmp.Or(string(fields(output)["message"]), output)))
	if match == nil {
		return false
	}
	for verb := range writeVerbs {
		if strings.EqualFold(past(verb), match[1]+match[2]) {
			return true
		}
	}
	return false
}

// matches reports whether any pattern matches the tool's name, with or without its namespace.
func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		whole, _ := path.Match(pattern, name)
		bare, _ := path.Match(pattern, BareName(name))
		return whole || bare
	})
}
