package redact

import "strings"

// figures holds the digits of a number written in groups.
type figures struct {
	digits [20]byte
	n      int
	groups [10]struct{ size, end int }
	count  int
}

// read takes the groups of digits from i on, for as long as they fit.
func (f *figures) read(text string, i int) {
	for f.count < len(f.groups) {
		end := skip(text, i, digits)
		if end == i || f.n+end-i > len(f.digits) || letters[byteAt(text, end)] && text[end] != 'x' {
			return
		}
		f.n += copy(f.digits[f.n:], text[i:end])
		f.groups[f.count].size, f.groups[f.count].end = end-i, end
		f.count++
		if i = skip(text, end, figureGap); i == end || i > end+2 || i == end+2 && !strings.ContainsAny(text[end:i], "()") {
			return
		}
	}
}

var figureGap = setOf(" -.()")

// number finds the personal numbers that need no label, at a word that starts with a digit.
func (s *scanner) number(start, end int) {
	text := s.text
	before := byteAt(text, start-1)
	if before == ':' && listed(text[start:end], "5432 5433 6432") {
		s.passwordFile(start)
	}
	short := end-start < 9
	fraction := digits[byteAt(text, start-2)] && (before == '.' || before == ',' && short)
	if short && !figureGap[byteAt(text, end)] || fraction || s.taken(start) && s.taken(end) {
		return
	}
	var f figures
	if f.read(text, start); f.n < 8 {
		return
	}
	if before == '+' && !alnum[byteAt(text, start-2)] {
		s.international(&f, start)
		return
	}
	if s.evidence(start) || s.card(&f, start) {
		return
	}
	for _, form := range numberForms {
		from := start
		if form.picture[0] == '(' {
			from--
		}
		if stop := from + len(form.picture); from >= 0 && fits(text[from:], form.picture) && standsAlone(text, stop) && form.valid(text[from:stop]) {
			s.add(from, stop, form.kind)
			return
		}
	}
	// Russian numbers start with 8 or 7, then a code, and are grouped in many ways.
	if stop, ok := f.endAfter(11); ok && oneOf(text[start], "78") && standsAlone(text, stop) &&
		(f.groups[0].size == 1 && f.groups[1].size == 3 && oneOf(f.digits[1], "3489") || f.groups[0].size == 11 && f.digits[1] == '9') {
		s.add(start, stop, kindPhone)
	}
}

// A numberForm is a picture of a number, in which # is any digit.
type numberForm struct {
	picture, kind string
}

var numberForms = [...]numberForm{
	{"###-##-####", kindSSN},
	{"###-###-### ##", kindSNILS},
	{"###-###-###-##", kindSNILS},
	{"### ### ### ##", kindSNILS},
	{"(###) ###-####", kindPhone},
	{"(###)###-####", kindPhone},
	{"(###) ### ####", kindPhone},
	{"(###) ###-##-##", kindPhone},
	{"1-###-###-####", kindPhone},
	{"###-###-####", kindPhone},
	{"###.###.####", kindPhone},
	{"0## #### ####", kindPhone},
	{"07### ######", kindPhone},
}

func (form numberForm) valid(v string) bool {
	switch form.kind {
	case kindSSN:
		return v[:3] != "000" && v[4:6] != "00" && v[7:] != "0000"
	case kindSNILS:
		return v[3] == '-' || snils(v)
	}
	return form.picture[0] != '#' || v[0] >= '2'
}

func fits(text, picture string) bool {
	if len(text) < len(picture) {
		return false
	}
	for i := range len(picture) {
		if text[i] != picture[i] && (picture[i] != '#' || !digits[text[i]]) || text[i] == '#' {
			return false
		}
	}
	return true
}

// standsAlone reports whether a number that ends at i is not the head of something longer.
func standsAlone(text string, i int) bool {
	c, next := byteAt(text, i), byteAt(text, i+1)
	goesOn := alnum[c] || c == '_' || c == '.' && digits[next] || c == '-' && alnum[next]
	return !goesOn
}

// endAfter returns the end of the group that completes n digits.
func (f *figures) endAfter(n int) (int, bool) {
	for _, g := range f.groups[:f.count] {
		if n -= g.size; n == 0 {
			return g.end, true
		}
	}
	return 0, false
}

