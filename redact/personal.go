package redact

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// email masks the address around the @ at the given position.
func (s *scanner) email(at int) {
	text := s.text
	start, end := at, at+1
	for start > 0 && at-start < window {
		r, size := utf8.DecodeLastRuneInString(text[:start])
		apostrophe := r == '\'' && letters[byteAt(text, start-2)] && !alnum[byteAt(text, start-3)] && start < at
		if !apostrophe && !addressRune(r, localBytes) || r == '%' && start+2 <= at && only(text[start:start+2], hex) {
			break
		}
		start -= size
	}
	if c := byteAt(text, start-1); c == '%' || c == '\\' && oneOf(text[start], "nrtu") {
		return // it starts with an escape, so the scan of the decoded text reads it
	}
	for start < at && oneOf(text[start], ".-+") {
		start++
	}
	for end < len(text) && end-at < window {
		r, size := utf8.DecodeRuneInString(text[end:])
		if !addressRune(r, hostBytes) {
			break
		}
		end += size
	}
	local, domain := text[start:at], strings.TrimRight(text[at+1:end], ".-")
	end = at + 1 + len(domain)
	dot := strings.LastIndexByte(domain, '.')
	top := domain[dot+1:]
	switch {
	case local == "", dot <= 0, len(top) < 2, lettersEnd(top, 0) < len(top) && !strings.HasPrefix(top, "xn--"):
	case listed(top, "png jpg jpeg gif svg webp js css service socket timer"): // logo@2x.png, getty@tty1.service
	case listed(local, "git root ubuntu ec2-user"), strings.HasSuffix(domain, ".gserviceaccount.com"), domain == "openssh.com":
	case s.remoteLogin(start, end), hasSuffixFold(strings.TrimRight(text[max(0, start-20):start], ":<= \""), "message-id"):
	default:
		s.add(start, end, kindEmail)
	}
}

func addressRune(r rune, ascii *byteSet) bool {
	if r < utf8.RuneSelf {
		return ascii[byte(r)]
	}
	return r < 0x2000 && isLetter(r)
}

// remoteLogin reports whether user@host is an account on a machine, whose name is evidence.
func (s *scanner) remoteLogin(start, end int) bool {
	if prefixIn(s.text[end:], ":/", ":~", ": Permission denied (", "'s password") > 0 {
		return true
	}
	line := s.text[max(0, start-60):start]
	n := max(strings.LastIndex(line, "ssh "), strings.LastIndex(line, "sftp "))
	if n < 0 {
		return false
	}
	_, options, _ := strings.Cut(line[n:], " ")
	return options == "" || options[0] == '-' && !strings.ContainsAny(options, "\n;@") && !strings.Contains(options, "-C")
}

// personal masks the unquoted personal value, or short code, that starts at i.
func (s *scanner) personal(l label, i int, b binding) bool {
	text := s.text
	if n := s.maskLen(text[i:]); n > 0 {
		if i += n; !alnum[byteAt(text, i)] {
			return true
		}
	}
	end := i
	switch l.rule {
	case ruleCode, ruleNumber:
		end = s.labelledNumberEnd(l, i, b)
	case ruleDate:
		end = dateEnd(text, i)
	case ruleName:
		first := i
		for n := 0; n < 2 && listed(s.nextWord(first-1), nameParticles); n++ {
			first = min(len(text), lettersEnd(text, first)+1)
		}
		if end = nameEnd(text, first); end == first {
			end = i
		}
		if end == i && b == assigned {
			end = lettersEnd(text, i)
		}
		_, heading := s.labels.endingAt(text, end) // FIRST NAME | LAST NAME
		if v := text[i:end]; heading && only(v[:min(2, len(v))], uppers) || blank(v) || s.words.is(v, state) || oneOf(byteAt(text, end), "/_(") {
			return false
		}
	case ruleMaybeName:
		end = nameEnd(text, i)
		firstName := b >= captioned && s.text[l.start] >= utf8.RuneSelf && s.words.is(text[i:end], given)
		if !firstName && !s.sensitive(l.term, text[i:end]) && !s.amongPersonal(i, end) {
			return false
		}
	case ruleAddress, ruleMaybeAddress:
		end = s.addressEnd(i)
		v := text[i:end]
		vouched := l.rule == ruleAddress && b >= captioned && (s.startsEntry(l) || count(v, digits) > 0)
		if !postal(v) && (!vouched || s.words.message(v) || blank(v) || placeholder(v)) {
			return false
		}
	}
	return s.add(i, end, l.kind)
}

// amongPersonal reports whether text[start:end] is a full name followed by a field of personal data.
func (s *scanner) amongPersonal(start, end int) bool {
	if !fullName(s.text[start:end]) {
		return false
	}
	key := skip(s.text, end, pairGap)
	next := s.text[key:skip(s.text, key, urlSafe)]
	kind := s.termOf(next).kind
	return hasPrefixFold(next, "email") || kind == kindPhone || kind == kindBirthDate || kind == kindSSN
}

func fullName(v string) bool { return strings.Contains(v, " ") && nameEnd(v, 0) == len(v) }

