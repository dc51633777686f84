package redact

import (
	"regexp"
	"strings"
)

// digitGroups holds the digits of a number written in groups.
type digitGroups struct {
	digits [20]byte
	n      int
	groups [10]struct{ size, end int }
	count  int
}

// read takes the groups of digits from i on, for as long as they fit.
func (f *digitGroups) read(text string, i int) {
	for f.count < len(f.groups) {
		end := skip(text, i, digits)
		if end == i || f.n+end-i > len(f.digits) || letters[byteAt(text, end)] && text[end] != 'x' {
			return
		}
		f.n += copy(f.digits[f.n:], text[i:end])
		f.groups[f.count].size, f.groups[f.count].end = end-i, end
		f.count++
		i = skip(text, end, groupSeparators)
		if i == end || i > end+2 || i == end+2 && !strings.ContainsAny(text[end:i], "()") {
			return
		}
	}
}

var groupSeparators = setOf(" -.()")

// number finds the personal numbers that need no label, at a word that starts with a digit.
func (s *scanner) number(start, end int) {
	text := s.text
	before := byteAt(text, start-1)
	if before == ':' && end-start == 4 && inList(text[start:end], "5432 5433 6432") {
		s.passwordFile(start)
	}
	short := end-start < 8
	fraction := digits[byteAt(text, start-2)] && (before == '.' || before == ',' && short)
	oneGroup := !groupSeparators[byteAt(text, end)] || !digits[byteAt(text, end+1)] && !digits[byteAt(text, end+2)]
	if short && oneGroup || fraction || s.inLastSpan(start) && s.inLastSpan(end) {
		return
	}
	var f digitGroups
	f.read(text, start)
	if f.n < 7 {
		return
	}
	if before == '+' && !alnum[byteAt(text, start-2)] {
		s.international(&f, start)
		return
	}
	if s.labelledAsID(start) || s.card(&f, start) {
		return
	}
	ipAddress := f.count == 4 && text[f.groups[0].end] == '.' && f.groups[2].size < 4
	if f.count > 1 && f.n >= 9 && f.groups[0].size != 4 && !ipAddress {
		for _, layout := range numberLayouts {
			stop := start + len(layout.pattern.FindString(ahead(text, start)))
			if standsAlone(text, stop) && s.add(start, stop, layout.kind) {
				return
			}
		}
	}
	s.nationalPhone(&f, start)
}

// nationalPhone masks a phone number without a country code. Its layout must be one that
// only phone numbers have, or else a word nearby must suggest one.
func (s *scanner) nationalPhone(f *digitGroups, start int) {
	text := s.text
	first, end := f.groups[0], f.groups[f.count-1].end
	// Russian numbers start with 8 or 7, then a code, and are grouped in many ways.
	russian := first.size == 1 && f.groups[1].size == 3 && oneOf(f.digits[1], "3489") || first.size == 11 && f.digits[1] == '9'
	if stop, ok := f.endAfter(11); ok && russian && oneOf(text[start], "78") && standsAlone(text, stop) {
		s.add(start, stop, kindPhone)
		return
	}
	before := byteAt(text, start-1)
	partOfWord := before > ' ' && !oneOf(before, "(\"'") || !standsAlone(text, end)
	if partOfWord || f.n > 13 || f.count == 1 && !s.cued(kindPhone, start, 8) {
		return
	}
	areaCode := before == '(' && byteAt(text, first.end) == ')'
	trunkPrefix := text[start] == '0' && f.digits[1] != '0' && first.size >= 3 && f.n >= 9 && f.n <= 11 && f.groups[f.count-1].size <= 3
	distinct := f.count >= 3 && first.size <= 5 && (trunkPrefix || areaCode && f.n >= 8 && f.groups[1].size >= 3)
	kindFollows := f.count > 1 && inList(s.nextWord(end), "office mobile fax cell home")
	if !distinct && !kindFollows && !s.cued(kindPhone, start, 40) || notPhone.MatchString(text[start:min(len(text), end+8)]) {
		return
	}
	if areaCode {
		start--
	}
	s.add(start, end, kindPhone)
}

