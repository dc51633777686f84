package redact

import (
	"strings"
	"unicode/utf8"
)

// password reports whether the unquoted text[start:end] is a password, given its binding.
func (s *scanner) password(l label, start, end int, b binding) bool {
	v := s.text[start:end]
	if b == assigned {
		code := strings.HasSuffix(s.text[:start], "= ") && listed(v, "new await")
		return !code && (!l.terse || !pathLike(v) && !smallNumber(v))
	}
	if s.chained(v, end) || errorClass(v) || envName(v) || pathLike(v) || l.terse && testName.MatchString(v) {
		return false
	}
	if !wordy(v) {
		if b == captioned && !l.terse {
			return !smallNumber(v) && !measure(v) && !strings.Contains(v, "://") || only(v, digits) && len(v) > 3
		}
		return passwordLike(v) && (!l.terse || unmistakable(v))
	}
	// Plain words are a password only where no sentence would put them.
	if l.terse && (b < captioned || !s.startsEntry(l) || s.bareLabel(l) && uppers[s.text[l.end-1]]) {
		return false
	}
	if b == captioned && s.startsEntry(l) && strings.Count(s.text[end:s.phraseEnd(end)], " ") >= 3 {
		return true
	}
	if v[0] >= utf8.RuneSelf && utf8.RuneCountInString(v) < 4 {
		return false // an abbreviation
	}
	closes := s.endsClause(end)
	if b == captioned && closes && (s.startsEntry(l) || s.words.is(v, weak)) {
		return !s.words.message(v) && !participle(v) || s.words.is(v, weak)
	}
	if v[0] >= utf8.RuneSelf && !s.words.message(v) {
		return closes && !participle(v) && (b == captioned || suffixIn(s.text[:start], "— ", "– ", "- ", "это ") || s.afterUserName(l))
	}
	if s.words.everyday(v) {
		return (b == linked || s.introduced(l) || s.text[start-1] == '(') && closes && s.words.is(v, weak) && !strings.EqualFold(v, "secret")
	}
	switch b {
	case captioned:
		return closes || s.startsEntry(l) || s.words.is(s.nextWord(end), glue) || s.phraseEnd(end) > end
	case linked:
		return closes || s.words.is(s.nextWord(end), conjunction) || s.phraseEnd(end) > end
	}
	if s.latinAmongRussian(l, start, v) || strings.Count(v, "-") >= 3 && !s.words.everyday(v) && s.introduced(l) {
		return true
	}
	return s.introduced(l) && (closes || s.words.is(s.nextWord(end), glue|state))
}

// tokenLike reports whether v looks enough like a token for its binding.
func (s *scanner) tokenLike(l label, v string, b binding) bool {
	if pathLike(v) || strings.Contains(v, "://") || errorClass(v) || hasPrefixFold(v, "sha256:") {
		return false
	}
	if user, password, ok := strings.Cut(v, ":"); ok && wordy(user) && !listed(user, "sha256 sha1 md5") && passwordLike(password) {
		return true
	}
	switch b {
	case assigned:
		return !wordy(v) && !smallNumber(v) && !s.resourceName(l, v)
	case captioned:
		return generated(v, 12) || len(v) >= 6 && passwordLike(v) && (!slug(v) || !s.bareLabel(l))
	}
	if !s.bareLabel(l) && len(v) >= 19 && strings.Count(v, "-") >= 3 && count(v, lowers) == 0 && !timestamp(v) {
		return true // a licence key
	}
	if generated(v, 12) {
		return b == linked || !uuid(v) || l.kind != kindSecret // "secret 7c9e6679-..." names one
	}
	return len(v) >= 8 && passwordLike(v) && !slug(v) && !only(v, digits) && (b == linked || mixedCase(v) || strongPassword(v))
}

// wordAsToken reports whether plain words are the value of a key such as client_secret.
func (s *scanner) wordAsToken(l label, start, end int, b binding) bool {
	v := s.text[start:end]
	if !wordy(v) || pathLike(v) || errorClass(v) || envName(v) || s.words.message(v) && !s.words.is(v, weak) {
		return false
	}
	if s.bareLabel(l) {
		return b == assigned && !s.resourceName(l, v) && s.text[start-1] == '='
	}
	return b == assigned || b == captioned && s.startsEntry(l) && s.endsClause(end) && !s.chained(v, end)
}

