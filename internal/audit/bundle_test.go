package audit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/handoff-pipeline/handoff/internal/keys"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// files is a bundle in memory.
type files map[string]string

func load(dir string) files {
	f := files{}
	for _, name := range []string{manifestFile, recordsFile, hashesFile, checkpointFile} {
		f[name] = string(must(os.ReadFile(filepath.Join(dir, name))))
	}
	return f
}

func (f files) lines() []string { return slices.Collect(strings.Lines(f[recordsFile])) }

// with writes the bundle to a folder, with other contents for one file.
func (f files) with(dir, changed, text string) Bundle {
	for name, content := range f {
		if name == changed {
			content = text
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			panic(err)
		}
	}
	return Bundle{Dir: dir}
}

func bare(line string) string {
	if head, _, ok := strings.Cut(line, `,"data":`); ok {
		return head + "}\n"
	}
	return line
}

// sample has 12 records: four cards with their receipts, a foreign message, and
// the erasure of record 3. It also returns that record's line as it once was.
func sample(t *testing.T) (_ files, erased string) {
	r := newRig(t)
	r.fill(4)
	must(r.broker.JetStream.Publish(t.Context(), r.broker.Records("card0"), []byte("not ours")))
	erased = load(r.export()).lines()[2]
	r.erase("card1")
	return load(r.export()), erased
}

func TestVerifyNamesThePlace(t *testing.T) {
	f, erased := sample(t)
	l := f.lines()
	replaced := func(i int, line string) []string { return slices.Replace(slices.Clone(l), i, i+1, line) }
	for name, c := range map[string]struct {
		lines []string
		want  []string
	}{
		"untouched":               {l, nil},
		"edited text":             {replaced(4, strings.Replace(l[4], "Goal of", "Goal at", 1)), []string{"edit 5-5"}},
		"edited attribute":        {replaced(5, strings.Replace(l[5], `"bot"`, `"cat"`, 1)), []string{"edit 6-6"}},
		"edited reason to erase":  {replaced(9, strings.Replace(l[9], "asked", "told", 1)), []string{"edit 10-10", "removal 3-3"}},
		"garbled line":            {replaced(3, "{}\n"), []string{"edit 4-4"}},
		"first record gone":       {l[1:], []string{"gap 1-1"}},
		"gap":                     {slices.Concat(l[:4], l[7:]), []string{"gap 5-7"}},
		"swap":                    {slices.Concat(l[:4], l[5:6], l[4:5], l[6:]), []string{"order 5-5"}},
		"moved forward":           {slices.Concat(l[:3], l[7:8], l[3:7], l[8:]), []string{"order 4-7"}},
		"repeat":                  {slices.Concat(l[:6], l[1:2], l[6:]), []string{"order 2-2"}},
		"cut":                     {l[:10], []string{"cut 11-12"}},
		"emptied":                 {nil, []string{"cut 1-12"}},
		"no last line end":        {replaced(11, strings.TrimSpace(l[11])), []string{"edit 12-12"}},
		"added":                   {append(slices.Clone(l), strings.Replace(l[11], `12"`, `13"`, 1)), []string{"extra 13-13"}},
		"text removed on the sly": {replaced(0, bare(l[0])), []string{"removal 1-1"}},
		"erased text put back":    {replaced(2, erased), []string{"unerased 3-3"}},
	} {
		t.Run(name, func(t *testing.T) {
			wantFaults(t, must(f.with(t.TempDir(), recordsFile, strings.Join(c.lines, "")).Verify(t.Context(), Trust{})), c.want...)
		})
	}
	report := must(f.with(t.TempDir(), "", "").Verify(t.Context(), Trust{}))
	if report.Records != 12 || report.Signed != 12 || report.Erased != 1 || report.Foreign != 1 || report.KeyGiven {
		t.Errorf("got %+v", report)
	}
}

