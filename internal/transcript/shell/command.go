package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
)

// command is one program and its arguments.
type command struct {
	*script
	at      position
	program string
	args    []string
	// input is the command's here-document.
	input string
}

var systemDirs = setOf(`/bin/ /sbin/ /usr/bin/ /usr/sbin/ /usr/local/bin/ /opt/homebrew/bin/ /usr/local/go/bin/`)

// run notes the changes of one command.
func (s *script) run(argv []string, input string, at position) {
	dir, program := path.Split(argv[0])
	c := &command{script: s, at: at, program: program, args: argv[1:], input: input}
	isInstalled := dir == "" || systemDirs[dir] || strings.HasSuffix(dir, "venv/bin/") || strings.HasSuffix(dir, "node_modules/.bin/")
	switch {
	case at.nesting > maxNesting:
		c.unknown()
	case !isInstalled:
		// A project's own ./test or ./ls is not the standard program.
		c.byName()
	case len(c.args) == 1 && (c.args[0] == "--version" || c.args[0] == "--help"):
	case c.unwrap(), c.byArguments(), c.byTable():
	default:
		c.byName()
	}
}

func (c *command) runInner(argv []string, at position) {
	if len(argv) > 0 {
		at.nesting++
		c.run(argv, c.input, at)
	}
}

// wrappers run the rest of their arguments as a command. Each lists its options
// that take a value.
var wrappers = map[string]string{
	"sudo": "-u -g", "env": "-u", "time": "", "nice": "-n", "nohup": "", "exec": "", "command": "", "builtin": "", "stdbuf": "",
	"timeout": "-s -k", "gtimeout": "-s -k", "xargs": "-n -I -P -L -d -s", "watch": "-n",
	"npx": "-p", "bunx": "", "uvx": "--from", "uv run": "--with --python --extra --group", "poetry run": "", "pipenv run": "",
	"bundle exec": "", "pnpm exec": "", "mise exec": "", "mise x": "", "python -m": "", "python3 -m": "",
}

var (
	shells = setOf(`sh bash zsh dash ksh`)
	// setting matches what stands between a wrapper and its command: A=b, 30s, go@1.22.
	setting = regexp.MustCompile(`^\w+=|^[\d.]+[smh]?$|^\w+@[\d.]+$`)
)

// unwrap reads the command inside a wrapper such as sudo or sh -c.
func (c *command) unwrap() bool {
	if shells[c.program] {
		i := slices.IndexFunc(c.args, commandFlag.MatchString)
		switch {
		case i >= 0 && i+1 < len(c.args):
			c.parse(c.args[i+1], c.at)
		case len(c.operands()) == 0 && c.input != "":
			c.parse(c.input, c.at)
		default:
			return false
		}
		return true
	}
	rest := c.args
	options, ok := wrappers[c.program]
	if !ok && len(rest) > 0 {
		options, ok = wrappers[c.program+" "+rest[0]]
		rest = rest[1:]
	}
	if !ok || c.program == "env" && c.has("-S", "--split-string") {
		return false
	}
	if c.program == "command" && len(rest) > 0 && strings.EqualFold(rest[0], "-v") {
		return true
	}
	for len(rest) > 0 && (strings.HasPrefix(rest[0], "-") || setting.MatchString(rest[0])) {
		if len(rest) > 1 && slices.Contains(strings.Fields(options), rest[0]) {
			rest = rest[1:]
		}
		rest = rest[1:]
	}
	if c.program == "xargs" && len(rest) > 0 {
		c.runInner(append(slices.Clone(rest), foundFiles), c.at.conditionally())
	} else {
		c.runInner(rest, c.at)
	}
	return true
}