// notPhone matches the start of a date, a decimal, an IP address, a Unix time, a short count or a quantity.
var notPhone = regexp.MustCompile(`^(?:(?:19|20)\d\d[-. ]\d\d?[-. ]|\d\d?[-.]\d\d?[-.](?:19|20)\d\d|(?:\d+\.|(?:\d+\.){3})\d+(?:[^.\d]|$)|` +
	`1\d{9}|\d{1,9}(?:[^-. ()\d]|$| \D)|[-\d ]+(?:[:,]\d|[%₽$€]|руб|(?:[mn]?s|bytes|rows|times|[kKMG]i?B)\b))`)

// cued reports whether a word that suggests a number of the kind ends at most reach bytes
// before i, in the same clause, with at most a preposition or a colon right before i.
func (s *scanner) cued(kind string, i, reach int) bool {
	if s.cue.kind != kind || s.cue.end > i || i-s.cue.end > reach {
		return false
	}
	gap := strings.TrimRight(s.text[s.cue.end:i], " :#№(\"'=")
	return gap == "" || allIn(gap, settingBytes) && inList(gap[strings.LastIndexByte(gap, ' ')+1:], "at on to me us her him is back number") ||
		hasAnySuffix(gap, " на", " по", " клиента")
}

// numberLayouts are the ways of writing a number that identify its kind without a label.
var numberLayouts = [...]struct {
	kind    string
	pattern *regexp.Regexp
}{
	{kindSSN, regexp.MustCompile(`^(?:[1-9]\d\d|0[1-9]\d|00[1-9])-(?:[1-9]\d|0[1-9])-\d{4}`)},
	{kindSNILS, regexp.MustCompile(`^\d{3}-\d{3}-\d{3}[ -]\d\d`)},
	{kindPhone, regexp.MustCompile(`^(?:(?:(?:00)?1-\d|[2-9])\d\d-\d{3}-\d{4}|[2-9]\d\d\.\d{3}\.\d{4}|0\d\d \d{4} \d{4}|07\d{3} \d{6}|0\d(?:\.\d\d){4})`)},
}

// standsAlone reports whether a number that ends at i is not the head of something longer.
func standsAlone(text string, i int) bool {
	c, next := byteAt(text, i), byteAt(text, i+1)
	extension := c == 'x' && digits[next]
	continues := alnum[c] && !extension || c == '_' || c == '.' && digits[next] || c == '-' && alnum[next]
	return !continues
}

// endAfter returns the end of the group that completes n digits.
func (f *digitGroups) endAfter(n int) (int, bool) {
	for _, g := range f.groups[:f.count] {
		if n -= g.size; n == 0 {
			return g.end, true
		}
	}
	return 0, false
}

// international masks a phone number that starts with a plus sign.
func (s *scanner) international(f *digitGroups, start int) {
	least, most := 9, 13
	if oneOf(f.digits[0], "17") {
		least, most = 11, 11
	}
	if f.groups[0].size > most {
		most = 15
	}
	for n := most; n >= least && f.digits[0] != '0'; n-- {
		if end, ok := f.endAfter(n); ok && (f.count > 1 || n >= 10) && (f.count != 2 || s.text[f.groups[0].end] != '.' || f.groups[1].size >= 9) {
			s.add(start-1, end, kindPhone)
			return
		}
	}
}

// card masks a payment card. Without a word such as "card" before it, the number needs an
// issuer's prefix, a length that the issuer uses, and a Luhn check digit.
func (s *scanner) card(f *digitGroups, start int) bool {
	first := f.groups[0].size
	cued := s.cued(kindCard, start, 16)
	if first != 4 && first < 12 || byteAt(s.text, f.groups[0].end) == '.' && first == 4 && f.count < 4 {
		return false
	}
	for n := 19; n >= 12 && (first > 4 || f.groups[1].size >= 4); n-- {
		end, ok := f.endAfter(n)
		unixMillis := n == 13 && f.digits[0] == '1'
		if ok && standsAlone(s.text, end) && (cued && !unixMillis || prefixLen(s.text[start:], issuerPrefixes[n]...) > 0 && luhn(f.digits[:n])) {
			return s.add(start, end, kindCard)
		}
	}
	return false
}

