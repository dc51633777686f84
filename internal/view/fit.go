package view

import (
	"math"
	"slices"
	"strconv"
)

// rank says how late a line gives way when room is short.
type rank int

const (
	fixed      rank = iota // our own words, short and never cut
	status                 // where the card stands, with the answer's note
	headline               // a line of the lead that names steps
	core                   // what a card makes no sense without
	ban                    // do_not_repeat
	constraint             // constraints
	risky                  // a step that changed something or may have
	useful                 // the guess, later next steps, a refusal's causes
	prose                  // assumptions, artifacts, objects, labels
	routine                // a step that changed nothing
	summarized             // a step that the state sums up, which a message only counts
	ranks
)

const (
	whole = math.MaxInt
	// stub is the length at which a text can just be recognized.
	stub = 40
	// brief is the length up to which a step goes without its error and cautions,
	// which must not take the place of another step.
	brief = 100
	// maxRoutine is how many steps that changed nothing a message lists, however
	// much room it has: more would bury the next steps. Of a longer run it
	// lists only the lastRoutine.
	maxRoutine  = 20
	lastRoutine = 5
)

// Room is how much a channel can carry, in a unit of its own choice.
type Room struct {
	Size int
	// Line is the most that a line takes, its details aside.
	Line func(Line) int
	// Section is the most that a section takes, beyond its heading and lines.
	Section int
}

func (r Room) cost(l Line) int {
	total := r.Line(l)
	for _, d := range l.Details {
		total += r.Line(d)
	}
	if l.rank == status {
		// A claim or an answer then finds its room ready, and pushes nothing out.
		return max(total, r.Size/25)
	}
	return total
}

// Fit returns the view cut down to the room, in time linear in its size.
//
// Steps that changed nothing go first, then prose. Bans, constraints and steps that
// changed something or may have are cut only when nothing else is left but the
// openings of the main fields. Each list then counts what it does not show, and the
// footer says where to read it all. Our own words are never cut, so the room must
// hold those: some 2,000 characters at worst.
func (v View) Fit(room Room) View {
	if v.fits(room) {
		return v
	}
	f := newFitter(v, room)
	f.grow(status, stub, 1)
	f.grow(headline, stub, 1)
	f.grow(core, stub, 1)
	f.grow(status, 300, 4)
	f.grow(headline, whole, 6)
	f.grow(core, 160, 3)

	// Each vital kind gets a share first, so that a flood of one cannot drown the rest.
	f.grow(ban, whole, 2)
	f.grow(constraint, whole, 2)
	f.grow(risky, brief, 2)
	f.grow(ban, whole, 1)
	f.grow(constraint, whole, 1)
	f.grow(risky, brief, 1)
	if !f.complete(ban) || !f.complete(constraint) || !f.present(risky) {
		for _, length := range []int{160, 600, 2000} {
			f.grow(ban, length, 1)
			f.grow(constraint, length, 1)
		}
		return f.result()
	}

	f.grow(risky, 300, 1)
	f.grow(core, 600, 1)
	f.grow(useful, 300, 1)
	f.grow(prose, 300, 2)
	f.grow(routine, 300, 1)
	f.grow(prose, 300, 1)
	for _, length := range []int{1500, whole} {
		for _, r := range []rank{status, headline, risky, core, useful, prose, routine} {
			f.grow(r, length, 1)
		}
	}
	return f.result()
}

func (v View) fits(room Room) bool {
	left, routines := room.Size, 0
	for _, s := range v.Sections {
		left -= room.frame(s)
		for _, l := range s.Lines {
			if l.rank == routine {
				routines++
			}
			if left -= room.cost(l); left < 0 || routines > maxRoutine || l.rank == summarized {
				return false
			}
		}
	}
	return true
}

func (r Room) frame(s Section) int {
	if s.Heading == "" {
		return r.Section
	}
	return r.Section + r.Line(Line{Spans: []Span{label(s.Heading)}})
}

// slot is a line and how much of it is shown so far.
type slot struct {
	full, shown Line
	cost        int // zero while nothing is shown
	complete    bool
}

// fitter starts from our own words alone, and lets the rest in while there is room.
type fitter struct {
	view   View
	room   Room
	left   int
	slots  [][]slot // by section
	byRank [ranks][]*slot
}

