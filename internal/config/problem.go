package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/destination"
	"github.com/handoff-pipeline/handoff/redact"
)

type problem struct {
	line       int
	path, text string
}

// report records a problem with a key. If the file lacks that key, the problem gets
// the line of its nearest parent.
func (d *decoder) report(path, format string, args ...any) {
	if d.unchecked[path] {
		return
	}
	given := path
	for d.lines[given] == 0 && given != "" {
		given = given[:max(strings.LastIndexAny(given, ".["), 0)]
	}
	d.problems = append(d.problems, problem{max(d.lines[given], 1), path, fmt.Sprintf(format, args...)})
}

// under returns a function that reports problems with the keys under a prefix.
func (d *decoder) under(prefix string) destination.Report {
	return func(key, problem string) { d.report(prefix+key, "%s", problem) }
}

func (d *decoder) err() error {
	slices.SortStableFunc(d.problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for _, p := range d.problems {
		// A missing space after a colon makes a secret part of its key.
		path := p.path
		if key, _, ok := strings.Cut(path, ":"); ok {
			path, p.text = key, "put a plain space after the colon"
		}
		path, _ = redact.Default().Text(path)
		errs = append(errs, fmt.Errorf("%s:%d: %s", d.file, p.line, strings.TrimPrefix(path+": "+p.text, ": ")))
	}
	return errors.Join(errs...)
}

// suggest names the valid spelling that is nearest to a wrong one, or else all.
func suggest(wrong string, valid []string) string {
	best, least := "", max(2, len(wrong)/3)+1
	for _, candidate := range valid {
		if n := distance(strings.ToLower(wrong), strings.ToLower(candidate)); n < least {
			best, least = candidate, n
		}
	}
	if best == "" {
		return "the choices are " + strings.Join(valid, ", ")
	}
	return fmt.Sprintf("did you mean %q?", best)
}

// distance counts the insertions, deletions and replacements between two words.
func distance(a, b string) int {
	target := []rune(b)
	row := make([]int, len(target)+1)
	for j := range row {
		row[j] = j
	}
	for _, from := range a {
		diagonal := row[0]
		row[0]++
		for j, to := range target {
			if from != to {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(target)]
}
