package redact

import (
	"strings"
	"unicode/utf8"
)

// isPassword reports whether the unquoted text[start:end] is a password, given its binding.
func (s *scanner) isPassword(l label, start, end int, b binding) bool {
	v := s.text[start:end]
	switch {
	case b == byAssignment:
		return !l.ambiguous || !isPath(v) && !isSmallNumber(v)
	case s.inErrorChain(v, end), isErrorClass(v), isEnvName(v), isPath(v), l.ambiguous && testName.MatchString(v):
		return false
	case isWords(v):
		return s.wordAsPassword(l, start, end, b)
	case l.ambiguous:
		return likelyPassword(v)
	case b == byColon:
		return !isSmallNumber(v) && !isQuantity(v) && !strings.Contains(v, "://") || allIn(v, digits) && len(v) > 3
	}
	return possiblePassword(v)
}

// wordAsPassword reports whether a plain word is a password. It is one only where no sentence would put it.
func (s *scanner) wordAsPassword(l label, start, end int, b binding) bool {
	v := s.text[start:end]
	key := b == byColon && s.startsEntry(l)
	testResult := s.singleWordLabel(l) && uppers[s.text[l.end-1]] // PASS
	latin, closes, usual := v[0] < utf8.RuneSelf, s.endsClause(end), s.words.is(v, weakPassword)
	switch {
	case l.ambiguous && (!key || testResult), !latin && utf8.RuneCountInString(v) < 4:
		return false
	case key && strings.Count(s.text[end:s.phraseEnd(end)], " ") >= 3: // a passphrase
		return true
	case b == byColon && closes && (key || usual):
		return usual || !s.words.isMessage(v) && !participle(v)
	case !latin && !s.words.isMessage(v):
		return closes && !participle(v) && (b == byColon || hasAnySuffix(s.text[:start], "— ", "– ", "- ", "это ") || s.afterUserName(l))
	case s.words.isOrdinaryWord(v):
		return usual && closes && !strings.EqualFold(v, "secret") && (b == byVerb || s.introduced(l) || s.text[start-1] == '(')
	case b == byColon:
		return closes || key || s.words.is(s.nextWord(end), connective) || s.phraseEnd(end) > end
	case b == byVerb:
		return closes || s.words.is(s.nextWord(end), conjunction) || s.phraseEnd(end) > end
	}
	return s.latinAmongRussian(l, start, v) || s.introduced(l) && (closes || strings.Count(v, "-") >= 3 || s.words.is(s.nextWord(end), connective|statusWord))
}

// isToken reports whether v looks enough like a token for its binding.
func (s *scanner) isToken(l label, v string, b binding) bool {
	if isPath(v) || strings.Contains(v, "://") || isErrorClass(v) || hasPrefixFold(v, "sha256:") {
		return false
	}
	if user, password, ok := strings.Cut(v, ":"); ok && isWords(user) && !inList(user, "sha256 sha1 md5") && possiblePassword(password) {
		return true
	}
	switch b {
	case byAssignment:
		return !isWords(v) && !isSmallNumber(v) && !s.isResourceName(l, v)
	case byColon:
		return looksRandom(v, 12) || len(v) >= 6 && possiblePassword(v) && (!isSlug(v) || !s.singleWordLabel(l))
	}
	if !s.singleWordLabel(l) && len(v) >= 19 && strings.Count(v, "-") >= 3 && count(v, lowers) == 0 && !isTimeOrVersion(v) {
		return true // a licence key
	}
	if looksRandom(v, 12) {
		return b == byVerb || !isUUID(v) || l.kind != kindSecret // "secret 7c9e6679-..." names one
	}
	return len(v) >= 8 && possiblePassword(v) && !isSlug(v) && !allIn(v, digits) && (b == byVerb || mixedCase(v) || obviousPassword(v))
}

// wordAsToken reports whether plain words are the value of a key such as client_secret.
func (s *scanner) wordAsToken(l label, start, end int, b binding) bool {
	v := s.text[start:end]
	if !isWords(v) || isPath(v) || isErrorClass(v) || isEnvName(v) || s.words.isMessage(v) && !s.words.is(v, weakPassword) {
		return false
	}
	if s.singleWordLabel(l) {
		return b == byAssignment && !s.isResourceName(l, v) && s.text[start-1] == '='
	}
	return b == byAssignment || b == byColon && s.startsEntry(l) && s.endsClause(end) && !s.inErrorChain(v, end)
}

