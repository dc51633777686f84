package shell

import (
	"regexp"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
)

// class is what a program or one of its subcommands does.
type class int

const (
	reads class = iota + 1
	tests
	builds
	changesMinor
	changesLocal
	changesRemote
)

// programs gives the class of programs and subcommands. In its lists, a|b is either word.
var programs = classify(map[class]string{
	reads: `ls, cat, head, tail, wc, grep, egrep, fgrep, rg, ag, fd, pwd, echo, printf, which, type, whereis, stat, file, du, df, diff, cmp, comm,
		cut, tr, sort, nl, tac, rev, paste, column, fold, seq, jq, yq, tree, whoami, id, uname, ps, pgrep, lsof, uptime, free, date, printenv,
		true, false, :, test, [, sleep, wait, read, exit, return, break, continue, unset, shift, popd, basename, dirname, realpath, readlink,
		od, hexdump, strings, base64, md5, md5sum, shasum, sha1sum, sha256sum, less, more, man, zcat, dig, nslookup, ping, json.tool,
		go version|env|list|doc|vet, go mod graph|why|verify, gofmt, golangci-lint run|version|linters, staticcheck, shellcheck, mypy, pyright, flake8, ruff check,
		npm ls|list|view|info|outdated|why, pnpm ls|list|view|outdated|why, pip list|show|freeze, pip3 list|show|freeze, cargo tree|metadata,
		brew list|info|search, mise ls|which|where|current,
		docker ps|images|logs|inspect|version|info, docker compose ps|logs, systemctl status|is-active|list-units,
		kubectl get|describe|logs|top|explain|version|diff, kubectl rollout status|history, kubectl config view|current-context|get-contexts,
		helm list|status|get|history, terraform show|output|validate|version, terraform state list|show, aws s3 ls`,
	tests: `go test, gotestsum, pytest, unittest, tox, jest, vitest, mocha, playwright test, cargo test|nextest, rspec, phpunit, ctest, dotnet test, deno test, swift test`,
	builds: `go build|generate|fmt, cargo build|check|clippy|fmt, tsc, eslint, prettier, biome, black, isort, ruff format, goimports, golangci-lint fmt,
		gcc, g++, clang, javac, cmake, docker build, dotnet build, swift build, terraform plan|fmt|init, py_compile`,
	changesMinor: `mkdir, rmdir, mktemp`,
	changesLocal: `chmod, chown, venv, virtualenv, go get|install|clean, go mod tidy|init|download|edit|vendor,
		npm install|i|ci|uninstall|update|init, pnpm install|i|add|remove, yarn install|add|remove, bun install|add|remove,
		pip install|uninstall, pip3 install|uninstall, uv add|remove|sync|venv, uv pip install, poetry add|install, cargo add|install,
		apt install|update, apt-get install|update, brew install|upgrade, mise install|trust|use, docker pull`,
	changesRemote: `kubectl apply|create|delete|patch|replace|scale|set|label|annotate|drain|cordon|uncordon, kubectl rollout restart|undo,
		helm install|upgrade|uninstall|rollback, terraform apply|destroy|import, tofu apply|destroy, pulumi up|destroy,
		docker push, npm publish|unpublish, pnpm publish, yarn publish, cargo publish, twine upload, gem push, aws s3 rm|rb|mb|mv`,
})

// writingOptions make a program of the class reads write a file or run another program.
var writingOptions = map[string]string{
	"sort": "-o --output --compress-program", "tree": "-o", "base64": "-o --output", "date": "-s --set", "yq": "-i --inplace",
	"rg": "--pre --hostname-bin", "fd": "-x -X --exec --exec-batch", "go": "-w -u -vettool", "gofmt": "-w",
	"golangci-lint": "--fix", "ruff": "--fix --add-noqa", "mypy": "--install-types",
}

func classify(lists map[class]string) map[string]class {
	table := map[string]class{}
	for class, list := range lists {
		for entry := range strings.SplitSeq(list, ",") {
			words := strings.Fields(entry)
			for final := range strings.SplitSeq(words[len(words)-1], "|") {
				table[strings.Join(append(slices.Clone(words[:len(words)-1]), final), " ")] = class
			}
		}
	}
	return table
}