func TestAnySingleChangeIsCaught(t *testing.T) {
	f, _ := sample(t)
	dir := t.TempDir()
	key := must(f.with(dir, "", "").Seal()).Key
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{recordsFile, recordsFile, recordsFile, hashesFile, checkpointFile, manifestFile}).Draw(t, "file")
		// A change is made to one byte, or to one line.
		parts := strings.Split(f[name], "")
		if rapid.Bool().Draw(t, "by lines") {
			parts = slices.Collect(strings.Lines(f[name]))
		}
		// Rapid favours small numbers, and multiplying spreads them over the file.
		place := func(label string) int { return int(rapid.Uint32().Draw(t, label) * 2654435761 % uint32(len(parts))) }
		i, j, b := place("i"), place("j"), string([]byte{rapid.Byte().Draw(t, "byte")})
		switch rapid.SampledFrom([]string{"replace", "insert", "delete", "swap", "repeat", "cut", "strip"}).Draw(t, "change") {
		case "replace":
			parts[i] = b
		case "insert":
			parts[i] += b
		case "delete":
			parts[i] = ""
		case "swap":
			parts[i], parts[j] = parts[j], parts[i]
		case "repeat":
			parts[i] += parts[j]
		case "cut":
			parts = parts[:i]
		case "strip":
			parts[i] = bare(parts[i])
		}
		changed := strings.Join(parts, "")
		report, err := f.with(dir, name, changed).Verify(t.Context(), Trust{Key: rapid.SampledFrom([]string{"", key}).Draw(t, "key")})
		if passed := err == nil && report.OK; passed != (changed == f[name]) {
			t.Fatalf("passed: %t, with %v, %+v", passed, err, report)
		}
	})
}

// Base64 and hex have several spellings for one value, and a random change
// seldom finds them.
func TestEveryBitOfTheProofCounts(t *testing.T) {
	f, _ := sample(t)
	seal := must(f.with(t.TempDir(), "", "").Seal())
	flips := func(text string, try func(string)) {
		for bit := range 8 * len(text) {
			flipped := []byte(text)
			flipped[bit/8] ^= 1 << (bit % 8)
			try(string(flipped))
		}
	}
	refuse := func(s Seal) {
		if s.Size() != 0 {
			t.Errorf("accepted %+v", s)
		}
	}
	flips(seal.Key, func(key string) { refuse(Seal{Key: key, Checkpoint: seal.Checkpoint}) })
	flips(seal.Checkpoint, func(signed string) { refuse(Seal{Key: seal.Key, Checkpoint: signed}) })
	const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	last := len(seal.Checkpoint) - len("x=\n")
	sameValue := string(digits[strings.IndexByte(digits, seal.Checkpoint[last])+1])
	refuse(Seal{Key: seal.Key, Checkpoint: seal.Checkpoint[:last] + sameValue + "=\n"})
}

func TestAnEditIsCaughtThoughTheHashesAreMadeToFit(t *testing.T) {
	r := newRig(t)
	r.copies = t.TempDir()
	for range 3 {
		r.fill(2)
		check(t, r.checkpointer.Sign(t.Context()))
	}
	f := load(r.export())
	lines := f.lines()
	lines[5] = strings.Replace(lines[5], `"bot"`, `"cat"`, 1)
	f[recordsFile] = strings.Join(lines, "")
	leaf := leafHash(must(state.ParseLine([]byte(strings.TrimSpace(lines[5])))))
	b := f.with(t.TempDir(), hashesFile, f[hashesFile][:5*32]+string(leaf[:])+f[hashesFile][6*32:])
	wantFaults(t, must(b.Verify(t.Context(), Trust{})), "proof", "edit 1-12")
	wantFaults(t, must(b.Verify(t.Context(), Trust{Checkpoints: []string{r.copies}})), "proof", "edit 5-8")
}

func TestWhatAKeyAndAnEarlierCheckpointAdd(t *testing.T) {
	honest, rewritten, forged := newRig(t), newRig(t), newRig(t)
	forged.secret = must(keys.Parse(keys.Generate()))
	forged.checkpointer, honest.copies = forged.replica(), t.TempDir()
	honest.fill(2)
	march := honest.export()
	honest.fill(2)
	check(t, honest.checkpointer.Sign(t.Context()))
	rewritten.fill(4)
	forged.fill(4)
	key, june := honest.seal().Key, honest.export()
	for name, c := range map[string]struct {
		dir   string
		trust Trust
		want  []string
	}{
		"an honest sequel":             {june, Trust{key, []string{march, honest.copies}}, nil},
		"a folder that has gone on":    {march, Trust{key, []string{honest.copies}}, nil},
		"an old bundle passed for new": {march, Trust{key, []string{filepath.Join(june, checkpointFile)}}, []string{"cut 5-8"}},
		"another key, unasked":         {forged.export(), Trust{}, nil},
		"another key":                  {forged.export(), Trust{Key: key}, []string{"proof", "proof"}},
		"the key's holder, unasked":    {rewritten.export(), Trust{Key: key}, nil},
		"the key's holder":             {rewritten.export(), Trust{key, []string{march}}, []string{"edit 1-4"}},
	} {
		t.Run(name, func(t *testing.T) { wantFaults(t, must(Bundle{Dir: c.dir}.Verify(t.Context(), c.trust)), c.want...) })
	}
	for _, trust := range []Trust{{Key: "nonsense"}, {Checkpoints: []string{t.TempDir()}}, {Checkpoints: []string{forged.export()}}} {
		if report, err := (Bundle{Dir: june}).Verify(t.Context(), trust); err == nil {
			t.Errorf("%+v cannot be used, but gave %+v", trust, report)
		}
	}
}

