package draft

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
)

// Error classes beside the method's own. They serve as reason codes too.
const (
	classTimeout     = "timeout"
	classInterrupted = "interrupted"
	classUnavailable = "unavailable"
	classRateLimited = "rate_limited"
	classNotFound    = "not_found"
	// ClassToolError is for an error that fits no other class.
	ClassToolError = "tool_error"
)

// status matches an HTTP status code after a word such as "status", so that
// "the total is 403" does not match.
func status(code string) string {
	return `(?:http(?:/[\d.]+)?|status|code|error|returned|response)\W{0,3}` + code + `\b|^` + code + `\b`
}

// classes are tried in order. An error that mentions both a timeout and a denied
// permission counts as a timeout, because the call may have run.
var classes = []struct {
	name    string
	pattern *regexp.Regexp
}{
	{card.CodeApprovalRequired, regexp.MustCompile(`requested permissions? to|permission prompt|(?:doesn.t|does not) want to (?:proceed|take)|` +
		`tool execution was not approved|permission for this tool use was denied|(?:user|person|human|reviewer) (?:rejected|denied|declined|refused)|(?:rejected|denied) by (?:the )?user|approval[ _](?:is )?(?:required|needed)|` +
		`(?:requires?|needs?|awaiting|waiting for|pending) (?:\S+ ){0,2}approval`)},
	{classTimeout, regexp.MustCompile(`timed?[ _-]?out|deadline[ _]?exceeded|` + status(`(?:408|504)`))},
	{classInterrupted, regexp.MustCompile(`interrupt|abort|killed|(?:context|request|operation|call) (?:was )?cancell?ed|broken pipe|\beof\b|` +
		`conn\w* ?(?:was )?(?:reset|closed|lost|dropped|error)|disconnected|hang up|network ?error|no response|partial|` +
		`fetch failed|failed to fetch|error: terminated|socket|other side closed`)},
	{card.CodePermissionDenied, regexp.MustCompile(`permission ?(?:error|_?denied)|permission to .* denied|access ?(?:is |_)?denied|forbidden|` +
		`unauthori[sz]ed|not authori[sz]ed|operation not permitted|(?:insufficient|missing|no|have|lacks?) (?:\S+ )?(?:permission|privilege|scope)|` +
		`\beacces\b|\beperm\b|` + status(`40[13]`))},
	{classRateLimited, regexp.MustCompile(`rate[ _-]?limit|too many requests|` + status(`429`))},
	{classUnavailable, regexp.MustCompile(`internal (?:server )?error|server error|bad gateway|service unavailable|conn\w* ?refused|` + status(`5\d\d`))},
	{card.CodeRequiredInputMissing, regexp.MustCompile(`missing (?:\S+ )?required|required \S+ (?:\S+ )?(?:is )?missing|field required|` +
		`(?:parameter|argument|field) \S+ is (?:required|missing)`)},
	{classNotFound, regexp.MustCompile(`not[ _]found|no such |does not exist|` + status(`404`))},
}

// Classify names the kind of an error from its text.
func Classify(message string) string {
	message = strings.ToLower(keyLines(markup.ReplaceAllString(message, "")))
	for _, class := range classes {
		if class.pattern.MatchString(message) {
			return class.name
		}
	}
	return ClassToolError
}

var crashed = regexp.MustCompile(`(?i)traceback \(most recent|^panic:|exception\b|unexpected (?:error|token|end)|unknown error|` +
	`\b(?:key|index|type|attribute|reference|syntax|runtime|os|io|read|write|\w*decode|\w*protocol) ?error\b|has no attribute|cannot read propert|\balready (?:wrote|sent|applied) \d|\b\d+ of \d+\b`)

func mayStillRun(class string) bool { return class == classTimeout || class == classInterrupted }

// mayHaveStarted reports whether a failed call may have got some way before it failed.
func mayHaveStarted(class, output string) bool {
	return mayStillRun(class) || class == classUnavailable ||
		strings.HasPrefix(output, "Exit code") || class == ClassToolError && (strings.TrimSpace(output) == "" || crashed.MatchString(head(output)))
}

var (
	refusalWords = regexp.MustCompile(`(?i)^(?:errors?\b|invalid |insufficient |ошибка|не удалось|невозможно|[45]\d\d (?-i:[A-Z]))|` +
		`\pL (?:failed|not found|not allowed|not approved|declined|denied|refused|rejected)(?:[:.!]|$)|\b(?:cannot|could not) be |` +
		`\btimed out\b|\b(?:was|were) not\b|\b(?:call|execution)\b.* cancell?ed|cancell?ed by (?:the )?user|\buser cancell?ed`)
	refusalStatus = regexp.MustCompile(`(?i)^(?:fail(?:ed|ure)?|declined|denied|timed?_?out|not_(?:found|allowed|approved)|\w+_(?:failed|denied)|[45]\d\d)$`)
	waitingStatus = regexp.MustCompile(`(?i)^(?:requires_\w+|\w+_(?:required|approval|confirmation))$`)
	noOpWords     = regexp.MustCompile(`(?i)\balready\b|^(?:no|not|do not|don.t)\b|^nothing (?:to|was)\b|\bdo(?:es)? not have\b`)
)

// refusesWrite reports whether a result with no sign of an error still says that
// a write did not happen. From a read, the same words would be data.
func refusesWrite(output string) bool {
	if f := fields(output); f != nil {
		return refusalStatus.MatchString(string(cmp.Or(f["statusCode"], f["status_code"], f["status"])))
	}
	remark := shortRemark(output)
	return refusalWords.MatchString(remark) || Classify(remark) == card.CodeApprovalRequired
}

// isNoOp reports whether a write's result hints that there was nothing to do, or that it is not done yet.
func isNoOp(output string) bool {
	return noOpWords.MatchString(shortRemark(output)) || waitingStatus.MatchString(string(fields(output)["status"]))
}

// shortRemark returns the first line of a result if that is one short remark which
// does not mention success, and otherwise nothing.
func shortRemark(output string) string {
	line, _, _ := strings.Cut(head(strings.TrimSpace(output)), "\n")
	if len(line) > 200 || !isScalar(text(line)) || strings.Contains(strings.ToLower(line), "success") {
		return ""
	}
	return strings.TrimSpace(line)
}

// head returns the start of an output, which is where a tool reports how it ended.
func head(output string) string { return output[:min(len(output), 1000)] }

var (
	markup    = regexp.MustCompile(`</?(?:tool_use_error|error|output)>|\x1b\[[0-9;]*[A-Za-z]`)
	errorLine = regexp.MustCompile(`(?i)error|fail|fatal|denied|exception`)
)

// keyLines cuts an error down to the lines that say what went wrong: the first, and
// the last that mentions a failure, as stack traces and shells put it at the end.
func keyLines(output string) string {
	lines := slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool {
		return strings.TrimSpace(line) == ""
	})
	switch {
	case len(lines) <= 2 || strings.HasPrefix(lines[0], "{"):
		return oneLine(strings.Join(lines, " "))
	case strings.HasPrefix(lines[0], "Traceback"):
		return oneLine(lines[len(lines)-1])
	}
	cause := lines[len(lines)-1]
	for _, line := range slices.Backward(lines[max(1, len(lines)-50):]) {
		if errorLine.MatchString(line) {
			cause = line
			break
		}
	}
	return oneLine(lines[0] + " … " + cause)
}