// byArguments reads the programs whose effect depends on their arguments.
func (c *command) byArguments() bool {
	switch operands := c.operands(); c.program {
	case "cd", "pushd":
		c.dir = c.resolve(append(operands, "~")[0])
	case "git":
		c.git()
	case "gh", "glab":
		c.forge()
	case "curl":
		c.curl()
	case "psql", "mysql", "sqlite3":
		c.database()
	case "sed", "gsed":
		c.sed()
	case "find":
		c.find()
	case "awk", "gawk":
		if c.has("-i", "-f") || c.matches(awkWrites) {
			c.unknown()
		}
	case "perl":
		if !c.has("-i", "-pi", "-pi.bak", "-i.bak", "-0pi") {
			return false
		}
		c.files("edit", c.operands("-e", "-pe", "-ne"))
	case "uniq", "xxd":
		if names := c.operands("-l", "-s", "-c", "-f"); len(names) > 1 {
			c.write(names[1])
		}
	case "tee", "touch":
		c.write(operands...)
	case "cp", "ln", "mv":
		c.files("write", operands[max(0, len(operands)-1):])
	case "rm", "unlink", "shred":
		c.files("delete", operands)
	case "apply_patch", "applypatch":
		changes := PatchChanges(c.input+"\n"+strings.Join(c.args, "\n"), c.root)
		for _, change := range changes {
			c.record(change)
		}
		return len(changes) > 0
	case "set": // The shell's own takes options. A tool such as run_command may be another program's console.
		return len(c.args) == 0 || strings.IndexAny(c.args[0], "-+") == 0
	case "source", ".":
		return len(operands) == 1 && strings.HasSuffix(operands[0], "/bin/activate")
	default:
		return false
	}
	return true
}

func (c *command) record(made draft.Change) {
	c.changes = append(c.changes, change{Change: made, position: c.at, program: c.program})
}

func (c *command) add(kind draft.ChangeKind, verb, object string) {
	c.record(draft.Change{Kind: kind, Verb: verb, Object: object})
}

// addAs notes a change that is described by the command's own name.
func (c *command) addAs(kind draft.ChangeKind) { c.add(kind, "run", c.name()) }

func (c *command) unknown() { c.addAs(draft.ChangeUnknown) }

var subcommand = regexp.MustCompile(`^[a-z][a-z:_-]{0,29}$|^[\w./-]+\.(?:py|sh|js|mjs|ts|rb)$`)

// name returns the program with its subcommands or its script, as in "npm run lint".
func (c *command) name() string {
	name := []string{c.program}
	for _, word := range c.operands(globalOptions...) {
		isInput := len(name) > 1 && name[1] != "run" && strings.Contains(word, ".") // as in bun build release.ts
		if len(name) == 3 || isInput || !subcommand.MatchString(word) {
			break
		}
		name = append(name, path.Base(word))
	}
	return strings.Join(name, " ")
}

// globalOptions take a value, and may stand before a subcommand.
var globalOptions = strings.Fields(`-C -c -n -R -f --namespace --context --kubeconfig --repo --profile --region --project --filter --prefix --cwd --dir`)

// operands returns the arguments that are neither options nor the values of the given options.
func (c *command) operands(withValue ...string) []string {
	var found []string
	for i := 0; i < len(c.args); i++ {
		switch arg := c.args[i]; {
		case arg == "--":
			return append(found, c.args[i+1:]...)
		case slices.Contains(withValue, arg):
			i++
		case arg != "" && arg[0] != '-':
			found = append(found, arg)
		}
	}
	return found
}

// values returns the values of options, written as -o x, -ox or --option=x.
func (c *command) values(options ...string) []string {
	var found []string
	for i, arg := range c.args {
		for _, option := range options {
			rest, ok := strings.CutPrefix(arg, option)
			switch {
			case ok && rest == "" && i+1 < len(c.args):
				found = append(found, c.args[i+1])
			case ok && rest != "" && (rest[0] == '=' || len(option) == 2):
				found = append(found, strings.TrimPrefix(rest, "="))
			}
		}
	}
	return found
}

// has reports whether any of the options is given. A short one may be in a cluster, as -f is in -rf.
func (c *command) has(options ...string) bool {
	return slices.ContainsFunc(c.args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		cluster := shortOptions.FindString(arg)
		return slices.ContainsFunc(options, func(option string) bool {
			return name == option || len(option) == 2 && strings.Contains(cluster, option[1:])
		})
	})
}

var shortOptions = regexp.MustCompile(`^-[a-zA-Z]+`)

func (c *command) matches(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(c.args, pattern.MatchString)
}

// setOf returns the set of the words in a list.
func setOf(list string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}
