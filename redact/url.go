package redact

import (
	"regexp"
	"strings"
)

// url masks the credentials in a URL whose authority starts at i, and a webhook's secret.
func (s *scanner) url(i int) {
	s.webhook(i)
	text := s.text
	user := skip(text, i, userBytes)
	if byteAt(text, user) == '@' {
		// The user's name may itself be an address: smtp://ann@example.com:password@host.
		colon := skip(text, user+1, hostBytes)
		if byteAt(text, colon) == '@' {
			s.email(user)
			s.authorityEnd = colon + 1
			return
		}
		if byteAt(text, colon) != ':' || s.hostAfter(colon+1) < 0 {
			s.authorityEnd = user + 1
			if v := text[i:user]; looksRandom(v, 16) || looksRandom(v, 8) && count(v, uppers) > 0 && count(v, lowers) > 0 {
				s.add(i, user, kindToken)
			}
			return
		}
		s.email(user)
		user = colon
	}
	if n := s.maskLen(text[user:]); n > 0 {
		user += n
	}
	if byteAt(text, user) != ':' || s.inLastSpan(user) {
		return
	}
	at := s.hostAfter(user + 1)
	if at < 0 {
		return
	}
	s.authorityEnd = at + 1
	password := text[user+1 : at]
	if looksRandom(text[i:user], 20) && (password == "" || inList(password, "x x-oauth-basic api_token")) {
		s.add(i, user, kindToken)
	} else if !isPlaceholder(password) {
		s.add(user+1, at, kindPassword)
	}
}

var userBytes = setOf(alnumChars + "_-.%+~$!=")

// maxURLPassword has room for the signed tokens that cloud registries use as passwords.
const maxURLPassword = 4096

// hostAfter returns the @ that ends the password starting at i, or -1. People leave
// @, / and # in passwords unescaped, so the @ that counts is the one before a host.
func (s *scanner) hostAfter(i int) int {
	text := s.text[:min(len(s.text), i+maxURLPassword)]
	if port := skip(text, i, digits); port > i && port-i <= 5 && !alnum[byteAt(text, port)] && !oneOf(byteAt(text, port), "@!$%*-_+") {
		return -1
	}
	at := -1
	for ; i < len(text) && text[i] > ' ' && text[i] != '"' && !strings.HasPrefix(text[i:], "://"); i++ {
		if text[i] != '@' {
			continue
		}
		at = i
		host := skip(text, i+1, dotted)
		name, c := text[i+1:host], byteAt(text, host)
		if c == ':' && digits[byteAt(text, host+1)] || c == '/' && len(name) > 2 || oneOf(c, "?,") && strings.Contains(name, ".") {
			break
		}
	}
	return at
}

// webhook masks the part of a webhook's address that lets anyone post to it.
func (s *scanner) webhook(i int) {
	text := s.text
	path := skip(text, i, authorityBytes)
	if byteAt(text, path) != '/' {
		return
	}
	end := skip(text, path, pathBytes)
	host := text[i:path]
	for start := path + 1; start < end; {
		stop := skip(text[:end], start, segmentBytes)
		segment := strings.TrimRight(text[start:stop], ".")
		last := stop == end || text[stop:end] == "/" && byteAt(text, end) != '['
		random := len(segment) >= 16 && looksRandom(segment, 16) && !isObjectID(segment) && !allIn(segment, digits)
		// Under an API, a webhook's path holds its id, which is in one case.
		secret := random && (!strings.HasPrefix(host, "api.") || mixedCase(segment)) && secretURL.MatchString(text[i:start])
		if secret || last && strings.HasPrefix(host, "hooks.") && start > path+len("/services/") {
			s.add(start, start+len(segment), kindWebhook)
		}
		start = stop + 1
	}
}

// secretURL matches a host and the start of a path after which a random segment is a credential.
var secretURL = regexp.MustCompile(`^(?:hook|[^/]*(?:webhook|\.infura\.io|\.alchemy\.com|\.quiknode\.pro|hc-ping\.com|\.bitrix24\.))|` +
	`/(?i:(?:web|incomingweb)?hooks?|reset|reset[-_]password|password-reset|magic-link|token)/`)

var (
	authorityBytes = setOf(alnumChars + "-.:")
	segmentBytes   = setOf(alnumChars + "_-.@")
	pathBytes      = setOf(alnumChars + "_-.@/")
	localBytes     = setOf(alnumChars + "_-.+%")
)

// atSign finds an e-mail address, or a password in user:password@host without a scheme.
func (s *scanner) atSign(at int) {
	if at >= s.authorityEnd && !s.dataSourceName(at) {
		s.email(at)
	}
}

func (s *scanner) dataSourceName(at int) bool {
	text := s.text
	end := skip(text, at+1, hostBytes)
	host, next := text[at+1:end], byteAt(text, end)
	driver := next == '(' && inList(host, "tcp unix")
	server := next == ':' && digits[byteAt(text, end+1)] || next == '/' || strings.Contains(host, ".")
	if !driver && (host == "" || host == "sha256" || !server) {
		return false
	}
	start := s.spaceBefore(at)
	start += strings.LastIndexAny(text[start:at], "\"'`") + 1
	word := text[start:at]
	colon := strings.IndexByte(word, ':')
	if colon <= 0 || !alnum[word[colon-1]] || byteAt(word, colon+1) == ':' {
		return false
	}
	user, password := word[skipBack(word, colon, dotted):colon], word[colon+1:]
	if isPlaceholder(password) || strings.Contains(password, "/") || inList(user, "mailto sip to from cc email masked") {
		return false
	}
	// Without a port or a path, name:ann42@example.com is as likely an address.
	if !driver && (!possiblePassword(password) || next != ':' && next != '/' && allIn(password, localBytes) && count(password, uppers) == 0) {
		return false
	}
	return s.add(start+colon+1, at, kindPassword)
}