// international masks a phone number that starts with a plus sign.
func (s *scanner) international(f *figures, start int) {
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

// card masks a payment card: an issuer's prefix, a length that it uses, and a Luhn check digit.
func (s *scanner) card(f *figures, start int) bool {
	first := f.groups[0].size
	if first != 4 && first < 13 || byteAt(s.text, f.groups[0].end) == '.' && first == 4 && f.count < 4 {
		return false
	}
	for _, n := range [...]int{19, 16, 15, 14, 13} {
		if end, ok := f.endAfter(n); ok && (first > 4 || f.groups[1].size >= 4) && standsAlone(s.text, end) && issued(f.digits[:n]) && luhn(f.digits[:n]) {
			return s.add(start, end, kindCard)
		}
	}
	return false
}

func issued(d []byte) bool {
	two := int(d[0]-'0')*10 + int(d[1]-'0')
	switch len(d) {
	case 13:
		return d[0] == '4'
	case 14:
		return two == 30 || two == 36 || two == 38
	case 15:
		return two == 34 || two == 37
	case 16:
		return d[0] == '4' || d[0] == '5' || d[0] == '6' || two == 35 || two >= 22 && two <= 27
	}
	return d[0] == '4' || two == 22 || two == 62 || two == 67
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

// snils checks the last two digits of a Russian insurance number.
func snils(v string) bool {
	sum, weight := 0, 9
	for i := 0; weight > 0; i++ {
		if digits[v[i]] {
			sum, weight = sum+int(v[i]-'0')*weight, weight-1
		}
	}
	return sum%101%100 == int(v[len(v)-2]-'0')*10+int(v[len(v)-1]-'0')
}

// iban masks an account number that passes the check of ISO 13616, in groups of four or not.
func (s *scanner) iban(start int) {
	text := s.text
	if !uppers[text[start+1]] || !digits[text[start+3]] || s.evidence(start) {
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
		if i++; n >= 14 && !alnum[byteAt(text, i)] && mod(mod(mod(mod(sum, text[start]), text[start+1]), text[start+2]), text[start+3]) == 1 {
			end = i
		}
	}
	s.add(start, end, kindIBAN)
}

// labelledNumberEnd returns the end of the number at i, or i if there is none. A label
// vouches for the number, so no check digit is asked for.
func (s *scanner) labelledNumberEnd(l label, start int, b binding) int {
	text := s.text[:min(len(s.text), start+64)]
	least, most := digitRange(l.kind)
	if l.terse {
		least = 10
	}
	if l.rule == ruleCode && b == adjacent && !hasPrefixFold(s.text[l.start:], "cv") {
		least = 4
	}
	i, end, n := start+prefixIn(text[start:], "+(", "(+", "+", "("), start, 0
	for i < len(text) {
		stop := skip(text, i, upperDigit)
		if l.rule == ruleCode || l.kind == kindIBAN {
			stop = skip(text, i, alnum)
		}
		found := count(text[i:stop], digits)
		lettered := found < stop-i
		word := found == 0 && !only(text[i:stop], uppers) || lowers[byteAt(text, stop)]
		clock := byteAt(text, stop) == ':' && digits[byteAt(text, stop+1)]
		foreign := lettered && (l.kind == kindPhone || n > 0 && text[i-1] == ' ' && l.kind != kindIBAN)
		if stop == i || word || clock || foreign || n > 0 && n+found > most {
			break
		}
		if n += found; found > 0 {
			end = stop
		}
		i = stop + prefixIn(text[stop:], ", № ", " № ", " №", ", номер ", " номер ", " no. ", ") ", " (", ")-", " ", "-", ".", "(", ")")
		if i == stop || n >= least && l.rule == ruleCode && text[stop] == ' ' && n != 3 {
			break
		}
	}
	v := text[start:end]
	date := fits(v, "####-##-##") && (len(v) == 10 || l.terse) || fits(v, "##.##.####")
	version := strings.Contains(v, ".") && (l.terse || l.rule == ruleCode)
	ungrouped := n == len(v) || count(v, letters) > 0
	if n < least || date || version || l.terse && ungrouped {
		return start
	}
	return end
}

// digitRange returns how many digits a number of the kind has.
func digitRange(kind string) (least, most int) {
	switch kind {
	case kindPassword:
		return 3, 16
	case kindPhone:
		return 7, 13
	case kindCard:
		return 12, 19
	case kindSSN:
		return 9, 9
	case kindSNILS:
		return 11, 11
	case kindINN:
		return 10, 12
	case kindPassport:
		return 5, 10
	case kindNational:
		return 6, 16
	case kindAccount:
		return 8, 20
	}
	return 6, 32
}
