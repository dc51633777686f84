package draft

import (
	"regexp"
	"slices"
	"strings"
)

var (
	sqlLiteralOrComment = regexp.MustCompile(`'[^'\\]*'|--\s[^\n]*|/\*[^!][^*]*\*/`)
	sqlRead             = regexp.MustCompile(`^[\s(]*(?:select|with|show|explain|describe)\b[^;]*;?\s*$`)
	sqlWriteKeyword     = regexp.MustCompile(`\b(?:insert|update|delete|merge|into|create|drop|alter|truncate|grant|revoke|call|exec|execute|set|lock|next\s+value)\b`)
	sqlCall             = regexp.MustCompile(`(\w+)["\x60\]]?\s*\(`)
	// sqlHarmless are the keywords and built-in functions that may stand before a
	// bracket. Any other function could write, as nextval does.
	sqlHarmless = setOf(`select from where and or not in as on join using exists any all over filter by having when then else union values
		count sum avg min max abs round floor ceil coalesce nullif ifnull cast extract lower upper length trim substr substring concat
		now date date_trunc strftime to_char year month day distinct row_number rank lag lead string_agg array_agg group_concat`)
)

// IsPlainSelect reports whether sql is one statement that only reads.
func IsPlainSelect(sql string) bool {
	sql = sqlLiteralOrComment.ReplaceAllString(strings.ToLower(sql), " ")
	unknownFunction := func(call []string) bool { return !sqlHarmless[call[1]] }
	return sqlRead.MatchString(sql) && !sqlWriteKeyword.MatchString(sql) &&
		!slices.ContainsFunc(sqlCall.FindAllStringSubmatch(sql, -1), unknownFunction)
}

var (
	databaseWords = setOf(`query sql db database graphql cypher`)
	statementKeys = setOf(`q query queries sql statement statements stmt command input pipeline`)
	// writeStatement finds a statement that writes among the terms of a search.
	writeStatement = regexp.MustCompile(`(?is)\b(?:(?:insert|replace|merge)\s+(?:\w+\s+){0,2}into|update\s.{1,200}?\sset\s|delete\s+from|` +
		`(?:drop|alter|create|truncate)\s+(?:table|index|view|database|schema))|^\s*mutation\b`)
)

// statements returns the arguments of a database tool that could be statements.
func statements(arguments string, args map[string]text) []string {
	if args == nil {
		return []string{arguments}
	}
	var found []string
	for key, value := range args {
		if statementKeys.anyOf(words(key)) && !strings.HasSuffix(strings.ToLower(key), "id") || strings.ContainsAny(string(value), " \t\n{") {
			found = append(found, string(value))
		}
	}
	return found
}
