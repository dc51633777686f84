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
		return true // the scan of the decoded text reads this
	}
	known := listed(text[i:end], schemes)
	if byteAt(text, end) == ' ' && (known || wordy(text[i:end])) {
		i = skip(text, end, blanks)
	}
	if known && s.startsPair(i) {
		return s.authParameters(i, limit)
	}
	if quotes[byteAt(text, i)] && known {
		i++
	}
	if i >= limit || s.taken(i) {
		return false
	}
	end = min(limit, s.bareEnd(tokenLabel, i, window))
	v := text[i:end]
	if blank(v) || s.placeholderAt(i, end) || reference(v) {
		return true
	}
	prose := envName(v) || wordy(v) && !strings.ContainsAny(v, "-_.") && s.words.everyday(v)
	if known && b >= captioned && !prose || generated(v, 12) && !objectID(v) || b == assigned && passwordLike(v) {
		return s.add(i, min(limit, s.bareEnd(tokenLabel, i, limit)), kindToken)
	}
	return false
}

// authParameters masks the proof in a list such as realm="x", response="y".
func (s *scanner) authParameters(i, limit int) bool {
	text := s.text[:limit]
	for n := 0; n < 12 && i < limit && s.startsPair(i); n++ {
		eq := skip(text, i, dotted)
		start := skip(text, eq+1, quotes)
		end := skip(text, start, parameterBytes)
		if listed(text[i:eq], "response mac nonce cnonce opaque token sha256 sha1 v0 v1") {
			s.add(start, end, kindToken)
		}
		i = skip(text, end, pairGap)
	}
	return true
}

var parameterBytes = setOf(alnumChars + "+/_-.=~%@:;?&")

// afterScheme masks what follows Bearer or Basic where no header is named.
func (s *scanner) afterScheme(l label) {
	i := l.end + max(1, prefixIn(s.text[l.end:], ", "))
	if !oneOf(s.text[min(i, len(s.text))-1], " +") || s.taken(i) {
		return
	}
	i = skip(s.text, i, quotes)
	end := skip(s.text, i, tokenBytes)
	v := strings.TrimRight(s.text[i:end], ".")
	credentials := generated(v, 12) || len(v) >= 8 && passwordLike(v)
	if strings.EqualFold(s.text[l.start:l.end], "basic") {
		var buf [window]byte
		plain := appendBase64(buf[:0], v)
		credentials = bytes.IndexByte(plain, ':') > 0 && legible(plain) || generated(v, 16)
	}
	if credentials || s.forged(i) {
		s.add(i, s.bareEnd(l, i, len(s.text)), kindToken)
	}
}

// cookies masks the values in a list of cookies. Attributes and short settings stay.
func (s *scanner) cookies(i, limit int) bool {
	text := s.text[:limit]
	if byteAt(text, i) == '[' && s.maskLen(text[i:]) == 0 {
		i++
	}
	if i < s.cookieEnd {
		return true
	}
	found := false
	for n := 0; n < 64 && i < limit && !s.taken(i); n++ {
		eq := skip(text, i, dotted)
		if eq == i || byteAt(text, eq) != '=' || byteAt(text, eq+1) == '=' {
			if end := skip(text, i, cookieBytes); !found && generated(text[i:end], 16) {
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
		setting := (len(v) < 8 || len(v) < 16 && wordy(v)) && !sessionCookie.MatchString(name)
		if !setting && !placeholder(v) && !listed(name, "path domain expires max-age samesite priority version") {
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
