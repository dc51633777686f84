package view

import (
	"math"
	"slices"
	"strconv"
)

// priority says how long a line is kept when room is short. The first are kept longest.
type priority int

const (
	fixed      priority = iota // our own words, short and never cut
	call                       // an ask's call and its title, which are shown whole or not at all
	status                     // where the card stands, with the answer's note
	headline                   // a line of the lead that names steps
	core                       // what a card makes no sense without
	ban                        // do_not_repeat
	constraint                 // constraints
	risky                      // a step that changed something or may have
	useful                     // the guess, later next steps, a refusal's causes
	prose                      // assumptions, artifacts, objects, labels
	routine                    // a step that changed nothing
	summarized                 // a step that the current state sums up, which a message only counts
	priorities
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
	// CallLine, if not nil, stands in for Line in the [Ask] and the [Call].
	CallLine func(Line) int
	// Section is the most that a section takes, beyond its heading and lines.
	Section int
}

func (r Room) cost(l Line) int {
	if l.priority == call && r.CallLine != nil {
		return r.CallLine(l)
	}
	total := r.Line(l)
	for _, d := range l.Details {
		total += r.Line(d)
	}
	if l.priority == status {
		// Reserve room for a claim or an answer, so that it pushes nothing out later.
		return max(total, r.Size/25)
	}
	return total
}

// Fit returns the view cut down to the room, in time linear in its size.
//
// A call is shown whole or not at all, and comes before all the card's other text.
// Of that, steps that changed nothing go first, then prose. Bans, constraints and steps that
// changed something or may have are cut only when nothing else is left but the
// openings of the main fields. Each list then counts what it does not show, and the
// footer says where to read it all. Our own words are never cut, so the room must
// hold those: some 2,000 characters at worst.
func (v View) Fit(room Room) View {
	if v.fits(room) {
		return v
	}
	f := newFitter(v, room)
	f.placeCall()
	f.grow(status, stub, 1)
	f.grow(headline, stub, 1)
	f.grow(core, stub, 1)
	f.grow(status, 300, 4)
	f.grow(headline, whole, 6)
	f.grow(core, 160, 3)
	if len(f.byPriority[summarized]) > 0 { // Only the current state tells what those steps changed.
		f.grow(core, 600, 2)
		f.grow(core, 2000, 2)
	}

	// Each of these gets a share first, so that very many of one kind leave room for the others.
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
		for _, p := range []priority{status, headline, risky, core, useful, prose, routine} {
			f.grow(p, length, 1)
		}
	}
	return f.result()
}

func (v View) fits(room Room) bool {
	left, routines := room.Size, 0
	for _, s := range v.Sections {
		left -= room.frame(s)
		for _, l := range s.Lines {
			if l.priority == routine {
				routines++
			}
			left -= room.cost(l)
			if left < 0 || routines > maxRoutine || l.priority == summarized {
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
	view       View
	room       Room
	left       int
	slots      [][]slot // by section
	byPriority [priorities][]*slot
}

func newFitter(v View, room Room) *fitter {
	f := &fitter{view: v, room: room, left: room.Size - room.cost(v.shortenedNote), slots: make([][]slot, len(v.Sections))}
	for i, s := range v.Sections {
		f.left -= room.frame(s)
		if s.list {
			f.left -= room.cost(v.omitted(s.Lines))
		}
		f.slots[i] = make([]slot, len(s.Lines))
		for j, l := range s.Lines {
			at := &f.slots[i][j]
			at.full = l
			f.byPriority[l.priority] = append(f.byPriority[l.priority], at)
			if l.priority == fixed {
				at.shown, at.cost, at.complete = l, room.cost(l), true
				f.left -= at.cost
			}
		}
	}
	// The latest reads are nearest to the failure, and a step that may have changed
	// something matters more than one that is known to have.
	slices.Reverse(f.byPriority[routine])
	if len(f.byPriority[routine]) > maxRoutine {
		f.byPriority[routine] = f.byPriority[routine][:lastRoutine]
	}
	var unknown, changed []*slot
	for _, s := range f.byPriority[risky] {
		if s.full.Tone == Unknown {
			unknown = append(unknown, s)
		} else {
			changed = append(changed, s)
		}
	}
	f.byPriority[risky] = append(unknown, changed...)
	return f
}

// placeCall shows the whole call if that leaves a fifth of the free room for the bans and
// the rest of the lead. Otherwise it shows none of it.
func (f *fitter) placeCall() {
	cost := 0
	for _, s := range f.byPriority[call] {
		cost += f.room.cost(s.full)
	}
	if cost > 0 && cost > f.left-f.left/5 {
		f.view.CallOmitted = true
		f.left -= f.room.cost(f.view.callNote)
		return
	}
	for _, s := range f.byPriority[call] {
		s.shown, s.cost, s.complete = s.full, f.room.cost(s.full), true
	}
	f.left -= cost
}

// grow shows the lines of a priority with their untrusted spans up to a length, as far
// as that takes no more than one part in share of the room that is left.
func (f *fitter) grow(p priority, length, share int) {
	allowed := f.left / share
	for _, s := range f.byPriority[p] {
		if s.complete {
			continue
		}
		l, complete := s.full.abridged(length)
		if p == risky && length <= brief && len(l.Details) > 0 {
			l, complete = l.withoutDetails(), false
		}
		cost := f.room.cost(l)
		if more := cost - s.cost; more <= allowed && (more >= 0 || complete) {
			s.shown, s.cost, s.complete = l, cost, complete
			allowed, f.left = allowed-more, f.left-more
		}
	}
}

func (f *fitter) complete(p priority) bool {
	return !slices.ContainsFunc(f.byPriority[p], func(s *slot) bool { return !s.complete })
}

func (f *fitter) present(p priority) bool {
	return !slices.ContainsFunc(f.byPriority[p], func(s *slot) bool { return s.cost == 0 })
}

func (f *fitter) result() View {
	v := f.view
	v.Sections = make([]Section, 0, len(f.slots))
	for _, slots := range f.slots {
		v.Shortened = v.Shortened || slices.ContainsFunc(slots, func(s slot) bool { return !s.complete })
	}
	hasCall := slices.ContainsFunc(f.view.Sections, func(s Section) bool { return s.Part == Call })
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
		case v.CallOmitted && (section.Part == Call || section.Part == Ask && !hasCall):
			shown = []Line{v.callNote}
		case section.list && len(left) > 0:
			shown = append(shown, v.omitted(left))
		case section.Part == Footer && v.Shortened && !f.view.Shortened:
			shown = slices.Insert(shown, 0, v.shortenedNote)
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
	important := false
	for _, l := range lines {
		important = important || l.priority == ban || l.priority == constraint || l.priority == risky
		switch l.Tone {
		case Changed:
			changed++
		case Unknown:
			unknown++
		}
	}
	say := v.Language.Say
	if lines[0].Tone == Ban && lines[0].Marker == "" { // The lead has no heading to say what is missing.
		return line(Ban, label(say("Bans not shown: ", "Не показано запретов: ")+strconv.Itoa(len(lines))+say(". Read the whole card first.", ". Сначала прочитайте всю карточку.")))
	}
	text := say("Not shown: ", "Не показано: ") + strconv.Itoa(len(lines))
	if !important {
		if slices.ContainsFunc(lines, func(l Line) bool { return l.priority == summarized }) {
			return line(Neutral, aside(say("Summed up above: ", "Учтено выше: ")+strconv.Itoa(len(lines))))
		}
		if slices.ContainsFunc(lines, func(l Line) bool { return l.priority == routine }) {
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
