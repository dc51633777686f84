package redact

import (
	"bytes"
	"regexp"
	"strings"
)

// schemes are the words that open the value of an Authorization header.
const schemes = "bearer basic token digest negotiate ntlm oauth apikey api-key key bot ssws splunk dpop jwt " +
	"sharedkey sharedaccesssignature hmac hawk signature aws aws4-hmac-sha256 geniekey klaviyo-api-key"

// authorization masks the credentials in text[i:limit], and keeps their scheme.
func (s *scanner) authorization(i, limit int, b binding) bool {
	text := s.text[:limit]
	if byteAt(text, i) == '[' && s.maskLen(text[i:]) == 0 {
		i++ // a header as Go prints it
	}
	end := skip(text, i, urlSafe)
	if strings.HasPrefix(text[end:], "%20") {
		return true // left to the scan of the decoded text
	}
	known := inList(text[i:end], schemes)
	if byteAt(text, end) == ' ' && (known || isWords(text[i:end])) {
		i = skip(text, end, blanks)
	}
	if known && s.startsPair(i) {
		return s.authParameters(i, limit)
	}
	if quotes[byteAt(text, i)] && known && byteAt(text, i+1) != '+' {
		i++
	}
	if i >= limit || s.inLastSpan(i) {
		return false
	}
	end = min(limit, s.unquotedEnd(tokenLabel, i, window))
	v := text[i:end]
	if isBlank(v) || s.placeholderAt(i, end) || isReference(v) {
		return true
	}
	prose := isEnvName(v) || isWords(v) && !strings.ContainsAny(v, "-_.") && s.words.isOrdinaryWord(v)
	if known && b >= byColon && !prose || looksRandom(v, 12) && !isObjectID(v) || b == byAssignment && possiblePassword(v) {
		return s.add(i, min(limit, s.unquotedEnd(tokenLabel, i, limit)), kindToken)
	}
	return false
}

// authParameters masks the secret parameters in a list such as realm="x", response="y".
func (s *scanner) authParameters(i, limit int) bool {
	text := s.text[:limit]
	for n := 0; n < 12 && i < limit && s.startsPair(i); n++ {
		eq := skip(text, i, dotted)
		start := skip(text, eq+1, quotes)
		end := skip(text, start, parameterBytes)
		if inList(text[i:eq], "response mac nonce cnonce opaque token sha256 sha1 v0 v1") {
			s.add(start, end, kindToken)
		}
		i = skip(text, end, pairGap)
	}
	return true
}

var parameterBytes = setOf(alnumChars + "+/_-.=~%@:;?&")

// afterScheme masks what follows Bearer or Basic where no header is named.
func (s *scanner) afterScheme(l label) {
	i := l.end + max(1, prefixLen(s.text[l.end:], ", "))
	if !oneOf(s.text[min(i, len(s.text))-1], " +") || s.inLastSpan(i) {
		return
	}
	i = skip(s.text, i, quotes)
	end := skip(s.text, i, tokenBytes)
	v := strings.TrimRight(s.text[i:end], ".")
	credentials := looksRandom(v, 12) || len(v) >= 8 && v[0] != '+' && possiblePassword(v)
	if strings.EqualFold(s.text[l.start:l.end], "basic") {
		var buf [window]byte
		plain := appendBase64(buf[:0], v)
		credentials = bytes.IndexByte(plain, ':') > 0 && isText(plain) || looksRandom(v, 16)
	}
	if credentials || s.maskWithSuffix(i) {
		s.add(i, s.unquotedEnd(l, i, len(s.text)), kindToken)
	}
}

// cookies masks the values in a list of cookies. Attributes and short settings stay.
func (s *scanner) cookies(i, limit int) bool {
	text := s.text[:limit]
	if byteAt(text, i) == '[' && s.maskLen(text[i:]) == 0 {
		i++ // a header as Go prints it
	}
	if i < s.cookieEnd {
		return true
	}
	found := false
	for n := 0; n < 64 && i < limit && !s.inLastSpan(i); n++ {
		eq := skip(text, i, dotted)
		if eq == i || byteAt(text, eq) != '=' || byteAt(text, eq+1) == '=' {
			if end := skip(text, i, cookieBytes); !found && looksRandom(text[i:end], 16) {
				return s.add(i, skipAll(text, end, cookieBytes), kindCookie)
			}
			break
		}
		name, start := text[i:eq], skip(text, eq+1, quotes)
		end := skipAll(text, start, cookieBytes)
		for s.maskLen(text[end:]) > 0 {
			end = skipAll(text, end+s.maskLen(text[end:]), cookieBytes)
		}
		end = start + len(strings.TrimRight(text[start:end], ".:"))
		s.cookieEnd = end
		v := text[start:end]
		setting := (len(v) < 8 || len(v) < 16 && isWords(v)) && !sessionCookie.MatchString(name)
		if !setting && !isPlaceholder(v) && !inList(name, "path domain expires max-age samesite priority version") {
			s.add(start, end, kindCookie)
		}
		found = true
		if end = skip(text, end, quotes); byteAt(text, end) != ';' {
			break
		}
		i = skip(text, end+1, blanks)
	}
	return found
}

var cookieBytes = setOf(alnumChars + "+/_-.=~%:|!$*#@^&")

var sessionCookie = regexp.MustCompile(`(?i)sess|auth|sid`)
