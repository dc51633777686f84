package redact

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// email masks the address around the @ at the given position.
func (s *scanner) email(at int) {
	text := s.text
	start := at
	for start > 0 && at-start < window {
		r, size := utf8.DecodeLastRuneInString(text[:start])
		apostrophe := r == '\'' && letters[byteAt(text, start-2)] && !alnum[byteAt(text, start-3)] && start < at
		if !apostrophe && !addressRune(r, localBytes) || r == '%' && start+2 <= at && allIn(text[start:start+2], hex) {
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
	rest := ahead(text, at+1)
	rest = rest[:len(rest)-len(strings.TrimLeftFunc(rest, func(r rune) bool { return addressRune(r, hostBytes) }))]
	local, domain := text[start:at], strings.TrimRight(rest, ".-")
	end := at + 1 + len(domain)
	dot := strings.LastIndexByte(domain, '.')
	top := domain[dot+1:]
	switch {
	case local == "", dot <= 0, len(top) < 2, lettersEnd(top, 0) < len(top) && !strings.HasPrefix(top, "xn--"):
	case inList(top, "png jpg jpeg gif svg webp js css service socket timer"): // logo@2x.png, getty@tty1.service
	case inList(local, "git root ubuntu ec2-user"), strings.HasSuffix(domain, ".gserviceaccount.com"), domain == "openssh.com":
	case s.remoteLogin(start, end), hasSuffixFold(strings.TrimRight(text[max(0, start-20):start], ":<= \""), "message-id"):
	default:
		s.add(start, end, kindEmail)
		s.displayName(start)
	}
}

// displayName masks the name in "From: Ann Lee <address>", given the start of the address.
func (s *scanner) displayName(address int) {
	before, inBrackets := strings.CutSuffix(s.text[max(0, address-64):address], " <")
	name := strings.Trim(before[strings.LastIndexAny(before, ":,\n")+1:], ` "`)
	if inBrackets && isFullName(name) {
		start := max(0, address-64) + strings.LastIndex(before, name)
		s.add(start, start+len(name), kindName)
	}
}

func addressRune(r rune, ascii *byteSet) bool {
	if r < utf8.RuneSelf {
		return ascii[byte(r)]
	}
	return r < 0x2000 && isLetter(r)
}

// sshCommand matches an ssh command line up to its destination.
var sshCommand = regexp.MustCompile(`(?:ssh|sftp) (?:-[^C\n;@][^\n;@]*)?$`)

// remoteLogin reports whether user@host is an account on a machine, which stays.
func (s *scanner) remoteLogin(start, end int) bool {
	line := s.text[max(0, start-60):start]
	return prefixLen(s.text[end:], ":/", ":~", ": Permission denied (", "'s password") > 0 || containsAny(line, "ssh sftp") && sshCommand.MatchString(line)
}

// personal masks the unquoted personal value, or short code, that starts at i.
func (s *scanner) personal(l label, i int, b binding) bool {
	text := s.text
	if n := s.maskLen(text[i:]); n > 0 {
		i += n
		if !alnum[byteAt(text, i)] {
			return true
		}
	}
	end := i
	switch l.rule {
	case ruleCode, ruleNumber:
		end = s.labelledNumberEnd(l, i, b)
	case ruleDate:
		end += len(date.FindString(ahead(text, i)))
	case ruleName:
		end = nameEnd(text, i)
		if word := text[i:lettersEnd(text, i)]; end == i && word != "" && (b == byAssignment || b == byVerb && !s.words.isOrdinaryWord(word)) {
			end += len(word) // a name typed in lower case
			if surname := s.nextWord(end); b == byVerb && surname != "" && !s.words.isOrdinaryWord(surname) {
				end += 1 + len(surname)
			}
		}
		_, isTitle := s.labels.endingAt(text, end) // FIRST NAME | LAST NAME
		if v := text[i:end]; isTitle && allIn(v[:min(2, len(v))], uppers) || isBlank(v) || s.words.is(v, statusWord) || oneOf(byteAt(text, end), "/_(") {
			return false
		}
	case ruleMaybeName:
		if !lowers[byteAt(text, i)] {
			end = nameEnd(text, i)
		}
		firstName := b >= byColon && s.text[l.start] >= utf8.RuneSelf && s.words.is(text[i:end], givenName)
		titled := l.title && end > i && prefixLen(text[l.start:], "Mr ", "Mr.", "Mrs", "Ms.", "Dr.") > 0
		formField := strings.HasPrefix(text[l.start:], "Name: ") && s.startsEntry(l) && !urlSafe[byteAt(text, l.start-1)] && isFullName(text[i:end])
		if !firstName && !titled && !formField && !s.sensitive(l.labelType, text[i:end]) && !s.beforePersonalField(i, end) {
			return false
		}
	case ruleAddress, ruleMaybeAddress:
		if b == bySpace && !digits[byteAt(text, i)] && s.words.is(text[i:lettersEnd(text, i)], connective|commonWord) {
			return false
		}
		end = s.addressLinesEnd(s.addressEnd(i))
		v := text[i:end]
		trusted := l.rule == ruleAddress && b >= byColon && (s.startsEntry(l) || count(v, digits) > 0)
		address := isPostalAddress(v) || trusted && !s.words.isMessage(v) && !isBlank(v) && !isPlaceholder(v)
		if !address || spaces[v[0]] || l.ambiguous && (!digits[v[0]] || !streetWord.MatchString(v)) {
			return false
		}
	}
	return s.add(i, end, l.kind)
}

// beforePersonalField reports whether text[start:end] is a full name followed by a field of personal data.
func (s *scanner) beforePersonalField(start, end int) bool {
	key := skip(s.text, end, pairGap)
	next := s.text[key:skip(s.text, key, urlSafe)]
	kind := s.classifyKey(next).kind
	personal := hasPrefixFold(next, "email") || next == "Address" || kind == kindPhone || kind == kindBirthDate || kind == kindSSN
	return personal && isFullName(s.text[start:end])
}

func isFullName(v string) bool {
	return strings.Contains(v, " ") && !lowers[v[0]] && nameEnd(v, 0) == len(v)
}

// nameInSentence masks the name in "my name is Ann" and "Mrs. Lee".
func (s *scanner) nameInSentence(l label) {
	end := l.end
	if owner := s.nextWord(end); l.rule == ruleName && inList(owner, personalFillers) {
		end += 1 + len(owner)
	}
	n := prefixLen(s.text[end:], " is ", "'s ", " — ", ": ", "? ")
	if l.title && !allIn(s.text[l.start:l.end], uppers) { // an MR is a merge request
		n = prefixLen(s.text[end:], ". ", " ")
	}
	if n > 0 {
		s.personal(l, end+n, byVerb)
	}
}

// personalInSentence looks for a personal value in the few words after its label.
func (s *scanner) personalInSentence(l label) {
	text := s.text
	i := l.end
	for n := range 5 {
		next := skip(text, i, proseGap)
		next = skip(text, next+prefixLen(text[next:], "№", "—", "–"), proseGap)
		if n == 0 && l.rule == ruleNumber && strings.HasPrefix(text[next:], ", ") && l.kind != kindPhone {
			next += len(", ")
		}
		if qualifier := skip(text, next+1, lowers); byteAt(text, next) == '(' && qualifier > next+1 && byteAt(text, qualifier) == ')' {
			next = skip(text, qualifier+1, proseGap) // Phone (work): ...
		} else if byteAt(text, next) == '(' && l.kind != kindPhone {
			next++
		}
		if next == i || next >= len(text) || n > 0 && text[i] == '.' && !inList(s.text[i-2:i], "no") || s.value(l, next, bySpace) {
			return
		}
		i = lettersEnd(text, next)
		word := text[next:i]
		if inList(word, personalFillers) || s.words.is(word, linkWord|fillerWord) {
			continue
		}
		// A number's owner may come first, as in "ИНН покупателя", unless the word says it is another number.
		_, labelled := s.labels.endingAt(text, i)
		owner := l.rule == ruleNumber && (text[l.start] >= utf8.RuneSelf || inList(text[l.start:l.end], "ssn passport")) && n < 2
		owner = owner || l.kind == kindAddress && !l.ambiguous
		if word == "" || !owner || labelled || word == "код" || s.words.is(word, statusWord) {
			return
		}
	}
}

var proseGap = setOf(" .:#-")

const personalFillers = "at number no nr num code series on file of the customer user client his her their i we got entered " +
	"номер номером серия серии рф покупателя заявителя пассажира пациента " +
	"клиента пользователя получателя сотрудника гражданина физлица организации указан как"

// personName matches capitalised words and initials, with any title or particles such as "van der".
var personName = regexp.MustCompile(strings.ReplaceAll(`^(?:(?:Mrs?|Ms|Dr)\. )?WORD(?: WORD){0,4}`,
	"WORD", `(?:(?:van|von|de|der|da|del|la|bin) ){0,2}(?:\p{Lu}\.)*\p{Lu}(?:\pL+(?:[-']\pL+)*|'\pL+|\.)?`))

// nameEnd returns the end of the name that starts at i, or i.
func nameEnd(text string, i int) int {
	name := personName.FindString(ahead(text, i))
	if last := strings.LastIndexByte(name, ' '); last > 0 {
		next := byteAt(text, i+len(name))
		if oneOf(next, "=:") || digits[next] || inList(name[last+1:], "DOB SSN HTTP ID ИНН СНИЛС") {
			return i + last // the last word starts the next field
		}
	}
	return i + len(name)
}

// date matches a date at the start of a text, in digits or with an English or Russian month.
var date = regexp.MustCompile(strings.NewReplacer(
	"DAY", `\d\d?(?:st|nd|rd|th)?`, "GAP", `[ ,./-]{1,2}(?:of )?`,
	"MONTH", `(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|янв|фев|мар|апр|ма[яй]|июн|июл|авг|сен|окт|ноя|дек)\pL*`,
).Replace(`(?i)^(?:\d{8}\b|(?:\d{4}|DAY|MONTH)GAP(?:DAY|MONTH)GAP\d{1,4})`))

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
		if word == "" || strings.ContainsAny(word, "=:@") || s.words.is(word, linkWord) {
			break
		}
		if sentence := word == "HTTP" || len(word) > 1 && !uppers[word[0]] && s.words.is(word, connective|statusWord|commonWord); sentence && i > start {
			break
		}
		end = stop
		if plain, cut := strings.CutSuffix(word, "."); cut && (utf8.RuneCountInString(plain) > 4 || count(plain, digits) > 0 || stop == len(text)) {
			return end - 1
		}
		if i = stop + prefixLen(text[stop:], ", ", " ", ","); i == stop {
			break
		}
	}
	return end
}

