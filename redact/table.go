package redact

import "strings"

const (
	maxColumns = 32
	maxHeader  = 400
)

// column masks the cells under a label that heads a column of a Markdown, SQL or CSV
// table. It handles all the table's columns at once, and reports whether there was one.
func (s *scanner) column(l label) bool {
	text := s.text
	if l.end <= s.tableEnd {
		return l.end <= s.headerEnd
	}
	delimiter := byteAt(text, skip(text, l.end, cellPadding))
	if delimiter == '\n' || delimiter == '\r' {
		delimiter = byteAt(text, skipBack(text, skipBack(text, l.start, urlSafe), cellPadding)-1)
	}
	if name := skipBack(text, l.start, envBytes); !oneOf(delimiter, "|,;\t") {
		// Command-line tools print titles in capitals, and align the columns with spaces.
		if !strings.HasSuffix(text[:name], "  ") || !allIn(text[name:l.end], envBytes) {
			return false
		}
		delimiter = ' '
	}
	from := max(0, l.start-maxHeader)
	start := from + strings.LastIndexByte(text[from:l.start], '\n') + 1
	end := lineEnd(text[:min(len(text), start+2*maxHeader)], l.end)
	if byteAt(text, end) != '\n' {
		return false
	}
	var types [maxColumns]labelType
	below := ahead(text, end+1)
	below = below[:lineEnd(below, 0)]
	separated := strings.Contains(below, "--") && allIn(below, separatorRowBytes)
	columns, ok := s.header(text[start:end], delimiter, separated, &types)
	if !ok {
		return false
	}
	rows := 0
	for at := end; at < len(text); {
		row := at + 1
		at = lineEnd(text, row)
		if at > row && allIn(text[row:at], separatorRowBytes) {
			rows++
			continue
		}
		if rows == 0 && columns == 2+2*strings.Count(text[start:start+1], "|") && oneOf(delimiter, "|\t") {
			break // two columns with no separator row are keys and values
		}
		if !s.row(row, at, delimiter, types[:columns]) {
			break
		}
		rows++
		s.headerEnd, s.tableEnd = end, at
	}
	s.tableEnd = max(s.tableEnd, end)
	return s.headerEnd == end
}

var (
	cellPadding       = setOf(" \"")
	separatorRowBytes = setOf("-+|=: \r")
)

// header reads the label types of a table's columns. Every cell must be a short title. Spaces
// around the delimiters also occur in sentences and in rows of data, so such a header
// needs a separator row under it, or commas between single words.
func (s *scanner) header(line string, delimiter byte, separated bool, types *[maxColumns]labelType) (int, bool) {
	maxSpaces := 3
	if !separated && strings.Contains(line, string(delimiter)+" ") {
		capitals := delimiter == ' ' && count(line, lowers) == 0
		if delimiter != ',' && !capitals || blanks[line[0]] {
			return 0, false
		}
		maxSpaces = 0
	}
	for n, start := 0, 0; n < maxColumns; n++ {
		end := cellEnd(line, start, delimiter)
		title := strings.Trim(line[start:end], " \"\r")
		if n == 0 {
			title = strings.TrimSpace(title[strings.LastIndexByte(title, ':')+1:])
		}
		if title == "" && n > 0 && delimiter != '|' {
			return 0, false // a list in source code
		}
		if len(title) > 40 || strings.Count(title, " ") > maxSpaces || count(title, digits) > 1 || strings.ContainsAny(title, "=:{(") {
			return 0, false
		}
		types[n] = s.classifyKey(title)
		start = end + 1
		if start > len(line) {
			return n + 1, true
		}
	}
	return 0, false
}

// row masks the sensitive cells of text[start:end], if it has one cell for each column.
func (s *scanner) row(start, end int, delimiter byte, types []labelType) bool {
	text := s.text[:end]
	cells := 0
	for i := start; i <= end; i = cellEnd(text, i, delimiter) + 1 {
		cells++
	}
	if cells != len(types) || strings.Contains(text[start:], `":`) { // the next member of a JSON object
		return false
	}
	last := s.last
	for _, t := range types {
		stop := cellEnd(text, start, delimiter)
		cell := strings.TrimLeft(text[start:stop], " \"`")
		from := stop - len(cell)
		cell = strings.TrimRight(cell, " \"`\r")
		if s.sensitiveCell(t, cell) {
			s.add(from, from+len(cell), t.kind)
		}
		start = stop + 1
	}
	s.last = last
	return true
}

// sensitiveCell reports whether to mask a cell. A column titled "pass" may also hold test results.
func (s *scanner) sensitiveCell(t labelType, cell string) bool {
	if t.rule == rulePassword && t.ambiguous && !possiblePassword(cell) {
		return false
	}
	return s.sensitive(t, cell) && !isPlaceholder(cell) && !s.words.isMessage(cell)
}

// insert masks the sensitive columns in the first row of an SQL statement, given the end of INSERT INTO.
func (s *scanner) insert(i int) {
	_, rest, _ := strings.Cut(ahead(s.text, i), "(")
	columns, rest, _ := strings.Cut(rest, ")")
	keyword, rest, ok := strings.Cut(rest, "(")
	if !ok || !strings.EqualFold(strings.TrimSpace(keyword), "values") {
		return
	}
	i += len(ahead(s.text, i)) - len(rest)
	for column := range strings.SplitSeq(columns, ",") {
		i = skip(s.text, i, listGap)
		start, end, inQuotes := quoted(s.text, i)
		if !inQuotes {
			i += max(0, strings.IndexByte(ahead(s.text, i), ','))
			continue
		}
		if t := s.classifyKey(column); s.sensitive(t, s.text[start:end]) {
			s.add(start, end, t.kind)
		}
		i = min(end+1, len(s.text))
	}
}

func cellEnd(line string, i int, delimiter byte) int {
	if byteAt(line, i) == '"' {
		i += 1 + strings.IndexByte(line[i+1:], '"')
	}
	if delimiter == ' ' {
		if n := strings.Index(line[i:], "  "); n >= 0 {
			return skipAll(line, i+n, blanks) - 1
		}
	} else if n := strings.IndexByte(line[i:], delimiter); n >= 0 {
		return i + n
	}
	return len(line)
}