// personalProse looks for a personal value in the few words after its label.
func (s *scanner) personalProse(l label) {
	text := s.text
	i := l.end
	for n := range 5 {
		next := skip(text, i, proseGap)
		next = skip(text, next+prefixIn(text[next:], "№", "—", "–"), proseGap)
		if n == 0 && l.rule == ruleNumber && strings.HasPrefix(text[next:], ", ") && l.kind != kindPhone {
			next += len(", ")
		}
		if qualifier := skip(text, next+1, lowers); byteAt(text, next) == '(' && qualifier > next+1 && byteAt(text, qualifier) == ')' {
			next = skip(text, qualifier+1, proseGap) // Phone (work): ...
		} else if byteAt(text, next) == '(' && l.kind != kindPhone {
			next++
		}
		if next == i || next >= len(text) || n > 0 && text[i] == '.' && !listed(s.text[i-2:i], "no") || s.value(l, next, adjacent) {
			return
		}
		i = lettersEnd(text, next)
		word := text[next:i]
		if listed(word, personalFillers) || s.words.is(word, link|filler) {
			continue
		}
		// A number's owner may come first, as in "ИНН покупателя", unless the word says it is another number.
		_, labelled := s.labels.endingAt(text, i)
		owner := l.rule == ruleNumber && (text[l.start] >= utf8.RuneSelf || listed(text[l.start:l.end], "ssn passport")) && n < 2
		if word == "" || !owner || labelled || word == "код" || s.words.is(word, state) {
			return
		}
	}
}

var proseGap = setOf(" .:#-")

const personalFillers = "at number no nr num code series on file of the customer user client his her their i we got entered " +
	"номер номером серия серии рф покупателя заявителя пассажира пациента " +
	"клиента пользователя получателя сотрудника гражданина физлица организации указан как"

const nameParticles = "van von de der da del la bin"

// nameEnd returns the end of the run of capitalised words and initials that starts at i.
func nameEnd(text string, i int) int {
	end := i
	for range 5 {
		r, size := utf8.DecodeRuneInString(text[i:])
		stop := lettersEnd(text, i)
		if !unicode.IsUpper(r) && (end == i || !listed(text[i:stop], nameParticles)) {
			break
		}
		for n := 0; n < 3 && oneOf(byteAt(text, stop), "-'") && lettersEnd(text, stop+1) > stop+1; n++ {
			stop = lettersEnd(text, stop+1)
		}
		if c := byteAt(text, stop); end < i && (c == '=' || c == ':' || digits[c] || listed(text[i:stop], "DOB SSN HTTP ID ИНН СНИЛС")) {
			break
		}
		initial := byteAt(text, stop) == '.' && (stop == i+size || listed(text[i:stop], "mr mrs ms dr"))
		if initial {
			stop++
		}
		if unicode.IsUpper(r) {
			end = stop
		}
		if i = stop; byteAt(text, i) == ' ' {
			i++
		} else if !initial {
			break
		}
	}
	return end
}

// dateEnd returns the end of the date that starts at i, in figures or with a month's name, or i.
func dateEnd(text string, i int) int {
	start, year := i, false
	for parts := 1; parts <= 3; parts++ {
		end := skip(text, i, digits)
		switch size := end - i; {
		case size == 8 && parts == 1:
			return end
		case size == 0:
			if end = lettersEnd(text, i); !month(text[i:end]) {
				return start
			}
		case size > 4:
			return start
		default:
			year = year || size == 4 || parts == 3
			end += prefixIn(text[end:], "st", "nd", "rd", "th")
		}
		if parts == 3 && year {
			return end
		}
		if i = skip(text, end, dateGap); i == end || i > end+2 {
			break
		}
		i += prefixIn(text[i:], "of ")
	}
	return start
}

var dateGap = setOf(" ,./-")

func month(word string) bool {
	return len(word) >= 3 && listed(word[:3], "jan feb mar apr may jun jul aug sep oct nov dec") ||
		len(word) >= 6 && listed(word[:6], "янв фев мар апр мая май июн июл авг сен окт ноя дек")
}

// addressEnd returns where an unquoted address gives way to the next field or sentence.
func (s *scanner) addressEnd(start int) int {
	text := s.text[:min(len(s.text), start+window)]
	end := start
	for i, n := start, 0; i < len(text) && n < 16; n++ {
		stop := i
		for stop < len(text) && text[stop] > ' ' && !oneOf(text[stop], ",;|\"&(){}[]<>\\") {
			stop++
		}
		word := text[i:stop]
		if word == "" || strings.ContainsAny(word, "=:@") || s.words.is(word, link) {
			break
		}
		if sentence := word == "HTTP" || len(word) > 1 && !uppers[word[0]] && s.words.is(word, glue|state|common); sentence && i > start {
			break
		}
		end = stop
		if plain, cut := strings.CutSuffix(word, "."); cut && (utf8.RuneCountInString(plain) > 4 || count(plain, digits) > 0 || stop == len(text)) {
			return end - 1
		}
		if i = stop + prefixIn(text[stop:], ", ", " ", ","); i == stop {
			break
		}
	}
	return end
}

// postal reports whether v reads as a street address or a postcode, and not as a host or a mailbox.
func postal(v string) bool {
	if len(v) == 5 && only(v, digits) {
		return true
	}
	if len(v) > window || count(v, digits) == 0 || !strings.Contains(v, " ") {
		return false
	}
	for word := range strings.FieldsSeq(v) {
		word = strings.Trim(word, ".,")
		if listed(word, streetWords) || suffixIn(word, "straße", "strasse", "weg", "laan", "straat") || strings.HasPrefix(word, "ул.") {
			return true
		}
	}
	house := skip(v, 0, digits)
	return house > 0 && house <= 5 && byteAt(v, house) == ' ' && uppers[byteAt(v, house+1)] && strings.Contains(v, ",")
}

const streetWords = "street st avenue ave road rd lane ln drive dr boulevard blvd way court ct place square terrace " +
	"parkway highway suite apt apartment flat box rue calle via ул улица пр пр-т проспект пер переулок шоссе наб бульвар д дом кв"
