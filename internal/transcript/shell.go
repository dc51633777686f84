package transcript

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

var (
	shells = setOf(`bash sh shell shell_command local_shell exec_command execute_bash execute_command run_command run_shell_command run_terminal_cmd`)
	// readers are programs that no argument can make write.
	readers    = setOf(`ls cat head tail wc grep egrep pwd echo which stat du df diff cut tr jq whoami uname ps cd true basename dirname`)
	gitReaders = setOf(`status log diff show blame ls-files rev-parse`)

	singleQuoted = regexp.MustCompile(`^'[^']*'`)
	doubleQuoted = regexp.MustCompile("^\"[^\"$`\\\\]*\"")
	discarded    = regexp.MustCompile(`\d?>\s*/dev/null(?:\s|$)|2>&1`)
	writingFlag  = regexp.MustCompile(`-(?:exec|ok|delete|fprint|fls|-output|-pre|-ext-diff|-hostname-bin)`)
)

func isShell(name []string) bool { return shells[strings.Join(name, "_")] }

// command returns a shell tool's command, which may be given as a list of words.
func command(args map[string]text) string {
	line := string(cmp.Or(args["command"], args["cmd"]))
	var argv []string
	if json.Unmarshal([]byte(line), &argv) != nil {
		return line
	}
	if len(argv) == 3 && shells[argv[0]] && (argv[1] == "-c" || argv[1] == "-lc") {
		return argv[2]
	}
	return strings.Join(argv, " ")
}

// onlyReads reports whether a command line is plainly made of programs that only
// read. It is no shell parser: whatever it does not know counts against the line.
func onlyReads(line string) bool {
	bare, ok := withoutQuotes(line)
	bare = discarded.ReplaceAllString(bare, " ")
	if !ok || strings.ContainsAny(bare, "<>`$(){}\\#") || writingFlag.MatchString(line) {
		return false
	}
	commands := strings.FieldsFunc(bare, func(r rune) bool { return strings.ContainsRune("|;&\n", r) })
	return strings.TrimSpace(bare) != "" && !slices.ContainsFunc(commands, func(command string) bool {
		argv := strings.Fields(command)
		return len(argv) > 0 && !readers[argv[0]] && argv[0] != "find" && argv[0] != "rg" &&
			(argv[0] != "git" || len(argv) < 2 || !gitReaders[argv[1]])
	})
}

// withoutQuotes blanks out quoted text, and fails on quotes that could run something.
func withoutQuotes(line string) (string, bool) {
	var bare strings.Builder
	for {
		i := strings.IndexAny(line, `'"`)
		if i < 0 {
			return bare.String() + line, true
		}
		quoted := cmp.Or(singleQuoted.FindString(line[i:]), doubleQuoted.FindString(line[i:]))
		if quoted == "" {
			return "", false
		}
		bare.WriteString(line[:i] + "_")
		line = line[i+len(quoted):]
	}
}
