// Package shell works out what a shell command changed, from its syntax, its
// exit status and its output. It runs nothing.
//
// A command line counts as a read only if every program in it is known to read.
// A change counts as applied only on evidence.
package shell

import (
	"path"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
)

// Exit is how a command line ended.
type Exit int

// The ways in which a command line ends.
const (
	// Unfinished is for a command that was cut off or left running.
	Unfinished Exit = iota
	Success
	Failure
	// Returned is for a command whose harness gives no exit status. Only its output tells how it went.
	Returned
)

const (
	// maxCommand bounds the parser's recursion. A longer command has an unknown effect.
	maxCommand = 64 << 10
	// maxNesting bounds commands inside commands, as in sudo sh -c '…'.
	maxNesting = 8
)

// Analyze returns the changes that a command line made or may have made. Paths
// under dir, the agent's working directory, are given relative to it.
func Analyze(command, dir, output string, exit Exit) *draft.Work {
	s := &script{root: dir, dir: dir, variables: map[string]string{}}
	output = colour.ReplaceAllString(output, "")
	if !s.parse(command, position{decidesExit: true}) {
		// A shell runs nothing of a line that it cannot parse either.
		if exit == Failure && !strings.Contains(strings.TrimSpace(command), "\n") && syntaxError.MatchString(output) {
			s.changes = nil
		}
	}
	return &draft.Work{Command: command, Changes: s.confirm(output, exit), Tests: s.testResult(output, exit)}
}

