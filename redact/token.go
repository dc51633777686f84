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
		if text[i] == 'e' && s.jwt(i) {
			return
		}
		for _, sh := range s.shapes.buckets[s.shapes.bucket[text[i]][text[i+1]&0x7f]] {
			// A short prefix turns up inside other words, so it counts only at the start of one.
			distinct := len(sh.prefixes) > 3 && sh.prefixes != "key-" && !only(sh.prefixes, lowers) && sh.prefixes != "EAAA"
			if strings.HasPrefix(text[i:], sh.prefixes) && (distinct || i == start && !s.evidence(i) && !oneOf(byteAt(text, i-1), "+")) && s.shaped(i, sh) {
				return
			}
		}
	}
	if start >= s.tokenEnd && end-start >= 14 && !s.evidence(start) {
		s.irregular(start, end)
	}
}

func (s *scanner) shaped(start int, sh shape) bool {
	body := start + len(sh.prefixes)
	v := s.text[body:skip(s.text, body, sh.alphabet)]
	if len(v) < sh.size || placeholder(v) || sh.alphabet != upperDigit && longestRun(v) < min(sh.size, 16) && !generated(v, 0) && longestDigits(v) < 10 {
		return false
	}
	if sh.kind == kindAPIKey && !mixedCase(v) && longestRun(v) < 16 && !uuid(v) {
		return false // sk-worker-7d9f8b6c5d-x2x9z is a pod
	}
	if sh.alphabet == upperDigit && lowers[byteAt(s.text, body+len(v))] && len(v) > sh.size || wordy(v) && mixedCase(v) && len(sh.prefixes) <= 3 && letters[sh.prefixes[len(sh.prefixes)-1]] {
		return false
	}
	s.takeToken(start, skipAll(s.text, body, sh.alphabet), sh.kind)
	if sh.kind == "aws_key" {
		s.awsSecret(s.tokenEnd)
	}
	return true
}

func (s *scanner) takeToken(start, end int, kind string) bool {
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
	case len(word) >= 33 && len(word) <= 40 && byteAt(text, start-1) == ':' && start-1-id >= 8 && start-1-id <= 11 && mixedCase(word) && generated(word, 33):
		s.takeToken(id, end, kindToken) // Telegram: the bot's number, a colon and the key
	case len(word) >= 35 && only(word[:32], hex) && word[32:35] == "-us":
		s.takeToken(start, end, kindAPIKey) // Mailchimp
	case strings.HasPrefix(text[end:], ".atlasv1."):
		s.takeToken(start, skipAll(text, end, jwtBytes), kindToken) // Terraform
	case oneOf(word[0], "MNO") && len(word) >= 23 && len(word) <= 28 && byteAt(text, end) == '.' && byteAt(text, end+7) == '.' && tail >= end+35:
		s.takeToken(start, skipAll(text, end, dotted), kindToken) // Discord
	case len(word) == 58 && word[0] == 'S' && oneOf(word[1], "UAO") && only(word, upperDigit):
		s.takeToken(start, end, kindPrivateKey) // NATS seed
	case len(word) == 24 && suffixIn(text[:start], " s.", "=s.", "\"s.") && !wordy(word) && only(word, alnum):
		s.takeToken(start-2, end, "vault_token")
	case len(word) >= 20 && vendorToken(word):
		s.takeToken(start, end, kindToken)
	}
}

// vendorToken reports whether the word has the form that most new tokens share: a
// short prefix, an underscore and a long random body. Identifiers share it too, so
// the body must be longer than theirs unless the prefix speaks of a secret.
func vendorToken(word string) bool {
	secret := false
	i := 0
	for parts := 0; parts < 3; parts++ {
		end := skip(word, i, alnum)
		if end == i || end-i > 12 || !oneOf(byteAt(word, end), "_-") || changes(word[i:end]) > 2 {
			break
		}
		secret = secret || listed(word[i:end], "sk key apikey api token tok pat secret live")
		i = end + 1
	}
	body := word[i:]
	if i == 0 || !letters[word[0]] || objectID(word) || !generated(body, 20) || uuid(body) {
		return false
	}
	if secret {
		return mixedCase(body) || longestRun(body) >= 32
	}
	return mixedCase(body) && count(body, digits) > 0 && longestRun(body) >= 30
}

// passwordHash masks a hash in crypt(3) form, which can be cracked offline.
func (s *scanner) passwordHash(i int) {
	if n := prefixIn(s.text[i:], "$2a$", "$2b$", "$2y$", "$argon2", "$scrypt$", "$pbkdf2", "$apr1$", "$5$", "$6$", "$y$"); n > 0 && i >= s.tokenEnd && skip(s.text, i, cryptBytes) >= i+30 {
		end := skipAll(s.text, i, cryptBytes)
		s.takeToken(i, i+len(strings.TrimRight(s.text[i:end], ",")), kindPassword)
	}
}

var cryptBytes = setOf(alnumChars + "$./+=,-")

// pem masks a private key from its first line to its last or, if that was cut off,
// for as long as the text looks like a key's body.
func (s *scanner) pem(start int) {
	text := s.text
	begin := skip(text, start, armorDashes)
	if start < s.pemEnd || !strings.HasPrefix(text[begin:], "BEGIN ") {
		return
	}
	title := skip(text, begin, armorTitle)
	if !strings.Contains(text[begin:title], "PRIVATE KEY") {
		return
	}
	end := skip(text, title, pemDashes)
	body := end
	for i, short := end, false; i < len(text); {
		gap := i
		for n := 1; n > 0; i += n {
			n = prefixIn(text[i:], " ", "\n", "\r", "\t", `\n`, `\r`, `\`, `"`, "> ", "+ ", ",")
		}
		if last := skip(text, i, armorDashes); last > i && strings.HasPrefix(text[last:], "END ") {
			end = skip(text, skip(text, last, armorTitle), pemDashes)
			break
		}
		if n := prefixIn(text[i:], "Proc-Type: ", "DEK-Info: ", "Version: ", "Comment: "); n > 0 {
			for i += n; i < len(text) && text[i] != '\n' && text[i] != '\\' && !(text[i] == ' ' && skip(text, i+1, pemBytes) > i+40); {
				i++
			}
			end = i
			continue
		}
		stop := skipAll(text, i, pemBytes)
		line := text[i:stop]
		if line == "" || len(line) < 16 && (short || wordy(line) && !mixedCase(line) || text[gap:i] == " " && only(line, upperDigit)) {
			break
		}
		i, end, short = stop, stop, len(line) < 16 && line[0] != '=' && !strings.HasSuffix(line, "=")
	}
	if s.pemEnd = end; end > body {
		s.add(start, end, kindPrivateKey)
	}
}

var (
	armorDashes = setOf("- ")
	pemDashes   = setOf("-")
	armorTitle  = setOf(upperChars + digitChars + " ")
	pemBytes    = setOf(alnumChars + "+/=")
)
