package shell

import (
	"regexp"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
)

var (
	gitReads = setOf(`status log diff show blame grep shortlog describe ls-files ls-tree ls-remote rev-parse rev-list merge-base cat-file show-ref
		for-each-ref name-rev check-ignore check-attr diff-tree diff-index range-diff cherry count-objects whatchanged show-branch version help var`)
	gitLocal = setOf(`checkout switch restore reset stash rm pull merge rebase cherry-pick revert am apply init clone mv branch tag
		config remote worktree submodule update-ref symbolic-ref`)
	// runsProgram matches the settings that name a program for git to run.
	runsProgram = regexp.MustCompile(`(?i)^(?:alias\.|.*(?:pager|external|command|fsmonitor|textconv)=)`)
	// gitListings are the operands with which a subcommand only lists. The empty one stands for none.
	gitListings = map[string][]string{
		"stash": {"list", "show"}, "worktree": {"list"}, "remote": {"", "show", "get-url"}, "submodule": {"", "status"},
		"config": {"get", "list"}, "reflog": {"", "show", "HEAD"}, "notes": {"", "list", "show"},
	}
)

func (c *command) git() {
	dir := c.dir
	defer func() { c.dir = dir }()
	for len(c.args) > 0 && strings.HasPrefix(c.args[0], "-") {
		if option := c.args[0]; len(c.args) > 1 && slices.Contains([]string{"-C", "-c", "--git-dir", "--work-tree"}, option) {
			switch {
			case option == "-C":
				c.dir = c.resolve(c.args[1])
			case option == "-c" && runsProgram.MatchString(c.args[1]):
				c.add(draft.ChangeUnknown, "run", "git -c")
			}
			c.args = c.args[1:]
		}
		c.args = c.args[1:]
	}
	if len(c.args) == 0 {
		return
	}
	sub := c.args[0]
	c.args = c.args[1:]
	operands := c.operands("--format", "--sort", "--file")
	switch {
	case c.gitOnlyReads(sub, operands):
	case sub == "push":
		c.gitPush()
	case c.inTemporaryDir():
		c.add(draft.ChangeMinor, "run", "git "+sub+" in a temporary folder")
	case sub == "commit" && !c.has("--dry-run"):
		c.add(draft.ChangeCommit, "run", "git commit")
	case sub == "rm" && !c.has("--cached"):
		c.files("delete", operands)
	case sub == "clean":
		c.add(draft.ChangeDeletion, "delete", "untracked files")
	case sub == "branch" && c.has("-D", "-d", "--delete"):
		c.add(draft.ChangeDeletion, "delete", "branch "+strings.Join(operands, ", "))
	case c.gitDiscards(sub, operands):
		c.add(draft.ChangeDeletion, "discard", "uncommitted changes")
	case sub == "stash" && (slices.Contains(operands, "drop") || slices.Contains(operands, "clear")):
		c.add(draft.ChangeDeletion, "discard", "stashed changes")
	case sub == "add", sub == "fetch":
		c.add(draft.ChangeMinor, "run", "git "+sub)
	case gitLocal[sub] && !slices.Contains(operands, "foreach") && !c.has("--exec"):
		c.add(draft.ChangeLocal, "run", "git "+sub)
	default:
		c.add(draft.ChangeUnknown, "run", "git "+sub)
	}
}

func (c *command) gitOnlyReads(sub string, operands []string) bool {
	if slices.Contains(gitListings[sub], append(operands, "")[0]) {
		return true
	}
	switch sub {
	case "branch", "tag":
		if c.has("-d", "-D", "-m", "-M", "-c", "-C", "-u", "-f", "--delete", "--move", "--set-upstream-to", "--unset-upstream") {
			return false
		}
		return len(operands) == 0 || c.has("-l", "--list", "--contains", "--merged", "--no-merged", "--points-at")
	case "config":
		return c.has("-l", "--list", "--get", "--get-all", "--get-regexp") || len(operands) == 1 && !c.has("--unset", "--unset-all", "--remove-section")
	case "symbolic-ref":
		return len(operands) == 1 && !c.has("-d", "--delete")
	case "push", "clean":
		return c.has("-n", "--dry-run")
	case "apply":
		return c.has("--check", "--stat") && !c.has("--apply")
	}
	return gitReads[sub] && !c.has("--output", "--ext-diff", "--open-files-in-pager")
}

// gitDiscards reports whether a subcommand throws away work that no commit holds.
func (c *command) gitDiscards(sub string, operands []string) bool {
	switch sub {
	case "reset":
		return c.has("--hard")
	case "restore":
		return !c.has("--staged", "-S") || c.has("--worktree", "-W")
	case "checkout":
		return !c.has("--ours", "--theirs") && (slices.Contains(c.args, "--") || slices.Contains(operands, ".") || c.has("-f", "--force"))
	}
	return false
}

func (c *command) gitPush() {
	verb, operands := "push", c.operands("-o")
	if c.has("-f", "--force", "--force-with-lease") {
		verb = "force-push"
	}
	switch {
	case len(operands) > 1 && c.has("-d", "--delete"):
		c.add(draft.ChangeRemote, verb, "the deletion of "+strings.Join(operands[1:], ", "))
	case len(operands) > 1:
		c.add(draft.ChangeRemote, verb, strings.Join(operands[1:], ", ")+" to "+operands[0])
	default:
		c.add(draft.ChangeRemote, verb, "the current branch")
	}
}