// Join turns a list of arguments into a command line. It unwraps sh -c.
func Join(argv []string) string {
	if len(argv) == 3 && shells[path.Base(argv[0])] && commandFlag.MatchString(argv[1]) {
		return argv[2]
	}
	quoted := make([]string, len(argv))
	for i, arg := range argv {
		quoted[i] = arg
		if !plainWord.MatchString(arg) {
			quoted[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

var (
	colour      = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]|\r`)
	syntaxError = regexp.MustCompile(`sh: .*(?:syntax error|parse error|unexpected EOF)`)
	commandFlag = regexp.MustCompile(`^-[a-z]*c[a-z]*$`)
	plainWord   = regexp.MustCompile(`^[\w./:,@%+-]+$`)
	escape      = regexp.MustCompile(`(?s)\\(.)`)
)

// position is what a command's place in the script says about whether it ran.
type position struct {
	// decidesExit is set if the script can succeed only when the command does.
	decidesExit bool
	// afterAnd is set if the command runs only when an earlier one succeeds.
	afterAnd bool
	// conditional is set in a branch, a loop, a function or the background.
	conditional bool
	nesting     int
}

func (p position) ignoringExit() position {
	p.decidesExit = false
	return p
}

func (p position) conditionally() position {
	p.decidesExit, p.conditional = false, true
	return p
}

// change is a change that the script would make, before the evidence is weighed.
type change struct {
	draft.Change
	position
	// program is the name under which the command reports its errors.
	program string
	isTest  bool
}

// script collects the changes of a command line.
type script struct {
	// root is the agent's working directory, and dir follows cd.
	root, dir string
	variables map[string]string
	changes   []change
}

// parse reports whether the source is valid. If not, its effect is unknown.
func (s *script) parse(source string, at position) bool {
	at.nesting++
	if len(source) <= maxCommand && at.nesting <= maxNesting {
		file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
		if err == nil && len(file.Stmts) > 0 {
			s.statements(file.Stmts, at)
			return true
		}
	}
	(&command{script: s, at: at}).add(draft.ChangeUnknown, "run", "a command that could not be parsed")
	return false
}

func (s *script) statements(list []*syntax.Stmt, at position) {
	for i, stmt := range list {
		if i == len(list)-1 {
			s.statement(stmt, at)
		} else {
			s.statement(stmt, at.ignoringExit())
		}
	}
}

func (s *script) statement(stmt *syntax.Stmt, at position) {
	if stmt.Background || stmt.Coprocess {
		at = at.conditionally()
	}
	if stmt.Negated {
		at = at.ignoringExit()
	}
	input := s.redirects(stmt.Redirs, at)
	switch cmd := stmt.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		s.nested(cmd, at.ignoringExit())
		s.call(cmd, input, at)
	case *syntax.BinaryCmd:
		left, right := at.ignoringExit(), at
		switch cmd.Op {
		case syntax.AndStmt:
			left, right.afterAnd = at, true
		case syntax.OrStmt:
			right = at.conditionally()
		}
		s.statement(cmd.X, left)
		s.statement(cmd.Y, right)
	case *syntax.Block:
		s.statements(cmd.Stmts, at)
	case *syntax.Subshell:
		dir := s.dir
		s.statements(cmd.Stmts, at)
		s.dir = dir
	case *syntax.TimeClause:
		s.nested(cmd, at)
	case *syntax.DeclClause:
		s.nested(cmd, at.ignoringExit())
		s.assign(cmd.Args)
	default:
		s.nested(cmd, at.conditionally())
	}
}

// nested reads the statements inside a node, such as a loop's body or a $(…).
func (s *script) nested(node syntax.Node, at position) {
	syntax.Walk(node, func(n syntax.Node) bool {
		stmt, ok := n.(*syntax.Stmt)
		if ok {
			s.statement(stmt, at)
		}
		return !ok
	})
}

// redirects notes the files that a statement writes, and returns its here-document.
func (s *script) redirects(list []*syntax.Redirect, at position) (input string) {
	for _, r := range list {
		s.nested(r, at.ignoringExit())
		name := s.word(r.Word)
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			input = s.word(r.Hdoc)
		case syntax.WordHdoc:
			input = name
		case syntax.RdrIn, syntax.DplIn:
		default:
			if isDescriptor := r.Op == syntax.DplOut && strings.Trim(name, "0123456789-") == ""; !isDescriptor {
				(&command{script: s, at: at}).write(name)
			}
		}
	}
	return input
}

func (s *script) assign(list []*syntax.Assign) {
	for _, a := range list {
		if a.Name != nil && a.Value != nil {
			if value := s.word(a.Value); len(value) <= maxVariable {
				s.variables[a.Name.Value] = value
			} else {
				delete(s.variables, a.Name.Value)
			}
		}
	}
}

// maxVariable keeps a=$a$a from growing without bound.
const maxVariable = 1000

func (s *script) call(call *syntax.CallExpr, input string, at position) {
	if len(call.Args) == 0 {
		s.assign(call.Assigns)
		return
	}
	argv := make([]string, len(call.Args))
	for i, arg := range call.Args {
		argv[i] = s.word(arg)
	}
	s.run(argv, input, at)
}

// word returns a word without its quotes. What cannot be known without running
// the script keeps its dollar sign.
func (s *script) word(w *syntax.Word) string {
	if w == nil {
		return ""
	}
	return s.parts(w.Parts, false)
}

func (s *script) parts(parts []syntax.WordPart, quoted bool) string {
	var text strings.Builder
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			if quoted {
				text.WriteString(strings.NewReplacer(`\"`, `"`, `\$`, `$`, "\\`", "`", `\\`, `\`).Replace(p.Value))
			} else {
				text.WriteString(escape.ReplaceAllString(p.Value, "$1"))
			}
		case *syntax.SglQuoted:
			text.WriteString(p.Value)
		case *syntax.DblQuoted:
			text.WriteString(s.parts(p.Parts, true))
		case *syntax.ParamExp:
			text.WriteString(s.variable(p))
		case *syntax.CmdSubst:
			text.WriteString(substitution(p))
		default:
			text.WriteString("$(…)")
		}
	}
	return text.String()
}

func (s *script) variable(p *syntax.ParamExp) string {
	if p.Param == nil || p.Exp != nil || p.Repl != nil || p.Slice != nil || p.Index != nil || p.Length || p.Excl {
		return "${…}"
	}
	if value, ok := s.variables[p.Param.Value]; ok {
		return value
	}
	return "$" + p.Param.Value
}

// substitution stands in for a $(…). Only the result of mktemp is of any use.
func substitution(p *syntax.CmdSubst) string {
	if len(p.Stmts) == 1 {
		if call, ok := p.Stmts[0].Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == "mktemp" {
			return "/tmp/$(mktemp)"
		}
	}
	return "$(…)"
}