func newFitter(v View, room Room) *fitter {
	f := &fitter{view: v, room: room, left: room.Size - room.cost(v.shortened), slots: make([][]slot, len(v.Sections))}
	for i, s := range v.Sections {
		f.left -= room.frame(s)
		if s.list {
			f.left -= room.cost(v.omitted(s.Lines))
		}
		f.slots[i] = make([]slot, len(s.Lines))
		for j, l := range s.Lines {
			at := &f.slots[i][j]
			at.full = l
			f.byRank[l.rank] = append(f.byRank[l.rank], at)
			if l.rank == fixed {
				at.shown, at.cost, at.complete = l, room.cost(l), true
				f.left -= at.cost
			}
		}
	}
	// The latest reads are nearest to the failure, and a doubt matters more than a fact.
	slices.Reverse(f.byRank[routine])
	if len(f.byRank[routine]) > maxRoutine {
		f.byRank[routine] = f.byRank[routine][:lastRoutine]
	}
	var doubts, facts []*slot
	for _, s := range f.byRank[risky] {
		if s.full.Tone == Unknown {
			doubts = append(doubts, s)
		} else {
			facts = append(facts, s)
		}
	}
	f.byRank[risky] = append(doubts, facts...)
	return f
}

// grow shows the lines of a rank with their untrusted spans up to a length, as far
// as that takes no more than one part in share of the room that is left.
func (f *fitter) grow(r rank, length, share int) {
	allowed := f.left / share
	for _, s := range f.byRank[r] {
		if s.complete {
			continue
		}
		l, complete := s.full.abridged(length)
		if r == risky && length <= brief && len(l.Details) > 0 {
			l, complete = l.bare(), false
		}
		cost := f.room.cost(l)
		if more := cost - s.cost; more <= allowed && (more >= 0 || complete) {
			s.shown, s.cost, s.complete = l, cost, complete
			allowed, f.left = allowed-more, f.left-more
		}
	}
}

func (f *fitter) complete(r rank) bool {
	return !slices.ContainsFunc(f.byRank[r], func(s *slot) bool { return !s.complete })
}

func (f *fitter) present(r rank) bool {
	return !slices.ContainsFunc(f.byRank[r], func(s *slot) bool { return s.cost == 0 })
}

func (f *fitter) result() View {
	v := f.view
	v.Sections = make([]Section, 0, len(f.slots))
	for i, section := range f.view.Sections {
		var shown, left []Line
		for _, s := range f.slots[i] {
			if s.cost > 0 {
				shown = append(shown, s.shown)
			} else {
				left = append(left, s.full)
			}
		}
		switch {
		case section.list && len(left) > 0:
			shown = append(shown, v.omitted(left))
		case section.Part == Footer && len(v.shortened.Spans) > 0:
			shown = slices.Insert(shown, 0, v.shortened)
		}
		if section.Lines = shown; len(shown) > 0 {
			v.Sections = append(v.Sections, section)
		}
	}
	return v
}

// omitted counts lines that a list leaves out. It takes no less room for more lines.
func (v View) omitted(lines []Line) Line {
	var changed, unknown int
	vital := false
	for _, l := range lines {
		vital = vital || l.rank == ban || l.rank == constraint || l.rank == risky
		switch l.Tone {
		case Changed:
			changed++
		case Unknown:
			unknown++
		}
	}
	say := v.Language.Say
	text := say("Not shown: ", "Не показано: ") + strconv.Itoa(len(lines))
	if !vital {
		if slices.ContainsFunc(lines, func(l Line) bool { return l.rank == summarized }) {
			return line(Neutral, aside(say("Summed up above: ", "Учтено выше: ")+strconv.Itoa(len(lines))))
		}
		if slices.ContainsFunc(lines, func(l Line) bool { return l.rank == routine }) {
			text += say(", which changed nothing", ", все без изменений")
		}
		return line(Neutral, aside(text))
	}
	if changed > 0 {
		text += say(", changed something: ", ", с изменениями: ") + strconv.Itoa(changed)
	}
	if unknown > 0 {
		text += say(", may have changed something: ", ", с возможными изменениями: ") + strconv.Itoa(unknown)
	}
	return line(Caution, label(text+say(". Read the whole card first.", ". Сначала прочитайте всю карточку.")))
}

// abridged returns the line with no untrusted span longer than length, and whether
// it lost nothing by that.
func (l Line) abridged(length int) (short Line, complete bool) {
	short, complete = l, true
	for i, s := range l.Spans {
		if s.Kind != Quote && s.Kind != Code {
			continue
		}
		if text := abridge(s.Text, length); text != s.Text {
			if complete {
				short.Spans, complete = slices.Clone(l.Spans), false
			}
			short.Spans[i].Text = text
		}
	}
	short.Details = slices.Clone(l.Details)
	for i, d := range l.Details {
		var same bool
		short.Details[i], same = d.abridged(length)
		complete = complete && same
	}
	return short, complete
}
