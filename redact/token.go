package redact

import (
	"cmp"
	"slices"
	"strings"
)

// A formatIndex finds the token formats that may start with two given bytes.
type formatIndex struct {
	bucket  [128][128]uint8
	buckets [][]tokenFormat // one prefix for each format, the longest first; bucket 0 is empty
}

func newFormatIndex() *formatIndex {
	x := &formatIndex{buckets: make([][]tokenFormat, 1)}
	for _, format := range tokenFormats {
		for prefix := range strings.FieldsSeq(format.prefixes) {
			n := &x.bucket[prefix[0]][prefix[1]]
			if *n == 0 {
				*n = uint8(len(x.buckets))
				x.buckets = append(x.buckets, nil)
			}
			x.buckets[*n] = append(x.buckets[*n], tokenFormat{format.kind, prefix, format.alphabet, format.size})
		}
	}
	for _, bucket := range x.buckets {
		slices.SortStableFunc(bucket, func(a, b tokenFormat) int { return cmp.Compare(len(b.prefixes), len(a.prefixes)) })
	}
	return x
}

// token finds the tokens that need no label in the word text[start:end].
func (s *scanner) token(start, end int) {
	text := s.text
	for i := max(start, s.tokenEnd); i < end && i+1 < len(text); i++ {
		if text[i] == 'e' && text[i+1] == 'y' && s.jwt(i) || s.formats.bucket[text[i]][text[i+1]&0x7f] != 0 && s.prefixed(i, i == start) {
			i = s.tokenEnd - 1
		}
	}
	if start >= s.tokenEnd && (end-start >= 11 || byteAt(text, end) == '~') && !s.labelledAsID(start) {
		s.otherFormats(start, end)
	}
}

// prefixed masks a token of a known format that starts at i, if there is one.
func (s *scanner) prefixed(i int, wordStart bool) bool {
	for _, format := range s.formats.buckets[s.formats.bucket[s.text[i]][s.text[i+1]&0x7f]] {
		if !strings.HasPrefix(s.text[i:], format.prefixes) {
			continue
		}
		// A rare prefix counts even in the middle of a word.
		rare := len(format.prefixes) > 3 && !allIn(format.prefixes, lowers) && format.prefixes != "key-" && !strings.HasSuffix(format.prefixes, "AAA")
		if (rare || wordStart && !s.labelledAsID(i) && !s.withinBase64(i)) && s.tokenOfFormat(i, format) {
			return true
		}
	}
	return false
}

func (s *scanner) withinBase64(i int) bool {
	return oneOf(byteAt(s.text, i-1), "+/") && mixedCase(s.text[skipBack(s.text, i, base64Std):i])
}

func (s *scanner) tokenOfFormat(start int, format tokenFormat) bool {
	body := start + len(format.prefixes)
	v := s.text[body:skip(s.text, body, format.alphabet)]
	short := len(format.prefixes) <= 3
	switch {
	case len(v) < format.size, isPlaceholder(v), isCamelCase(v) && len(format.prefixes) <= 4:
		return false
	case longestRun(v, alnum) < min(format.size, 16) && !looksRandom(v, 0) && !mixedCase(v) && longestRun(v, digits) < 10 && !isUUID(v):
		return false // a name made of words
	case format.alphabet == upperDigit && len(v) > format.size && lowers[byteAt(s.text, body+len(v))],
		format.alphabet == escapedBytes && (!mixedCase(v) || !strings.Contains(v, "%") && (len(v) > 100 || strings.Contains(v, "AAAA"))):
		return false // part of a base64 string
	case short && isWords(v) && mixedCase(v), short && !mixedCase(v) && longestRun(v, alnum) < 16 && !isUUID(v) && format.alphabet != secretKeyBytes:
		return false // patchResourceQuota is a method, and sk-worker-7d9f8b6c5d-x2x9z a pod
	}
	s.addToken(start, skipAll(s.text, body, format.alphabet), format.kind)
	if format.kind == "aws_key" {
		s.awsSecret(s.tokenEnd)
	}
	return true
}

func (s *scanner) addToken(start, end int, kind string) bool {
	// Some tokens have several random parts.
	for oneOf(byteAt(s.text, end), ".:") && kind != "aws_key" {
		if part := s.text[end+1 : skip(s.text, end+1, urlSafe)]; !looksRandom(part, 20) || isUUID(part) {
			break
		}
		end = skipAll(s.text, end+1, urlSafe)
	}
	s.tokenEnd = end
	return s.add(start, start+len(strings.TrimRight(s.text[start:end], ".")), kind)
}

// awsSecret masks the secret half of an AWS key, which has no prefix but follows the key id.
func (s *scanner) awsSecret(i int) {
	for limit := min(len(s.text), i+40); i < limit; i++ {
		end := skip(s.text, i, base64Std)
		if v := s.text[i:end]; len(v) == 40 && mixedCase(v) && looksRandom(v, 40) {
			s.add(i, end, "aws_key")
			return
		}
		i = end
	}
}

// jwt masks a JSON Web Token, whole or cut short. A lone segment is left to the base64 rule.
func (s *scanner) jwt(i int) bool {
	if !strings.HasPrefix(s.text[i:], "eyJ") {
		return false
	}
	header := skip(s.text, i, urlSafe)
	signed := prefixLen(s.text[i:], "eyJhbGci", "eyJ0eXAi", "eyJraWQi") > 0
	if header-i < 12 || !signed && (byteAt(s.text, header) != '.' || skip(s.text, header+1, dotted) < header+8) {
		return false
	}
	return s.addToken(i, skipAll(s.text, i, jwtBytes), kindJWT)
}

var jwtBytes = setOf(alnumChars + "_-.=")

