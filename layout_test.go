// Package handoff holds the tests that look at the project as a whole.
package handoff

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/handoff-pipeline/handoff/"

// layers lists the packages from the top. Each may import its own layer and
// those below. A folder stands for all that is in it.
var layers = [][]string{
	{"cmd", "bench", "examples", "deploy"},
	{"internal/demo", "internal/doctor", "internal/testing"},
	{"internal/app"},
	{"internal/web", "internal/inbox", "internal/answers", "internal/mcp", "internal/claudehook", "internal/backup"},
	{"internal/config"},
	{"internal/destination"},
	{"client"},
	{"internal/dispatch", "internal/timers"},
	{"internal/service", "internal/audit", "internal/intake", "internal/access"},
	{"notify/slack", "notify/email", "notify/console", "internal/view"},
	{"stages", "internal/approval"},
	{"pipeline", "internal/keyring"},
	{"internal/index", "internal/journal", "internal/broker", "internal/datadir", "internal/keys"},
	{"internal/state", "internal/match", "internal/outbound"},
	{"notify"},
	{"internal/transcript"},
	{"internal/form", "internal/problem", "internal/natsclient"},
	{"card"},
	{"internal/askmask"},
	{"internal/lenient", "internal/prose", "internal/charset"},
	{"redact"},
	{"internal/hours", "internal/i18n", "internal/retry", "internal/pull", "internal/secret", "internal/truncate"},
}

func within(pkg string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return pkg == folder || strings.HasPrefix(pkg, folder+"/") })
}

// ours maps each package of the module to those of the module in a field of `go list`.
func ours(t *testing.T, field string) map[string][]string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(string(output)) {
		paths := strings.Fields(line)
		for _, path := range paths[1:] {
			if name, ok := strings.CutPrefix(path, module); ok {
				pkg := strings.TrimPrefix(paths[0], module)
				packages[pkg] = append(packages[pkg], name)
			}
		}
	}
	if len(packages["client"]) == 0 {
		t.Fatal("go list shows no imports")
	}
	return packages
}

func TestImportsPointDown(t *testing.T) {
	layer := func(pkg string) int {
		i := slices.IndexFunc(layers, func(folders []string) bool { return within(pkg, folders...) })
		if i < 0 {
			t.Fatalf("%s is in no layer", pkg)
		}
		return i
	}
	for pkg, imports := range ours(t, "Imports") {
		for _, imported := range imports {
			if layer(imported) < layer(pkg) || pkg == "client" && !within(imported, "card", "redact", "internal/form", "internal/problem", "internal/natsclient", "internal/retry", "internal/transcript/draft", "internal/truncate") {
				t.Errorf("%s imports %s", pkg, imported)
			}
		}
	}
}

func TestReplayCannotNotify(t *testing.T) {
	for _, dependency := range ours(t, "Deps")["internal/audit"] {
		if strings.HasPrefix(dependency, "notify/") || within(dependency, "internal/dispatch", "internal/destination") {
			t.Errorf("internal/audit depends on %s", dependency)
		}
	}
}

func TestTransportsReachCardsOnlyThroughTheService(t *testing.T) {
	imports := ours(t, "Imports")
	for _, transport := range []string{"internal/web", "internal/inbox", "internal/answers"} {
		if !slices.Contains(imports[transport], "internal/service") {
			t.Errorf("%s does not import the service", transport)
		}
		for _, imported := range imports[transport] {
			if within(imported, "internal/index", "internal/journal") {
				t.Errorf("%s imports %s", transport, imported)
			}
		}
	}
}
