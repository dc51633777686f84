package shell_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
	"github.com/handoff-pipeline/handoff/internal/transcript/shell"
)

// describe writes each change as "kind verb object", with ? if it is not confirmed and ! if it was not applied.
func describe(work *draft.Work) string {
	kinds := map[draft.ChangeKind]string{
		draft.ChangeRemote: "remote", draft.ChangeDeletion: "deletion", draft.ChangeCommit: "commit", draft.ChangeFile: "file",
		draft.ChangeUnknown: "unknown", draft.ChangeLocal: "local", draft.ChangeMinor: "minor", draft.ChangeBuild: "build",
	}
	marks := map[draft.ChangeStatus]string{draft.MaybeApplied: "?", draft.NotApplied: "!"}
	var all []string
	for _, c := range work.Changes {
		all = append(all, fmt.Sprintf("%s%s %s %s", kinds[c.Kind], marks[c.Status], c.Verb, c.Object))
	}
	return strings.Join(all, "; ")
}

func TestReads(t *testing.T) {
	for command := range strings.Lines(`cd src && git log -3 | grep "a > b; rm" 2>&1
		sed -n '1,200p' a.go | nl -ba >/dev/null
		sed -E 's/a|b/c/g; /x/d' a
		for f in $(git ls-files); do wc -l "$f"; done
		find . -name '*.go' -exec grep -l x {} + | xargs -n 1 head
		git -C /srv branch -a --format '%(refname)' && git stash list && git config user.name && git push --dry-run
		bash -lc 'timeout 5 sudo -u app cat /etc/hosts'
		gh pr view 7 --json state; gh api repos/a/b/pulls --jq '.[] | select(.n > 1)'
		gh api graphql -f query='query { viewer { login } }'
		curl -sS https://example.com | awk '$2 > 5 {print $1}'
		kubectl -n prod get pods; aws ec2 describe-instances; gcloud compute instances list
		psql -c 'SELECT count(*) FROM orders'
		command -v go && go version && export A=$(pwd)`) {
		// The output of a read is data, whatever it looks like.
		if got := describe(shell.Analyze(command, "/app", "To host:a\n 1a2b3c4..5d6e7f8  main -> main", shell.Success)); got != "" {
			t.Errorf("%s: %s", strings.TrimSpace(command), got)
		}
	}
}

func TestWhatCouldWriteIsNeverARead(t *testing.T) {
	for command := range strings.Lines(`echo "$(rm x)"
		echo \'; rm x; echo \'
		cat <(rm x)
		A=$(touch x) ls
		[[ -n $(rm x) ]]
		ls >| x
		ls &> x
		ls >& x
		ls > $(mktemp)
		f() { rm x; }; f
		$EDITOR x
		./ls
		eval ls
		env -S 'rm x'
		sed -ni p x
		sed -n 'w copy' x
		sed 's/a/b/e' x
		sed -f script x
		awk '{print > "x"}' y
		awk 'BEGIN {system("rm x")}'
		sort -uo x x
		uniq a b
		find . -delete
		find . -execdir rm {} \;
		ls | xargs rm
		rg --pre ./x y
		yq -i . x
		gofmt -l -w .
		git branch new
		git tag v1
		git config user.name x
		git stash
		git diff --output=x
		git -c core.pager=./x log
		git reflog expire --all
		gh api -X DELETE repos/a/b
		gh api repos/a/b/issues -f title=x
		gh api graphql -f query='mutation { x }'
		gh api graphql -F query=@file
		curl -sXPOST https://example.com
		curl -sd a=1 https://example.com
		curl -sLo x https://example.com
		curl --output=x https://example.com
		psql -c 'SELECT 1' -f x.sql
		psql < x.sql
		aws lambda invoke list-orders
		ssh host ls
		python3 -c 'print(1)'
		if (`) {
		if len(shell.Analyze(command, "/app", "", shell.Success).Changes) == 0 {
			t.Errorf("%s counts as a read", strings.TrimSpace(command))
		}
	}
}