// addressLinesEnd extends an address that ends a line over the short lines of capitalised
// words and numbers below it, up to the postcode.
func (s *scanner) addressLinesEnd(end int) int {
	for range 5 {
		line := addressLine.FindString(ahead(s.text, end))
		words := strings.TrimLeft(line, " \t\r\n,>")
		if line == "" || !endsLine(s.text, end+len(line)) && !postcode.MatchString(line) ||
			isErrorClass(words) || s.words.is(words[:lettersEnd(words, 0)], statusWord|commonWord) && !hasPrefixFold(words, "new ") {
			break
		}
		end += len(line)
		if postcode.MatchString(line) && !streetWord.MatchString(words) {
			break
		}
	}
	return end
}

var (
	addressLine = regexp.MustCompile(`^,?\r?\n[ \t,>]*[\p{Lu}\d][\pL\d'-]*(?:\.?,? [\p{Lu}\d#][\pL\d'-]*){0,6}`)
	postcode    = regexp.MustCompile(`\s\d{5,6}(?:-\d{4})?$`)
)

// isPostalAddress reports whether v reads as a street address or a postcode, and not as a host or a mailbox.
func isPostalAddress(v string) bool {
	if len(v) > window || count(v, digits) == 0 || !strings.Contains(v, " ") {
		return len(v) == 5 && allIn(v, digits)
	}
	house := skip(v, 0, digits)
	return streetWord.MatchString(v) || house > 0 && house <= 5 && byteAt(v, house) == ' ' && uppers[byteAt(v, house+1)] && strings.Contains(v, ",")
}

var streetWord = regexp.MustCompile(`(?i)(?:(?:^| )(?:street|st|avenue|ave|road|rd|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|square|` +
	`terrace|parkway|highway|suite|apt|apartment|flat|box|rue|calle|via|улица|пр|пр-т|проспект|пер|переулок|шоссе|наб|бульвар|д|дом|кв|ул)|` +
	`straße|strasse|weg|laan|straat)(?:[\s.,]|$)`)
