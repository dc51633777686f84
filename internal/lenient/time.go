package lenient

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The ways in which [Time] fails.
var (
	ErrAmbiguousDate = errors.New("the date is ambiguous: its day, month or century could be read in two ways")
	ErrAmbiguousZone = errors.New("the time zone is unknown, or its abbreviation stands for several")
	ErrNotATime      = errors.New("this is not a date or a time that can be read")
)

// Time reads the usual spellings of a moment and returns it in UTC. No zone means
// UTC. Dates with dots are day first, as they are wherever dots are used; with
// slashes or dashes, only a date that reads one way is taken.
func Time(s string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, s)
	if err != nil {
		if t, err = spelledTime(s); err != nil {
			return time.Time{}, err
		}
	}
	t = t.UTC()
	if t.Year() < 1 || t.Year() > 9999 {
		return time.Time{}, ErrNotATime
	}
	return t, nil
}

var (
	dotNetDate = regexp.MustCompile(`^\\?/date\((\d+)(?:[+-]\d{4})?\)\\?/$`)
	epoch      = regexp.MustCompile(`^(\d{9,10}|\d{13}|\d{16}|\d{19})(?:\.(\d+))?$`)
	compact    = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)(?:[t_ -]?(\d\d)(\d\d)(\d\d)|$)`)
	// remark is what JavaScript, Java and Go print after a time.
	remark    = regexp.MustCompile(` ?(?:\([^)]*\)|\[[^\]]*\]| m=[+-][\d.]+)$`)
	clockTime = regexp.MustCompile(`(?:^|[t ,_])(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?: ?([ap])\.?m\b\.?)?` +
		` ?(?:(?:utc|gmt)? ?([+-])(\d\d?)(?::?(\d\d))?(?: [a-z]{3,5}\b| [+-]\d+)?|(\pL+))?`)
	datePart = regexp.MustCompile(`\d+|\pL+`)
)

func spelledTime(s string) (time.Time, error) {
	if len(s) > 100 {
		return time.Time{}, ErrNotATime
	}
	s = strings.ToLower(strings.Join(strings.Fields(strings.ReplaceAll(s, "−", "-")), " "))
	if m := dotNetDate.FindStringSubmatch(s); m != nil {
		return time.UnixMilli(int64(number(m[1]))), nil
	}
	if f, err := strconv.ParseFloat(s, 64); err == nil && strings.Contains(s, "e") {
		s = strconv.FormatFloat(f, 'f', -1, 64)
	}
	if m := epoch.FindStringSubmatch(s); m != nil {
		// The count of digits tells seconds from milliseconds and finer units.
		seconds := min(len(m[1]), 10)
		return time.Unix(int64(number(m[1][:seconds])), int64(nanoseconds(m[1][seconds:]+m[2]))), nil
	}
	if compact.MatchString(s) {
		s = strings.TrimSuffix(compact.ReplaceAllString(s, "$1-$2-$3 $4:$5:$6"), " ::")
	}
	bare := remark.ReplaceAllString(s, "")
	var sinceMidnight time.Duration
	if at := clockTime.FindStringIndex(bare); at != nil {
		m := clockTime.FindStringSubmatch(bare)
		if m[6] == "" && m[9] == "" && bare != s {
			// The remark is all there is to tell the zone by.
			m[9] = strings.Trim(s[len(bare):], " ()[]")
		}
		var err error
		if sinceMidnight, err = clock(m); err != nil {
			return time.Time{}, err
		}
		bare = bare[:at[0]] + " " + bare[at[1]:]
	}
	day, err := date(bare)
	return day.Add(sinceMidnight), err
}

// clock turns a match of clockTime into the time since that date's midnight in UTC.
func clock(m []string) (time.Duration, error) {
	hour, minute, second := number(m[1]), number(m[2]), number(m[3])
	offset := number(m[7])*60 + number(m[8])
	if hour > 23 || minute > 59 || second > 60 || m[5] != "" && hour > 12 || offset > 14*60 {
		return 0, ErrNotATime
	}
	switch m[5] {
	case "a":
		hour %= 12
	case "p":
		hour = hour%12 + 12
	}
	if m[6] == "-" {
		offset = -offset
	}
	if m[9] != "" {
		hours, known := zoneHours(m[9])
		if !known {
			return 0, ErrAmbiguousZone
		}
		offset = hours * 60
	}
	return time.Duration((hour*60+minute-offset)*60+second)*time.Second + time.Duration(nanoseconds(m[4])), nil
}

// zoneHours knows the abbreviations that have one meaning. CST, IST and BST have several.
func zoneHours(name string) (hours int, known bool) {
	hours, known = map[string]int{
		"z": 0, "ut": 0, "utc": 0, "gmt": 0, "wet": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "msk": 3, "мск": 3,
		"sgt": 8, "hkt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11,
		"edt": -4, "est": -5, "cdt": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8,
	}[name]
	return hours, known
}

func date(s string) (time.Time, error) {
	var numbers []string
	var year, month, day int
	for _, part := range datePart.FindAllString(s, -1) {
		switch named := monthNamed(part); {
		case part[0] <= '9':
			numbers = append(numbers, part)
		case named != 0 && month == 0:
			month = named
		case !isDateFiller(part):
			return time.Time{}, ErrNotATime
		}
	}
	yearAt := slices.IndexFunc(numbers, func(n string) bool { return len(n) == 4 })
	switch {
	case month == 0 && len(numbers) != 3, month != 0 && len(numbers) != 2:
		return time.Time{}, ErrNotATime
	case yearAt < 0:
		return time.Time{}, ErrAmbiguousDate
	case month != 0:
		year, day = number(numbers[yearAt]), number(numbers[1-yearAt])
	case yearAt == 0:
		year, month, day = number(numbers[0]), number(numbers[1]), number(numbers[2])
	default:
		day, month, year = number(numbers[0]), number(numbers[1]), number(numbers[2])
		switch {
		case strings.Contains(s, "."):
		case month > 12:
			day, month = month, day
		case day <= 12 && day != month:
			return time.Time{}, ErrAmbiguousDate
		}
	}
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if y, m, d := t.Date(); y != year || int(m) != month || d != day {
		return time.Time{}, ErrNotATime
	}
	return t, nil
}

func monthNamed(word string) int {
	russian := [...]string{"янв", "фев", "мар", "апр", "ма", "июн", "июл", "авг", "сен", "окт", "ноя", "дек"}
	for i, stem := range russian {
		english := strings.ToLower(time.Month(i + 1).String())
		if strings.HasPrefix(word, stem) || len(word) >= 3 && strings.HasPrefix(english, word) {
			return i + 1
		}
	}
	return 0
}

func isDateFiller(word string) bool {
	const weekdays = "monday tuesday wednesday thursday friday saturday sunday понедельник вторник среда четверг пятница суббота воскресенье"
	const others = "st nd rd th of at z utc г года в пн вт ср чт пт сб вс"
	return slices.Contains(strings.Fields(others), word) || len(word) >= 3 && strings.Contains(" "+weekdays, " "+word)
}

// number reads digits that a pattern has matched. None give zero.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func nanoseconds(fraction string) int { return number((fraction + "000000000")[:9]) }
