package shell

import (
	"regexp"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
)

var (
	commitLine = regexp.MustCompile(`(?m)^\[(?:\S+|detached HEAD)(?: \(root-commit\))? ([0-9a-f]{7,40})\] (.*)$`)
	noCommit   = regexp.MustCompile(`(?m)^(?:nothing (?:added )?to commit|no changes added to commit)`)
	// refLine matches a ref that a push or a fetch updated.
	refLine    = regexp.MustCompile(`^\s*(?:[+*-] +)?(?:[0-9a-f]{7,}\.{2,3}[0-9a-f]{7,}|\[new \w+\]|(\[deleted\])) +(?:\S+ +-> )?(\S+)( +\(forced update\))?`)
	noPush     = regexp.MustCompile(`(?m)^Everything up-to-date|^ ! \[(?:remote )?rejected\]|^error: failed to push|^fatal: (?:The current branch|Authentication failed|Could not read from remote|.*does not appear to be a git)`)
	createdURL = regexp.MustCompile(`(?m)^https://\S+/(?:pull|merge_requests|issues|releases/tag)/[\w.-]+$`)
	// complaint matches an error of the shell, of git, or of the program that it names.
	complaint = regexp.MustCompile(`(?m)^(?:\S*/)?([\w.()-]+):(?: |\d+:)`)
	shellName = setOf(`sh bash zsh (eval) fatal error ERROR`)
	// cutShort matches the words with which harnesses stop waiting for a command.
	cutShort = regexp.MustCompile(`(?i)\bcommand\b.{0,60}(?:timed out|cancell?ed|killed|still running|no new output)`)

	failingTests = regexp.MustCompile(`(?m)^\s*(?:--- )?FAIL(?:ED)?\b|\b[1-9]\d* (?:failed|failing|failures?)\b|test result: FAILED|BUILD FAIL|^panic: `)
	passingTests = regexp.MustCompile(`(?m)^(?:ok\s|PASS\b|OK\b)|\b[1-9]\d* (?:passed|passing)\b|test result: ok|BUILD SUCCESS`)
)

// confirm gives each change the status that the exit status and the output support.
func (s *script) confirm(output string, exit Exit) []draft.Change {
	if len(s.changes) == 0 {
		return nil // What a read prints is data, even if it looks like proof.
	}
	complained := map[string]bool{}
	for _, match := range complaint.FindAllStringSubmatch(output, -1) {
		complained[match[1]] = true
		complained[""] = complained[""] || shellName[match[1]]
	}
	if exit == Returned && cutShort.MatchString(output) {
		exit = Unfinished
	}
	var changes []draft.Change
	for _, c := range s.changes {
		if c.applied(exit, complained[c.program] || complained[""]) {
			c.Status = draft.Applied
		}
		changes = append(changes, c.Change)
	}

	// A script of unknown effect may push too, and then only its output tells.
	isPush := func(c draft.Change) bool { return strings.HasSuffix(c.Verb, "push") }
	if slices.ContainsFunc(changes, func(c draft.Change) bool { return c.Kind == draft.ChangeRemote || c.Kind == draft.ChangeUnknown }) {
		changes = withProof(changes, isPush, pushes(output), noPush.MatchString(output))
	}
	if isCommit := func(c draft.Change) bool { return c.Kind == draft.ChangeCommit }; slices.ContainsFunc(changes, isCommit) {
		changes = withProof(changes, isCommit, commits(output), noCommit.MatchString(output))
	}
	return withURLs(changes, output)
}

// applied reports whether the exit status, and the lack of an error message, show that the change was made.
func (c change) applied(exit Exit, complained bool) bool {
	switch {
	case c.Kind == draft.ChangeUnknown || c.Kind == draft.ChangeBuild || exit == Unfinished:
		return false
	case c.decidesExit && exit != Returned:
		return exit == Success
	case c.Kind == draft.ChangeRemote || c.Kind == draft.ChangeCommit:
		return false // These need proof.
	}
	started := !c.conditional && (exit != Failure || !c.afterAnd)
	return started && !complained
}

// withProof replaces the changes that match by those that the output proves.
// If the output says that there was nothing to do, a lone change was not applied.
func withProof(changes []draft.Change, matches func(draft.Change) bool, proven []draft.Change, refuted bool) []draft.Change {
	var others, expected []draft.Change
	for _, c := range changes {
		if matches(c) {
			expected = append(expected, c)
		} else {
			others = append(others, c)
		}
	}
	unproven := expected[min(len(proven), len(expected)):]
	if refuted && len(unproven) == 1 {
		unproven[0].Status = draft.NotApplied
	}
	return slices.Concat(others, proven, unproven)
}

func commits(output string) []draft.Change {
	var found []draft.Change
	for _, match := range commitLine.FindAllStringSubmatch(output, -1) {
		object := match[1] + " “" + match[2] + "”"
		found = append(found, draft.Change{Kind: draft.ChangeCommit, Verb: "commit", Object: object, Status: draft.Applied})
	}
	return found
}

// pushes reads git's report of a push: a line "To REMOTE", then a line for each ref.
func pushes(output string) []draft.Change {
	var found []draft.Change
	remote := ""
	for line := range strings.Lines(output) {
		match := refLine.FindStringSubmatch(line)
		switch words := strings.Fields(line); {
		case len(words) == 2 && words[0] == "To":
			// What stands before an @ is a user name or a token.
			remote = strings.TrimSuffix(words[1][strings.LastIndex(words[1], "@")+1:], ".git")
			remote = strings.TrimPrefix(remote, "https://")
		case len(words) == 2 && words[0] == "From":
			remote = ""
		case match != nil && remote != "":
			push := draft.Change{Kind: draft.ChangeRemote, Verb: "push", Object: match[2] + " to " + remote, Status: draft.Applied}
			if match[1] != "" {
				push.Object = "the deletion of " + push.Object
			}
			if match[3] != "" {
				push.Verb = "force-push"
			}
			found = append(found, push)
		}
	}
	return found
}

// withURLs confirms new pull requests, issues and releases by the URLs that were printed.
func withURLs(changes []draft.Change, output string) []draft.Change {
	if strings.Contains(output, "already exists") {
		return changes
	}
	urls := createdURL.FindAllString(output, -1)
	for i, c := range changes {
		if c.Kind == draft.ChangeRemote && c.Verb == "create" && len(urls) > 0 {
			changes[i].Object, changes[i].Status, urls = c.Object+" "+urls[0], draft.Applied, urls[1:]
		}
	}
	return changes
}

// testResult trusts the output over the exit status, which a pipe to tail hides.
func (s *script) testResult(output string, exit Exit) draft.TestResult {
	var test *change
	for i := range s.changes {
		if s.changes[i].isTest {
			test = &s.changes[i]
		}
	}
	switch {
	case test == nil:
		return ""
	case test.decidesExit && exit == Success:
		return draft.TestsPassed
	case failingTests.MatchString(output), test.decidesExit && exit == Failure && len(s.changes) == 1:
		return draft.TestsFailed
	case passingTests.MatchString(output) && exit != Unfinished:
		return draft.TestsLookPassed
	}
	return draft.TestsUnclear
}
