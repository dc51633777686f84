package shell

import (
	"path"
	"regexp"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
)

var (
	temporary = regexp.MustCompile(`^(?:(?:/private)?(?:/tmp|/var/tmp|/var/folders)|\$TMPDIR|.*/\.claude/plans)(?:/|$)`)
	// generated matches what a build makes again, so that deleting it loses nothing.
	generated = regexp.MustCompile(`(?:^|/)(?:node_modules|__pycache__|\.pytest_cache|\.next|\.cache)(?:/|$)|\.pyc$`)
	devices   = setOf(`/dev/null /dev/stdout /dev/stderr /dev/tty /dev/fd/1 /dev/fd/2 -`)
	patchFile = regexp.MustCompile(`(?m)^\*\*\* (Add File|Update File|Delete File|Move to): (.+)$`)
)

// FileChange describes writing or deleting a file. A path under dir is given
// relative to it, and a temporary file counts as a minor change.
func FileChange(verb, name, dir string) draft.Change {
	relative, inside := strings.CutPrefix(name, strings.TrimSuffix(dir, "/")+"/")
	if dir == "" || !inside || relative == "" {
		relative, inside = name, false
	}
	switch {
	case !inside && temporary.MatchString(name), verb == "delete" && generated.MatchString(name):
		return draft.Change{Kind: draft.ChangeMinor, Verb: verb, Object: relative}
	case verb == "delete":
		return draft.Change{Kind: draft.ChangeDeletion, Verb: verb, Object: relative}
	}
	return draft.Change{Kind: draft.ChangeFile, Verb: verb, Object: relative}
}

// PatchChanges returns the files that a patch in the format of apply_patch touches.
func PatchChanges(patch, dir string) []draft.Change {
	var changes []draft.Change
	for _, match := range patchFile.FindAllStringSubmatch(patch, -1) {
		verb := "edit"
		switch match[1] {
		case "Add File":
			verb = "create"
		case "Delete File":
			verb = "delete"
		}
		changes = append(changes, FileChange(verb, strings.TrimSpace(match[2]), dir))
	}
	return changes
}

// resolve returns a path as seen from the directory that the script has moved to.
func (s *script) resolve(name string) string {
	if name == "" || strings.ContainsAny(name[:1], "/$~") {
		return name
	}
	return path.Join(s.dir, name)
}

// inTemporaryDir reports whether the script has left the project for a scratch directory.
func (s *script) inTemporaryDir() bool {
	return temporary.MatchString(s.dir) && (s.root == "" || !strings.HasPrefix(s.dir, s.root))
}

func (c *command) file(verb string, names ...string) {
	for _, name := range names {
		if !devices[name] {
			c.record(FileChange(verb, c.resolve(name), c.root))
		}
	}
}

func (c *command) write(names ...string) { c.file("write", names...) }

// files is for a program that does nothing unless it is given files. If none is
// in sight, they come from elsewhere, as from xargs.
func (c *command) files(verb string, names []string) {
	if len(names) == 0 {
		names = []string{foundFiles}
	}
	c.file(verb, names...)
}

// foundFiles stands for the files that find or xargs passes to a program.
const foundFiles = "$(matching files)"

var (
	inPlaceFlag = regexp.MustCompile(`^-[a-zA-Z]*i|^--in-place`)
	// sedPrints matches scripts made only of commands that print, delete lines or
	// substitute. The commands w and e write a file and run a program.
	sedPrints = regexp.MustCompile(`^(?:[\s;{}!,+~$0-9pdqnN=]|\$\w+|\$[({]…[)}]|/(?:[^/\\]|\\.)*/I?|` + sedSubstitutions() + `)*$`)
	awkWrites = regexp.MustCompile(`system\s*\(|\|\s*(?:getline|&)|printf?\b[^;}]*[>|]`)
)

func sedSubstitutions() string {
	var patterns []string
	for _, delimiter := range []string{`/`, `\|`, `#`, `@`, `,`, `:`} {
		part := `(?:[^` + delimiter + `\\]|\\.)*` + delimiter
		patterns = append(patterns, `s`+delimiter+part+part+`[gpiI0-9]*`)
	}
	return strings.Join(patterns, "|")
}

func (c *command) sed() {
	scripts, names := c.values("-e", "--expression"), c.operands("-e", "--expression", "-f")
	if len(scripts) == 0 && len(names) > 0 && !c.has("-f") {
		scripts, names = names[:1], names[1:]
	}
	switch {
	case c.matches(inPlaceFlag):
		c.files("edit", names)
	case c.has("-f", "--file") || !sedPrints.MatchString(strings.Join(scripts, ";")):
		c.unknown()
	}
}

func (c *command) find() {
	for i := 0; i < len(c.args); i++ {
		switch arg := c.args[i]; {
		case arg == "-delete":
			where := append(c.operands(), ".")[0]
			c.file("delete", path.Join(where, append(c.values("-name", "-iname"), "*")[0]))
		case strings.HasPrefix(arg, "-fprint"), arg == "-fls":
			c.unknown()
		case strings.HasPrefix(arg, "-exec"), strings.HasPrefix(arg, "-ok"):
			var argv []string
			for i++; i < len(c.args) && c.args[i] != ";" && c.args[i] != "+"; i++ {
				argv = append(argv, strings.ReplaceAll(c.args[i], "{}", foundFiles))
			}
			c.runInner(argv, c.at.conditionally())
		}
	}
}