func TestANewerBundleIsRefused(t *testing.T) {
	f, _ := sample(t)
	for name, want := range map[string]error{manifestFile: ErrNewerFormat, recordsFile: state.ErrNewerFormat} {
		b := f.with(t.TempDir(), name, strings.Replace(f[name], `"format":1`, `"format":2`, 1))
		_, err := b.Verify(t.Context(), Trust{})
		if replayed := b.Records(t.Context(), Query{}, func(*state.Record) error { return nil }); !errors.Is(err, want) || !errors.Is(replayed, want) {
			t.Errorf("%s: got %v and %v", name, err, replayed)
		}
	}
}

// during returns a log on which something happens just before it is first read.
func during(log Live, happen func()) Live {
	first := true
	return Live{Seal: log.Seal, Records: func(ctx context.Context, q Query, visit Visit) error {
		if first {
			first = false
			happen()
		}
		return log.Records(ctx, q, visit)
	}}
}

func TestAnExportReachesAnErasureMadeWhileItRan(t *testing.T) {
	r := newRig(t)
	r.fill(3)
	dir := t.TempDir()
	wantFaults(t, must(Export(t.Context(), during(r.live(), func() { r.erase("card1") }), dir)))
	report := must(Bundle{Dir: dir}.Verify(t.Context(), Trust{}))
	if wantFaults(t, report); report.Signed != 9 || report.Erased != 1 {
		t.Errorf("got %+v", report)
	}
}

func TestAnExportWaitsOutAnErasureThatWasCutShort(t *testing.T) {
	r := newRig(t)
	r.fill(2)
	r.beginErasure("card1")
	if report := must(VerifyLive(t.Context(), r.live(), Trust{})); !report.OK || !strings.Contains(fmt.Sprint(report.Notes), "under way") {
		t.Errorf("got %+v", report)
	}
	log, dir, tries := r.live(), t.TempDir(), 0
	log.Seal = func(ctx context.Context) (Seal, error) {
		if tries++; tries == 2 {
			r.scrub("card1")
		}
		return r.checkpointer.Seal(ctx)
	}
	wantFaults(t, must(Export(t.Context(), log, dir)))
	if strings.Contains(load(dir)[recordsFile], "Goal of card1") {
		t.Error("the bundle holds erased text")
	}
}

func TestAnExportLeavesNothingHalfDoneAndOverwritesNothing(t *testing.T) {
	r := newRig(t)
	r.fill(2)
	log, dir := r.live(), t.TempDir()
	log.Records = func(ctx context.Context, _ Query, visit Visit) error {
		return errors.Join(FromLog(r.log)(ctx, Query{To: 2}, visit), ErrTruncated)
	}
	if _, err := Export(t.Context(), log, dir); !errors.Is(err, ErrTruncated) || len(must(os.ReadDir(dir))) > 0 {
		t.Errorf("got %v, and the files %v", err, must(os.ReadDir(dir)))
	}
	earlier := r.export()
	if _, err := Export(t.Context(), r.live(), earlier); err == nil {
		t.Error("a bundle was overwritten")
	}
	wantFaults(t, must(Bundle{Dir: earlier}.Verify(t.Context(), Trust{})))
}

func TestADamagedLogIsExportedAsEvidence(t *testing.T) {
	r := newRig(t)
	r.fill(3)
	r.remove(3)
	dir := t.TempDir()
	wantFaults(t, must(Export(t.Context(), r.live(), dir)), "gap 3-3")
	wantFaults(t, must(Bundle{Dir: dir}.Verify(t.Context(), Trust{})), "gap 3-3")
}