func TestChanges(t *testing.T) {
	const (
		commitAndPush = "git add -A && git commit -m \"$(cat <<'EOF'\nDon't git push yet\nEOF\n)\" && git push"
		committed     = "[main 1a2b3c4] Fix it\n 1 file changed\n"
		pushed        = "To https://me:hunter2@example.com/a/b.git\n   1a2b3c4..5d6e7f8  main -> main\n"
	)
	for _, tc := range []struct {
		command, output string
		exit            shell.Exit
		want            string
	}{
		{"sed -i '' 's/a/b/' /app/a.go", "", shell.Success, "file edit a.go"},
		{"cd pkg && sed -i.bak -e s/a/b/ a.go", "", shell.Failure, "file? edit pkg/a.go"},
		{"sed -i s/a/b/ a.go; ls", "sed: can't read a.go", shell.Success, "file? edit a.go"},
		{"cat > a.py <<EOF\nx\nEOF\npython a.py", "Traceback", shell.Failure, "file write a.py; unknown? run python a.py"},
		{"test -f a || touch a", "", shell.Success, "file? write a"},
		{"D=$(mktemp -d); cd $D && rm -rf x; rm /app/old.txt", "", shell.Success, "minor run mktemp; minor delete /tmp/$(mktemp)/x; deletion delete old.txt"},
		{"apply_patch <<'EOF'\n*** Add File: a\n*** Delete File: b\nEOF", "", shell.Success, "file create a; deletion delete b"},
		{"git reset --hard", "", shell.Success, "deletion discard uncommitted changes"},
		{commitAndPush, committed + pushed, shell.Success, "minor run git add; remote push main to example.com/a/b; commit commit 1a2b3c4 “Fix it”"},
		{commitAndPush, committed + " ! [rejected] main -> main", shell.Failure, "minor? run git add; remote! push the current branch; commit commit 1a2b3c4 “Fix it”"},
		{"git push origin main | tail -1", "", shell.Success, "remote? push main to origin"},
		{"git push -q origin main", "", shell.Success, "remote push main to origin"},
		{"git push", "Everything up-to-date", shell.Success, "remote! push the current branch"},
		{"git push", "", shell.Unfinished, "remote? push the current branch"},
		{"git push -f", "To host:a\n + 1a2b3c4...5d6e7f8 dev -> dev (forced update)", shell.Success, "remote force-push dev to host:a"},
		{"git pull && ./sync", "From host:a\n   1a2b3c4..5d6e7f8  dev -> origin/dev\n" + pushed, shell.Success, "local run git pull; unknown? run sync; remote push main to example.com/a/b"},
		{"gh pr create -t x | cat", "https://example.com/a/b/pull/7", shell.Success, "remote create pull request https://example.com/a/b/pull/7"},
		{"gh pr create -t x", "a pull request already exists:\nhttps://example.com/a/b/pull/7", shell.Failure, "remote? create pull request"},
		{"kubectl -n prod delete pod web-1", "", shell.Success, "remote run kubectl delete pod web-1"},
		{"kubectl apply --dry-run=server -f a.yaml", "", shell.Success, "unknown? run kubectl apply"},
		{"bun build scripts/release.ts", "", shell.Success, "build? run bun build"},
		{"docker exec app git push origin main", "ok", shell.Success, "unknown? run docker exec app; remote? push main to origin"},
		{"ssh ci 'rm a; kubectl delete pod web'", "", shell.Success, "unknown? run ssh ci; remote? run kubectl delete pod web"},
		{"gh pr merge 7 --auto", "", shell.Success, "remote run gh pr merge 7"},
		{"npm run deploy", "", shell.Success, "remote run npm run deploy"},
		{"curl -X POST https://example.com/hook/abc", "", shell.Success, "remote? send POST to example.com"},
		{"curl -fsS -X POST https://example.com/hook/abc", "", shell.Success, "remote send POST to example.com"},
		{"cat a(b)", "bash: -c: line 0: syntax error near unexpected token", shell.Failure, ""},
	} {
		if got := describe(shell.Analyze(tc.command, "/app", tc.output, tc.exit)); got != tc.want {
			t.Errorf("%q:\n got %s\nwant %s", tc.command, got, tc.want)
		}
	}
}

func TestTestResult(t *testing.T) {
	for _, tc := range []struct {
		command, output string
		exit            shell.Exit
		want            draft.TestResult
	}{
		{"go test ./...", "", shell.Success, draft.TestsPassed},
		{"go test ./... | tail", "--- FAIL: TestA\nok  \tb", shell.Success, draft.TestsFailed},
		{"python -m pytest | tail", "3 passed, 0 failed", shell.Success, draft.TestsLookPassed},
		{"npm test", "", shell.Failure, draft.TestsFailed},
		{"make lint && make test", "5 issues", shell.Failure, draft.TestsUnclear},
		{"cat test.log", "FAIL", shell.Success, ""},
	} {
		if got := shell.Analyze(tc.command, "", tc.output, tc.exit).Tests; got != tc.want {
			t.Errorf("%q: got %q, want %q", tc.command, got, tc.want)
		}
	}
}

func FuzzAnalyze(f *testing.F) {
	for _, command := range []string{"git -C a push -f o b", "find . -exec sed -i s/a/b/ {} +", "sudo sh -c 'curl -X'", "gh api x -X", "aws s3 list", "cd; xargs -n"} {
		f.Add(command, "To a\n * [new branch] b -> b")
	}
	f.Fuzz(func(t *testing.T, command, output string) {
		if len(shell.Analyze(command, "/app", "", shell.Success).Changes) > 0 && len(shell.Analyze(command, "/app", output, shell.Unfinished).Changes) == 0 {
			t.Errorf("the output turned %q into a read", command)
		}
	})
}
