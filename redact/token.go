package redact

import (
	"cmp"
	"slices"
	"strings"
)

// A shapeIndex finds the shapes that may start with two given bytes.
type shapeIndex struct {
	bucket  [128][128]uint8
	buckets [][]shape // one prefix a shape, the longest first; bucket 0 is empty
}

func newShapeIndex() *shapeIndex {
	x := &shapeIndex{buckets: make([][]shape, 1)}
	for _, sh := range shapes() {
		for prefix := range strings.FieldsSeq(sh.prefixes) {
			n := &x.bucket[prefix[0]][prefix[1]]
			if *n == 0 {
				*n = uint8(len(x.buckets))
				x.buckets = append(x.buckets, nil)
			}
			x.buckets[*n] = append(x.buckets[*n], shape{sh.kind, prefix, sh.alphabet, sh.size})
		}
	}
	for _, bucket := range x.buckets {
		slices.SortStableFunc(bucket, func(a, b shape) int { return cmp.Compare(len(b.prefixes), len(a.prefixes)) })
	}
	return x
}

// token finds the tokens that need no label in the word text[start:end].
func (s *scanner) token(start, end int) {
	text := s.text
	for i := max(start, s.tokenEnd); i < end && i+1 < len(text); i++ {
		if text[i] == 'e' && s.jwt(i) || s.shapes.bucket[text[i]][text[i+1]&0x7f] != 0 && s.prefixed(i, i == start) {
			i = s.tokenEnd - 1
		}
	}
	if start >= s.tokenEnd && (end-start >= 11 || byteAt(text, end) == '~') && !s.evidence(start) {
		s.irregular(start, end)
	}
}

// prefixed masks the token of the table's that starts at i, if there is one.
func (s *scanner) prefixed(i int, wordStart bool) bool {
	for _, sh := range s.shapes.buckets[s.shapes.bucket[s.text[i]][s.text[i+1]&0x7f]] {
		if !strings.HasPrefix(s.text[i:], sh.prefixes) {
			continue
		}
		if (distinctive(sh.prefixes) || wordStart && !s.evidence(i) && !s.withinBase64(i)) && s.shaped(i, sh) {
			return true
		}
	}
	return false
}

// distinctive reports whether a prefix is rare enough to count in the middle of a word.
func distinctive(prefix string) bool {
	return len(prefix) > 3 && !only(prefix, lowers) && prefix != "key-" && !strings.HasSuffix(prefix, "AAA")
}

func (s *scanner) withinBase64(i int) bool {
	return oneOf(byteAt(s.text, i-1), "+/") && mixedCase(s.text[skipBack(s.text, i, base64Std):i])
}

func (s *scanner) shaped(start int, sh shape) bool {
	body := start + len(sh.prefixes)
	v := s.text[body:skip(s.text, body, sh.alphabet)]
	short := len(sh.prefixes) <= 3
	switch {
	case len(v) < sh.size, placeholder(v), camelCase(v) && len(sh.prefixes) <= 4:
		return false
	case longestRun(v, alnum) < min(sh.size, 16) && !generated(v, 0) && !mixedCase(v) && longestRun(v, digits) < 10 && !uuid(v):
		return false // a name made of words
	case sh.alphabet == upperDigit && len(v) > sh.size && lowers[byteAt(s.text, body+len(v))],
		sh.alphabet == escapedBytes && (!mixedCase(v) || !strings.Contains(v, "%") && (len(v) > 100 || strings.Contains(v, "AAAA"))):
		return false // a stretch of base64
	case short && wordy(v) && mixedCase(v), short && !mixedCase(v) && longestRun(v, alnum) < 16 && !uuid(v) && sh.alphabet != secretKeyBytes:
		return false // patchResourceQuota is a method, and sk-worker-7d9f8b6c5d-x2x9z a pod
	}
	s.takeToken(start, skipAll(s.text, body, sh.alphabet), sh.kind)
	if sh.kind == "aws_key" {
		s.awsSecret(s.tokenEnd)
	}
	return true
}

func (s *scanner) takeToken(start, end int, kind string) bool {
	// Some tokens have several random parts.
	for oneOf(byteAt(s.text, end), ".:") && kind != "aws_key" {
		if part := s.text[end+1 : skip(s.text, end+1, urlSafe)]; !generated(part, 20) || uuid(part) {
			break
		}
		end = skipAll(s.text, end+1, urlSafe)
	}
	s.tokenEnd = end
	return s.add(start, start+len(strings.TrimRight(s.text[start:end], ".")), kind)
}