// otherFormats finds the formats that a prefix does not describe, and vendors not in the table.
func (s *scanner) otherFormats(start, end int) {
	text := s.text
	word := ahead(text[:end], start)
	id := skipBack(text, max(0, start-1), digits)
	switch {
	case byteAt(text, start-1) == ':' && start-id > 8 && start-id <= 12 && len(word) <= 40 && mixedCase(word) && looksRandom(word, 33):
		s.addToken(id, end, kindToken) // Telegram: the bot's number, a colon and the key
	case len(word) >= 35 && allIn(word[:32], hex) && word[32:35] == "-us":
		s.addToken(start, end, kindAPIKey) // Mailchimp
	case strings.HasPrefix(text[end:], ".atlasv1."):
		s.addToken(start, skipAll(text, end, jwtBytes), kindToken) // Terraform
	case oneOf(word[0], "MNO") && len(word) >= 23 && len(word) <= 28 && byteAt(text, end) == '.' && byteAt(text, end+7) == '.' && skip(text, end, dotted) >= end+35:
		s.addToken(start, skipAll(text, end, dotted), kindToken) // Discord
	case len(word) == 58 && word[0] == 'S' && oneOf(word[1], "UAO") && allIn(word, upperDigit):
		s.addToken(start, end, kindPrivateKey) // NATS seed
	case len(word) == 24 && hasAnySuffix(text[:start], " s.", "=s.", "\"s.") && looksRandom(word, 24) && allIn(word, alnum) && byteAt(text, end) != '(':
		s.addToken(start-2, end, "vault_token")
	case len(word) == 11 && strings.HasPrefix(text[end:], ":APA91b"), len(word) == 15 && strings.HasPrefix(word, "00D") && byteAt(text, end) == '!':
		s.addToken(start, skipAll(text, end+1, dotted), kindToken) // Firebase and Salesforce
	case len(word) == 5 && digits[word[3]] && word[4] == 'Q' && byteAt(text, end) == '~' && skip(text, end, tokenBytes) >= end+30:
		s.addToken(start, skipAll(text, end, tokenBytes), kindSecret) // Microsoft Entra
	case len(word) == 32 && allIn(word, hex) && start-id > 13 && byteAt(text, start-1) == ':' && byteAt(text, id-1) == '/':
		s.addToken(start, end, kindToken) // Asana
	case byteAt(text, start-1) == ':' && hasAnySuffix(text[:start], "AstraCS:", "up:yeah:") && mixedCase(word):
		s.addToken(start, skipAll(text, end+prefixLen(text[end:], ":"), alnum), kindToken) // DataStax and Up
	case len(word) == 49 && word[0] == '2' && word[27] == '_' && mixedCase(word):
		s.addToken(start, end, kindToken) // ngrok
	case len(word) > 37 && strings.HasPrefix(word, "pk_") && digits[word[3]] && word[len(word)-33] == '_' && allIn(word[len(word)-32:], upperDigit):
		s.addToken(start, end, kindToken) // ClickUp
	case len(word) == 40 && prefixLen(word, "api-", "sdk-", "mob-") > 0 && isUUID(word[4:]) && s.unnamed(start, false):
		s.addToken(start, end, kindToken) // LaunchDarkly
	case len(word) >= 76 && word[52:58] == "JQQJ99", len(word) == 40 && strings.HasSuffix(word, "NRAL"):
		s.addToken(start, end, kindAPIKey) // Azure and New Relic
	case len(word) >= 20 && isPrefixedToken(word):
		if rest := text[end:skip(text, end, base64Std)]; strings.Contains(rest, "+") || rest != "" && !isPath(rest) {
			end = skipAll(text, end, base64Std) // the body is base64, and no path follows
		}
		end = skip(text, end, padding)
		s.addToken(start, end, kindToken)
	}
}

// isPrefixedToken reports whether the word has the form that most new tokens share: a
// short prefix, an underscore and a long random body. Identifiers share it too, so
// the body must be longer than theirs unless the prefix suggests a secret.
func isPrefixedToken(word string) bool {
	i := tokenPrefix(word)
	body := word[i:]
	if i == 0 || isObjectID(word) || !looksRandom(body, 20) || isUUID(body) || isCompoundName(body) {
		return false
	}
	secret := false
	for part := range strings.FieldsFuncSeq(word[:i], func(r rune) bool { return r == '_' || r == '-' }) {
		secret = secret || inList(part, "sk ak key apikey apik api token tok tk pat secret live") || hasAnySuffix(strings.TrimRight(part, digitChars), "secret", "key")
	}
	switch {
	case secret:
		return mixedCase(body) || longestRun(body, alnum) >= 32 || len(body) >= 24 && classChanges(body)*4 >= len(body) && allIn(body, alnum)
	case mixedCase(body):
		return longestRun(body, alnum) >= 28 || len(body) >= 40 && classChanges(body)*4 >= len(body)
	}
	return i <= 6 && (longestRun(body, alnum) >= 48 || longestRun(body, alnum) >= 40 && i <= 4 && word[i-1] == '_')
}

// passwordHash masks a hash in crypt(3) form, which can be cracked offline.
func (s *scanner) passwordHash(i int) {
	scheme := prefixLen(s.text[i:], "$2a$", "$2b$", "$2y$", "$argon2", "$scrypt$", "$pbkdf2", "$apr1$", "$1$", "$5$", "$6$", "$8$", "$9$", "$y$", "$krb5")
	if scheme > 0 && i >= s.tokenEnd && skip(s.text, i, cryptBytes) >= i+30 {
		end := skipAll(s.text, i, cryptBytes)
		s.addToken(i, i+len(strings.TrimRight(s.text[i:end], ",")), kindPassword)
	}
}

var cryptBytes = setOf(alnumChars + "$./+=,-")