// issuerPrefixes lists how the numbers of payment cards start, by their length.
var issuerPrefixes = [20][]string{
	13: {"4"}, 14: {"30", "36", "38"}, 15: {"34", "37"}, 19: {"4", "22", "62", "67"},
	16: {"4", "5", "6", "35", "22", "23", "24", "25", "26", "27"},
}

func luhn(d []byte) bool {
	sum := 0
	for i := range d {
		n := int(d[len(d)-1-i] - '0')
		if i%2 == 1 {
			n = n*2%10 + n/5
		}
		sum += n
	}
	return sum%10 == 0
}

// iban masks an account number that passes the check of ISO 13616, in groups of four or not.
func (s *scanner) iban(start int) {
	text := s.text
	if !uppers[text[start+1]] || !digits[text[start+3]] || s.labelledAsID(start) {
		return
	}
	mod := func(sum int, c byte) int {
		if digits[c] {
			return (sum*10 + int(c-'0')) % 97
		}
		return (sum*100 + int(c-'A') + 10) % 97
	}
	sum, end := 0, 0
	for i, n := start+4, 4; n < 34; n++ {
		if n%4 == 0 && oneOf(byteAt(text, i), " -") {
			i++
		}
		if !upperDigit[byteAt(text, i)] {
			break
		}
		sum = mod(sum, text[i])
		i++
		if n >= 14 && !alnum[byteAt(text, i)] && mod(mod(mod(mod(sum, text[start]), text[start+1]), text[start+2]), text[start+3]) == 1 {
			end = i
		}
	}
	s.add(start, end, kindIBAN)
}

// labelledNumberEnd returns the end of the number at i, or i if there is none. A label
// identifies the number, so its check digit is not verified.
func (s *scanner) labelledNumberEnd(l label, start int, b binding) int {
	text := s.text[:min(len(s.text), start+64)]
	least, most := digitCounts[l.kind][0], digitCounts[l.kind][1]
	if l.rule == ruleCode && b == bySpace && !hasPrefixFold(s.text[l.start:], "cv") {
		least = 4
	}
	i, end, n := start+prefixLen(text[start:], "+(", "(+", "+", "("), start, 0
	for i < len(text) {
		stop := skip(text, i, upperDigit)
		if l.rule == ruleCode || l.kind == kindIBAN {
			stop = skip(text, i, alnum)
		}
		found := count(text[i:stop], digits)
		lettered := found < stop-i
		word := found == 0 && !allIn(text[i:stop], uppers) || lowers[byteAt(text, stop)]
		clock := byteAt(text, stop) == ':' && digits[byteAt(text, stop+1)]
		otherValue := lettered && (l.kind == kindPhone || n > 0 && text[i-1] == ' ' && l.kind != kindIBAN)
		if stop == i || word || clock || otherValue || n > 0 && n+found > most {
			break
		}
		n += found
		if found > 0 {
			end = stop
		}
		i = stop + prefixLen(text[stop:], ", № ", " № ", " №", ", номер ", " номер ", " no. ", ") ", " (", ")-", " ", "-", ".", "(", ")")
		if i == stop || n >= least && l.rule == ruleCode && text[stop] == ' ' && n != 3 {
			break
		}
	}
	v := text[start:end]
	version := strings.Contains(v, ".") && l.rule == ruleCode
	if n < least || version || numericDate.MatchString(v) || l.ambiguous && n < 10 {
		return start
	}
	return end
}

var numericDate = anyOf(`\d{4}-\d\d-\d\d`, `\d\d\.\d\d\.\d{4}.*`)

// digitCounts gives the least and the most digits that a number of each kind has.
var digitCounts = map[string][2]int{
	kindPassword: {3, 16}, kindPhone: {7, 13}, kindCard: {12, 19}, kindIBAN: {6, 32}, kindAccount: {8, 20},
	kindSSN: {9, 9}, kindSNILS: {11, 11}, kindINN: {10, 12}, kindPassport: {5, 10}, kindNational: {6, 16},
}