// acceptsRandom reports whether v is a secret under a label that often names other things.
func (t labelType) acceptsRandom(v string) bool {
	if isPath(v) || strings.HasPrefix(v, "sha") || strings.HasPrefix(v, "SHA") || strings.Contains(v, "://") {
		return false
	}
	if t.ambiguous {
		folder, _, nested := strings.Cut(v, "/")
		object := nested && len(folder) > 2 && allIn(folder, kindBytes) && !mixedCase(v)
		handle := strings.HasPrefix(v, "0x") && len(v) <= 18
		name := object || handle || isUUID(v[max(0, len(v)-36):]) || isObjectID(v) || hasExtension(v) || isCompoundName(v)
		return !name && looksRandom(v, 16) && allIn(v, tokenBytes)
	}
	user, password, ok := strings.Cut(v, ":")
	return looksRandom(v, 12) || ok && isWords(user) && possiblePassword(password)
}

// singleWordLabel reports whether the label is a single word, such as "token", and not a key's full name.
func (s *scanner) singleWordLabel(l label) bool {
	name := s.text[skipBack(s.text, l.start, dotted):l.end]
	return inList(name, "pass token secret credential credentials creds jwt токен токена секрет секрета")
}

// isResourceName reports whether v is the name of a stored secret, as in secret=billing-db.
func (s *scanner) isResourceName(l label, v string) bool {
	return l.kind == kindSecret && s.singleWordLabel(l) && isSlug(v) && !isUUID(v) && (isKebabCase(v) || count(v, digits) < 2) &&
		!strings.Contains(v, "secret") && !strings.Contains(v, "s3cr")
}

// startsEntry reports whether the label's key opens a line or an item, or is an
// identifier or a flag, and so is not the last word of a phrase.
func (s *scanner) startsEntry(l label) bool {
	name := skipBack(s.text, l.start, dotted)
	before := byteAt(s.text, skipBack(s.text, name, blanks)-1)
	return name < l.start || before < 0x80 && !alnum[before]
}

// describesValue reports whether v tells where a value is or what is wrong with it, and so is not the value.
func (s *scanner) describesValue(v string) bool {
	return s.words.isMessage(v) || isPath(v) || isEnvName(v)
}

// inErrorChain reports whether v is part of a chain of wrapped errors, as in "password: pq: ...".
func (s *scanner) inErrorChain(v string, end int) bool {
	return strings.HasPrefix(s.text[end:], ": ") && len(v) <= 8 && allIn(v, kindBytes) && count(v, digits) <= 1
}

func (s *scanner) endsClause(i int) bool {
	next := skip(s.text, i, blanks)
	return endsLine(s.text, i) || oneOf(s.text[next], ",;.)]}|\"'\\#(-") || s.startsPair(next)
}

var codeWords = anyOf(`new|await|boolean|(?:Uint8Array|ArrayBuffer)\W*`)

// isVariable reports whether the unquoted text[start:end] is source code that refers to a
// secret. Both the name and the syntax around it must say so: password=my_password is a secret.
func (s *scanner) isVariable(l label, start, end int) bool {
	v := strings.TrimLeft(s.text[start:end], "@&*:")
	if codeWords.MatchString(v) && s.text[start-1] == ' ' && (v != "new" || s.text[start-2] == '=') {
		return true
	}
	name := v[:skip(v, 0, dotted)]
	argument := prefixLen(s.text[end:], ",", ")", " }", "}") > 0 || byteAt(v, len(name)) == ')'
	inCode := argument || hasAnySuffix(name, ".password", ".token", ".secret") || hasAnySuffix(s.text[:start], " = ", " := ")
	if !inCode || l.custom || name == "" || strings.Contains(name, "-") || count(v, digits) > 0 || looksRandom(name, 24) {
		return false
	}
	if len(name) < len(v) && v[len(name)] != ')' {
		return oneOf(v[len(name)], "([") && len(name) > 2 && (isWords(name) || isCamelCase(name)) // a call or an index
	}
	last, _ := s.labels.endingAt(name, len(name))
	namesSecret := name == s.text[l.start:l.end] || last.kind != "" && last.start > 0 && startsPart(name, last.start)
	if l.rule == rulePassword {
		return namesSecret && !uppers[name[0]] // people choose passwords such as MyPassword
	}
	return namesSecret || isWords(name) && (strings.Contains(name, ".") || argument && len(name) < 16)
}

// isRecordKey reports whether v, which ends at end, is the key of a record or of a cache entry.
func (s *scanner) isRecordKey(l label, v string, end int) bool {
	if !l.ambiguous || l.rule != ruleRandom || mixedCase(v) {
		return false
	}
	return containsAny(s.text[max(0, l.start-48):l.start], "cache Cache") ||
		prefixLen(ahead(s.text, end), " not found", " does not exist", " already exists") > 0
}