// byTable looks the command up in [programs], by its longest known subcommand.
func (c *command) byTable() bool {
	words := append([]string{c.program}, c.operands(globalOptions...)...)
	for n := min(len(words), 3); n > 0; n-- {
		name := strings.Join(words[:n], " ")
		switch programs[name] {
		case reads:
			if c.has(strings.Fields(writingOptions[c.program])...) {
				c.add(draft.ChangeUnknown, "run", name)
			}
		case tests:
			c.test(name)
		case builds:
			c.add(draft.ChangeBuild, "run", name)
		case changesMinor:
			c.add(draft.ChangeMinor, "run", name)
		case changesLocal:
			c.add(draft.ChangeLocal, "run", name)
		case changesRemote:
			c.remote("run", strings.Join(words[:min(len(words), n+2)], " "))
		default:
			continue
		}
		return true
	}
	return false
}

func (c *command) test(name string) {
	c.add(draft.ChangeBuild, "run", name)
	c.changes[len(c.changes)-1].isTest = true
}

// remote notes a change outside the agent's machine, unless it is only rehearsed.
func (c *command) remote(verb, object string) {
	if c.has("--dry-run", "--dryrun", "--help") {
		c.unknown()
		return
	}
	c.add(draft.ChangeRemote, verb, object)
}

var (
	taskRunners = setOf(`make just task mise npm pnpm yarn bun gradle gradlew mvn mvnw rake turbo nx`)
	cloudCLIs   = setOf(`aws gcloud az`)
	awsRead     = regexp.MustCompile(`^(?:describe|list)-|^get-caller-identity$`)
	cloudWrite  = regexp.MustCompile(`^(?:create|delete|update|put|terminate|stop|start|reboot|modify|remove|attach|detach|send|deploy)(?:-|$)`)
	deployWord  = regexp.MustCompile(`(?:^|[ :_-])(?:deploy|publish|release|migrate)(?:$|[ :.]|-prod|-staging)`)
	testWord    = regexp.MustCompile(`(?:^|[ :_-])(?:run)?tests?(?:$|[ :._-])`)
	buildWord   = regexp.MustCompile(`[ :](?:build|lint|fmt|format|check|typecheck|type-check|check-types|vet)(?:$|[ :])`)
)

func isCloudRead(verb string) bool { return verb == "list" || verb == "describe" || verb == "show" }

// byName reads a command that no table knows. Its name can say what it is for,
// but never that it changed nothing, except by a cloud CLI's own convention.
func (c *command) byName() {
	name, words := c.name(), c.operands(globalOptions...)
	words = words[:min(len(words), 3)]
	switch {
	case cloudCLIs[c.program] && slices.ContainsFunc(words, cloudWrite.MatchString):
		c.remote("run", c.program+" "+strings.Join(words, " "))
	case c.program == "aws" && len(words) > 1 && awsRead.MatchString(words[1]):
	case (c.program == "gcloud" || c.program == "az") && len(words) > 1 && slices.ContainsFunc(words[1:], isCloudRead):
	case deployWord.MatchString(name):
		c.remote("run", name)
	case taskRunners[c.program] && testWord.MatchString(name):
		c.test(name)
	case taskRunners[c.program] && buildWord.MatchString(name):
		c.addAs(draft.ChangeBuild)
	default:
		c.unknown()
		c.remoteChangesInArguments()
	}
}

var (
	remotePrograms = setOf(`git gh kubectl helm terraform`)
	remoteShells   = setOf(`ssh su`)
)

// remoteChangesInArguments finds a push or a deploy that an unknown program may run,
// as in docker exec app git push. Where it runs is not known, so its other changes are left out.
func (c *command) remoteChangesInArguments() {
	inner := &script{variables: map[string]string{}}
	if i := slices.IndexFunc(c.args, func(arg string) bool { return remotePrograms[arg] }); i >= 0 {
		at := c.at.conditionally()
		at.nesting++
		inner.run(c.args[i:], "", at)
	} else if remoteShells[c.program] && len(c.args) > 0 {
		inner.parse(c.args[len(c.args)-1], c.at.conditionally())
	}
	for _, made := range inner.changes {
		if made.Kind == draft.ChangeRemote {
			c.changes = append(c.changes, made)
		}
	}
}