// strongEnough reports whether v is a secret under a label that often names other things.
func (t term) strongEnough(v string) bool {
	if pathLike(v) || strings.HasPrefix(v, "sha") || strings.HasPrefix(v, "SHA") || strings.Contains(v, "://") {
		return false
	}
	if t.terse {
		folder, _, nested := strings.Cut(v, "/")
		object := nested && len(folder) > 2 && only(folder, kindBytes) && !mixedCase(v)
		name := object || uuid(v[max(0, len(v)-36):]) || objectID(v) || suffixed(v) || compoundName(v)
		return !name && generated(v, 16) && only(v, tokenBytes)
	}
	user, password, ok := strings.Cut(v, ":")
	return generated(v, 12) || ok && wordy(user) && passwordLike(password)
}

// bareLabel reports whether the label is a single word, such as "token", and not a key's full name.
func (s *scanner) bareLabel(l label) bool {
	name := s.text[skipBack(s.text, l.start, dotted):l.end]
	return listed(name, "pass token secret credential credentials creds jwt токен токена секрет секрета")
}

// resourceName reports whether v is the name of a stored secret, as in secret=billing-db.
func (s *scanner) resourceName(l label, v string) bool {
	return l.kind == kindSecret && s.bareLabel(l) && slug(v) && !uuid(v) && (kebab(v) || count(v, digits) < 2) &&
		!strings.Contains(v, "secret") && !strings.Contains(v, "s3cr")
}

// startsEntry reports whether the label's key opens a line or an item, or is an
// identifier or a flag, and so is not the last word of a phrase.
func (s *scanner) startsEntry(l label) bool {
	name := skipBack(s.text, l.start, dotted)
	before := byteAt(s.text, skipBack(s.text, name, blanks)-1)
	return name < l.start || before < 0x80 && !alnum[before]
}

// about reports whether v tells where a value is or what is wrong with it, and so is not the value.
func (s *scanner) about(v string) bool { return s.words.message(v) || pathLike(v) || envName(v) }

// chained reports whether v is a link in a chain of wrapped errors, as in "password: pq: ...".
func (s *scanner) chained(v string, end int) bool {
	return strings.HasPrefix(s.text[end:], ": ") && len(v) <= 8 && only(v, kindBytes) && count(v, digits) <= 1
}

func (s *scanner) endsClause(i int) bool {
	next := skip(s.text, i, blanks)
	return endsLine(s.text, i) || oneOf(s.text[next], ",;.)]}|\"'\\#(-") || s.startsPair(next)
}

// variable reports whether the unquoted text[start:end] is source code that refers to a
// secret. Both the name and the syntax around it must say so: password=my_password is a secret.
func (s *scanner) variable(l label, start, end int) bool {
	v := strings.TrimLeft(s.text[start:end], "@&*:")
	name := v[:skip(v, 0, identifierBytes)]
	if name == "" || count(name, digits) > 0 && !camelCase(name) || generated(name, 24) || l.own {
		return false
	}
	argument := prefixIn(s.text[end:], ",", ")", " }", "}") > 0 || byteAt(v, len(name)) == ')'
	if !argument && !suffixIn(s.text[:start], " = ", " := ") {
		return false
	}
	if len(name) < len(v) && v[len(name)] != ')' {
		return oneOf(v[len(name)], "([") && count(v, digits) == 0 // a call or an index
	}
	last, _ := s.labels.endingAt(name, len(name))
	namesSecret := last.kind != "" && (last.start > 0 && startsPart(name, last.start) || name == s.text[l.start:l.end])
	return namesSecret || strings.Contains(name, ".") || s.text[start] == '@' || argument && l.rule != rulePassword && wordy(name)
}

var identifierBytes = setOf(alnumChars + "_.")

// recordKey reports whether v, which ends at end, is the key of a record or of a cache entry.
func (s *scanner) recordKey(l label, v string, end int) bool {
	if !l.terse || l.rule != ruleWeak || mixedCase(v) {
		return false
	}
	return mentions(s.text[max(0, l.start-48):l.start], "cache Cache") || prefixIn(ahead(s.text, end), " not found", " does not exist", " already exists") > 0
}