// awsSecret masks the secret half of an AWS key, which has no prefix but travels with the other half.
func (s *scanner) awsSecret(i int) {
	for limit := min(len(s.text), i+40); i < limit; i++ {
		end := skip(s.text, i, base64Std)
		if v := s.text[i:end]; len(v) == 40 && mixedCase(v) && generated(v, 40) {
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
	signed := prefixIn(s.text[i:], "eyJhbGci", "eyJ0eXAi", "eyJraWQi") > 0
	if header-i < 12 || !signed && (byteAt(s.text, header) != '.' || skip(s.text, header+1, dotted) < header+8) {
		return false
	}
	return s.takeToken(i, skipAll(s.text, i, jwtBytes), kindJWT)
}

var jwtBytes = setOf(alnumChars + "_-.=")

// irregular finds the formats that a prefix does not describe, and vendors not in the table.
func (s *scanner) irregular(start, end int) {
	text := s.text
	word := text[start:end]
	if len(word) > window {
		word = word[:window]
	}
	id := skipBack(text, max(0, start-1), digits)
	tail := skip(text, end, dotted)
	switch {
	case byteAt(text, start-1) == ':' && start-id > 8 && start-id <= 12 && len(word) <= 40 && mixedCase(word) && generated(word, 33):
		s.takeToken(id, end, kindToken) // Telegram: the bot's number, a colon and the key
	case len(word) >= 35 && only(word[:32], hex) && word[32:35] == "-us":
		s.takeToken(start, end, kindAPIKey) // Mailchimp
	case strings.HasPrefix(text[end:], ".atlasv1."):
		s.takeToken(start, skipAll(text, end, jwtBytes), kindToken) // Terraform
	case oneOf(word[0], "MNO") && len(word) >= 23 && len(word) <= 28 && byteAt(text, end) == '.' && byteAt(text, end+7) == '.' && tail >= end+35:
		s.takeToken(start, skipAll(text, end, dotted), kindToken) // Discord
	case len(word) == 58 && word[0] == 'S' && oneOf(word[1], "UAO") && only(word, upperDigit):
		s.takeToken(start, end, kindPrivateKey) // NATS seed
	case len(word) == 24 && suffixIn(text[:start], " s.", "=s.", "\"s.") && generated(word, 24) && only(word, alnum) && byteAt(text, end) != '(':
		s.takeToken(start-2, end, "vault_token")
	case len(word) == 11 && strings.HasPrefix(text[end:], ":APA91b"), len(word) == 15 && strings.HasPrefix(word, "00D") && byteAt(text, end) == '!':
		s.takeToken(start, skipAll(text, end+1, dotted), kindToken) // Firebase and Salesforce
	case len(word) == 5 && digits[word[3]] && word[4] == 'Q' && byteAt(text, end) == '~' && skip(text, end, tokenBytes) >= end+30:
		s.takeToken(start, skipAll(text, end, tokenBytes), kindSecret) // Microsoft Entra
	case len(word) == 32 && only(word, hex) && start-id > 13 && byteAt(text, start-1) == ':' && byteAt(text, id-1) == '/':
		s.takeToken(start, end, kindToken) // Asana
	case suffixIn(text[:start], "AstraCS:", "up:yeah:") && mixedCase(word):
		s.takeToken(start, skipAll(text, end+prefixIn(text[end:], ":"), alnum), kindToken) // DataStax and Up
	case len(word) == 49 && word[0] == '2' && word[27] == '_' && mixedCase(word):
		s.takeToken(start, end, kindToken) // ngrok
	case len(word) > 37 && strings.HasPrefix(word, "pk_") && digits[word[3]] && word[len(word)-33] == '_' && only(word[len(word)-32:], upperDigit):
		s.takeToken(start, end, kindToken) // ClickUp
	case len(word) == 40 && prefixIn(word, "api-", "sdk-", "mob-") > 0 && uuid(word[4:]) && s.unnamed(start, false):
		s.takeToken(start, end, kindToken) // LaunchDarkly
	case len(word) >= 20 && vendorToken(word):
		if rest := text[end:skip(text, end, base64Std)]; strings.Contains(rest, "+") || rest != "" && !pathLike(rest) {
			end = skipAll(text, end, base64Std) // the body is base64, and no path follows
		}
		end = skip(text, end, padding)
		s.takeToken(start, end, kindToken)
	}
}

// vendorToken reports whether the word has the form that most new tokens share: a
// short prefix, an underscore and a long random body. Identifiers share it too, so
// the body must be longer than theirs unless the prefix speaks of a secret.
func vendorToken(word string) bool {
	i := tokenPrefix(word)
	body := word[i:]
	if i == 0 || objectID(word) || !generated(body, 20) || uuid(body) {
		return false
	}
	secret := false
	for part := range strings.FieldsFuncSeq(word[:i], func(r rune) bool { return r == '_' || r == '-' }) {
		secret = secret || listed(part, "sk ak key apikey apik api token tok tk pat secret live") || suffixIn(strings.TrimRight(part, digitChars), "secret", "key")
	}
	switch {
	case secret:
		return mixedCase(body) || longestRun(body, alnum) >= 32 || len(body) >= 24 && changes(body)*4 >= len(body) && only(body, alnum)
	case mixedCase(body):
		return longestRun(body, alnum) >= 28 || len(body) >= 40 && changes(body)*4 >= len(body)
	}
	return i <= 6 && (longestRun(body, alnum) >= 48 || longestRun(body, alnum) >= 40 && i <= 4 && word[i-1] == '_')
}

// passwordHash masks a hash in crypt(3) form, which can be cracked offline.
func (s *scanner) passwordHash(i int) {
	scheme := prefixIn(s.text[i:], "$2a$", "$2b$", "$2y$", "$argon2", "$scrypt$", "$pbkdf2", "$apr1$", "$5$", "$6$", "$y$")
	if scheme > 0 && i >= s.tokenEnd && skip(s.text, i, cryptBytes) >= i+30 {
		end := skipAll(s.text, i, cryptBytes)
		s.takeToken(i, i+len(strings.TrimRight(s.text[i:end], ",")), kindPassword)
	}
}

var cryptBytes = setOf(alnumChars + "$./+=,-")
