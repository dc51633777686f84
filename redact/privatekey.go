package redact

import (
	"regexp"
	"strings"
)

var (
	pemDelimiter = setOf("- ")
	pemDashes    = setOf("-")
	pemTitle     = setOf(upperChars + digitChars + " ")
	pemHeader    = regexp.MustCompile(`^(?:(?:Proc-Type|DEK-Info): [\w,-]*|(?:Version|Comment): .*)`)
	pemBytes     = setOf(alnumChars + "+/=")
)

// pemKey masks a private key, given the dashes of its first line or of its last.
func (s *scanner) pemKey(start int) {
	text := s.text
	word := skip(text, start, pemDelimiter)
	title := skip(text, word, pemTitle)
	if start < s.pemEnd || !strings.Contains(text[word:title], "PRIVATE KEY") {
		return
	}
	body := skip(text, title, pemDashes)
	switch {
	case strings.HasPrefix(text[word:], "BEGIN "):
		if s.pemEnd = s.keyBodyEnd(body); s.pemEnd > body {
			s.add(start, s.pemEnd, kindPrivateKey)
		}
	case strings.HasPrefix(text[word:], "END "):
		if from := s.keyBodyStart(start); from < start {
			s.add(from, body, kindPrivateKey)
		}
		s.pemEnd = body
	}
}

// keyBodyEnd returns the end of a key's last line or, if that was cut off, of what
// looks like its body. The lines may be indented, quoted, escaped or joined by spaces.
func (s *scanner) keyBodyEnd(i int) int {
	text := s.text
	end := i
	for short := false; i < len(text); {
		for n := 1; n > 0; i += n {
			n = prefixLen(text[i:], " ", "\n", "\r", "\t", `\n`, `\r`, `\`, `"`, "'", "> ", "+ ", ",")
		}
		if last := skip(text, i, pemDelimiter); last > i && strings.HasPrefix(text[last:], "END ") {
			return skip(text, skip(text, last, pemTitle), pemDashes)
		}
		if n := len(pemHeader.FindString(ahead(text, i))); n > 0 {
			i, end = i+n, i+n
			continue
		}
		if gap := text[end:i]; strings.Contains(gap, "\n") {
			i = s.pastLinePrefix(i)
			if strings.HasPrefix(text[i:], "-----END ") {
				continue
			}
		}
		stop := skipAll(text, i, pemBytes)
		line := text[i:stop]
		padded := strings.Contains(line, "=")
		word := !padded && (isWords(line) || allIn(line, upperDigit) || prefixLen(text[stop:], ":", `":`) > 0)
		pair := s.startsPair(i) && !strings.HasSuffix(line, "=")
		if line == "" || len(line) < 32 && (short || word || pair) {
			break
		}
		i, end, short = stop, stop, len(line) < 16 && !padded
	}
	return end
}

// pastLinePrefix steps over what a logger put before a line of a key, if the line at i is one.
func (s *scanner) pastLinePrefix(i int) int {
	line := ahead(s.text, i)
	line = strings.TrimRight(line[:lineEnd(line, 0)], "\r")
	line, _, _ = strings.Cut(line, `":`) // the rest is another member of a JSON object
	if n := strings.Index(line, "-----END "); n >= 0 && strings.Contains(line, "PRIVATE KEY") {
		return i + n
	}
	if n := skipBack(line, len(line), pemBytes); len(line)-n >= 60 && len(line)-n <= 76 && mixedCase(line[n:]) {
		return i + n
	}
	return i
}

// keyBodyStart returns the start of the body that stands above a key's last line, as
// in the tail of a log.
func (s *scanner) keyBodyStart(end int) int {
	start := end
	for n := 0; ; n++ {
		stop := skipBack(s.text, start, spaces)
		line := skipBack(s.text, stop, pemBytes)
		if line < s.pemEnd || line == stop || stop-line < 16 && (n > 0 || isWords(s.text[line:stop])) {
			return start
		}
		start = line
	}
}

// puttyKey masks the lines that follow "Private-Lines: 14".
func (s *scanner) puttyKey(i int) {
	start := skip(s.text, skip(s.text, skip(s.text, i+1, blanks), digits), spaces)
	if start >= s.pemEnd && skip(s.text, start, pemBytes) >= start+32 {
		s.pemEnd = s.keyBodyEnd(start)
		s.add(start, s.pemEnd, kindPrivateKey)
	}
}

var webKeyMember = regexp.MustCompile(`"(?:[dpqk]|d[pq]|qi)": *"([\w-]+)`)

// webKey masks the private members of the JSON Web Key whose "kty" ends at i.
func (s *scanner) webKey(i int) {
	if i < s.pemEnd {
		return
	}
	object, _, _ := strings.Cut(s.text[i:], "}")
	s.pemEnd = i + len(object)
	for _, m := range webKeyMember.FindAllStringSubmatchIndex(object, -1) {
		s.add(i+m[2], i+m[3], kindPrivateKey)
	}
}
