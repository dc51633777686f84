package redact

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Config adapts a Redactor to one installation. The zero value gives the built-in rules.
type Config struct {
	// Patterns are more things to mask.
	Patterns []Pattern `yaml:"patterns" json:"patterns,omitempty"`
	// Keys are more sensitive key names. Case and separators do not matter, and a
	// name also matches as the last words of a longer key.
	Keys []string `yaml:"keys" json:"keys,omitempty"`
	// Allow lists exact values that are never masked.
	Allow []string `yaml:"allow" json:"allow,omitempty"`
	// Keep lists kinds of personal data to leave unmasked. A kind of secret is an error.
	Keep []string `yaml:"keep" json:"keep,omitempty"`
	// Secrets are the program's own credentials. They are masked wherever they stand,
	// plain or encoded, whatever Allow says. One of under 12 bytes is masked only as a
	// whole word. Empty strings are ignored.
	Secrets []string `yaml:"-" json:"-"`
}

// Pattern is an operator's own rule.
type Pattern struct {
	// Kind names the mask: up to 32 lower-case letters, digits and underscores.
	Kind string `yaml:"kind" json:"kind"`
	// Regexp is in the syntax of package regexp. If it has a group, only group 1 is masked.
	Regexp string `yaml:"regexp" json:"regexp"`
}

// New returns a Redactor for the configuration. The error lists every problem, each
// with its key, such as patterns[0].regexp.
func New(c Config) (*Redactor, error) {
	r := newRedactor()
	var problems []error
	for i, p := range c.Patterns {
		if p.Kind == "" || len(p.Kind) > maxKind || count(p.Kind, kindBytes) != len(p.Kind) {
			problems = append(problems, fmt.Errorf("patterns[%d].kind: %q must be 1 to %d lower-case letters, digits or underscores", i, p.Kind, maxKind))
		}
		re, err := regexp.Compile(p.Regexp)
		if err == nil && re.MatchString("") {
			err = fmt.Errorf("%q matches the empty string", p.Regexp)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("patterns[%d].regexp: %w", i, err))
		}
		r.kinds[p.Kind] = true
		r.patterns = append(r.patterns, pattern{p.Kind, re})
	}
	for i, key := range c.Keys {
		if !r.labels.insert(key, labelType{kind: kindSecret, rule: rulePassword, custom: true}) {
			problems = append(problems, fmt.Errorf("keys[%d]: %q has no letter or digit", i, key))
		}
	}
	for _, value := range c.Allow {
		r.allow[value] = true
	}
	for i, kind := range c.Keep {
		if !slices.Contains(personalKinds, kind) {
			problems = append(problems, fmt.Errorf("keep[%d]: %q is not a kind of personal data; use one of %s", i, kind, strings.Join(personalKinds, ", ")))
		}
		r.keep[kind] = true
	}
	for _, secret := range c.Secrets {
		// Decoding finds every other spelling, but leaves a plus sign as it is.
		if secret = strings.TrimSpace(secret); secret != "" {
			r.secrets = append(r.secrets, slices.Compact([]string{secret, url.QueryEscape(secret)})...)
		}
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	return r, nil
}

func newRedactor() *Redactor {
	r := &Redactor{
		labels:  newLabelTrie(),
		formats: newFormatIndex(),
		words:   newDictionary(),
		kinds:   map[string]bool{},
		keep:    map[string]bool{},
		allow:   map[string]bool{},
	}
	r.buffers.New = func() any { return new([]byte) }
	for _, kind := range slices.Concat(secretKinds, personalKinds) {
		r.kinds[kind] = true
	}
	for _, format := range tokenFormats {
		r.kinds[format.kind] = true
	}
	return r
}

// configured finds the program's own credentials and the operator's patterns.
func (s *scanner) configured() {
	for _, secret := range s.secrets {
		for at := 0; ; at += len(secret) {
			n := strings.Index(s.text[at:], secret)
			if n < 0 {
				break
			}
			at += n
			if len(secret) >= minEmbedded || wholeWord(s.text, at, at+len(secret)) {
				s.record(at, at+len(secret), kindCredential)
			}
		}
	}
	for _, p := range s.patterns {
		for _, m := range p.re.FindAllStringSubmatchIndex(s.text, -1) {
			if len(m) > 2 {
				m = m[2:]
			}
			s.record(m[0], m[1], p.kind)
		}
	}
}

// minEmbedded is the length from which a credential cannot be a part of a word by chance.
const minEmbedded = 12

// wholeWord reports whether text[start:end] is no part of a longer word or snake_case name.
func wholeWord(text string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:start])
	after, _ := utf8.DecodeRuneInString(text[end:])
	inWord := func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	return !inWord(before) && !inWord(after)
}

// customValue masks what an operator's key holds in text that was once structured: a whole
// object or list, or the rest of the line after "key: ". The rules for passwords would
// leave a value that reads as words or as a path.
func (s *scanner) customValue(l label, start int, b binding) bool {
	text := s.text
	if start < s.customEnd {
		return true
	}
	_, end, inQuotes := quoted(text, start)
	wholeString := inQuotes && (end >= len(text) || s.endsClause(end+1))
	switch {
	case s.maskLen(text[start:]) > 0:
		return false
	case oneOf(text[start], "{[") && !endsLine(text, start+1):
		end = nestedEnd(text, start)
	case b == byColon && strings.HasPrefix(text[l.end:], ": ") && !wholeString:
		for end = start; end < len(text) && text[end] != '\n'; end++ {
			if prefixLen(text[end:], "; ", ", ") > 0 && s.startsPair(end+2) {
				break
			}
		}
	default:
		return false
	}
	s.customEnd = end
	v := strings.TrimSpace(text[start:end])
	return isBlank(v) || isPlaceholder(v) && !strings.Contains(v, ":") || s.add(start, start+len(v), l.kind)
}

// nestedEnd returns the end of the JSON object or list that opens at i, or of its line if it is cut short.
func nestedEnd(text string, i int) int {
	for depth := 0; i < len(text) && text[i] != '\n'; i++ {
		switch text[i] {
		case '"':
			_, i, _ = quoted(text, i)
			if byteAt(text, i) != '"' {
				return i
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return i
}
