package shell

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
)

var (
	forgeReads  = setOf(`view list status diff checks watch`)
	forgeLocal  = setOf(`checkout clone download`)
	forgeNouns  = map[string]string{"pr": "pull request", "mr": "merge request", "issue": "issue", "release": "release", "repo": "repository", "gist": "gist"}
	forgeWrites = setOf(`create merge close reopen edit comment review ready delete upload run rerun cancel set fork enable disable`)
	// graphQLRead matches a GraphQL document that is given whole and is a query.
	graphQLRead = regexp.MustCompile(`^query=\s*(?:query\b|\{)`)
	// longID matches ids such as a comment's, so that replies to many count as one kind of request.
	longID   = regexp.MustCompile(`\b\d{7,}\b`)
	mutation = regexp.MustCompile(`\bmutation\b`)
)

// forge reads GitHub's and GitLab's command-line clients.
func (c *command) forge() {
	words := append(c.operands("-R", "--repo", "-X", "--method", "-H", "-f", "-F", "-q", "--jq"), "", "", "")
	group, action, number := words[0], words[1], words[2]
	noun := forgeNouns[group]
	if strings.Trim(number, "0123456789") != "" {
		number = ""
	}
	switch {
	case group == "api":
		c.forgeAPI(action)
	case forgeReads[action], group == "search", group == "status", c.has("--help"):
	case forgeLocal[action]:
		c.add(draft.ChangeLocal, "run", c.program+" "+group+" "+action)
	case !forgeWrites[action]:
		c.unknown()
	case noun == "" || action == "ready" || c.has("--auto", "--disable-auto"):
		c.remote("run", strings.TrimSpace(c.program+" "+group+" "+action+" "+number))
	case action == "comment":
		c.remote("comment on", strings.TrimSpace(noun+" "+number))
	default:
		c.remote(action, strings.TrimSpace(noun+" "+number))
	}
}

func (c *command) forgeAPI(endpoint string) {
	method := "GET"
	if c.has("-f", "-F", "--field", "--raw-field", "--input") {
		method = "POST"
	}
	method = strings.ToUpper(append(c.values("-X", "--method"), method)[0])
	isQuery := endpoint == "graphql" && c.matches(graphQLRead) && !c.matches(mutation)
	if method != "GET" && !isQuery {
		c.remote("send", method+" "+longID.ReplaceAllString(endpoint, "…"))
	}
}

func (c *command) curl() {
	method := "GET"
	sendsData := slices.ContainsFunc(c.args, func(arg string) bool { return strings.HasPrefix(arg, "--data") || strings.HasPrefix(arg, "--form") })
	if (sendsData || c.has("-d", "-F", "-T", "--json", "--upload-file")) && !slices.Contains(c.args, "-G") {
		method = "POST"
	}
	for i, arg := range c.args {
		// -X may end a cluster of options, as in -sX POST.
		if _, attached, ok := strings.Cut(shortOptions.FindString(arg), "X"); ok {
			method = append(c.args[i+1:len(c.args):len(c.args)], "")[0]
			if attached != "" {
				method = attached
			}
		}
	}
	method = strings.ToUpper(append(c.values("--request"), method)[0])
	outputs := c.values("-o", "--output")
	c.write(outputs...)
	switch host := c.host(); {
	case method != "GET" && method != "HEAD" && (host == "localhost" || host == "127.0.0.1"):
		c.add(draft.ChangeUnknown, "send", method+" to "+host)
	case method != "GET" && method != "HEAD":
		if !c.has("-f", "--fail", "--fail-with-body") {
			c.at = c.at.ignoringExit() // curl exits with 0 whatever the server answers.
		}
		c.remote("send", method+" to "+host)
	case c.has("-O", "-K", "-c", "-D", "-Q", "--remote-name", "--config"), c.has("-o") && len(outputs) == 0:
		c.unknown()
	}
}

// host returns the host of the first URL among the arguments. A URL's path may hold a secret.
func (c *command) host() string {
	for _, arg := range c.args {
		if u, err := url.Parse(arg); err == nil && strings.HasPrefix(u.Scheme, "http") && u.Hostname() != "" {
			return u.Hostname()
		}
	}
	return "a server"
}

var sqlWrite = regexp.MustCompile(`(?i)(?:^|;)\s*(insert|update|delete|drop|alter|truncate|create|grant|revoke)\s`)

// database reads a SQL client. Only plain SELECTs count as reads.
func (c *command) database() {
	statements := c.values("-c", "--command", "-e", "--execute")
	if operands := c.operands(); c.program == "sqlite3" && len(operands) > 1 {
		statements = operands[1:]
	}
	if c.input != "" {
		statements = append(statements, c.input)
	}
	write := sqlWrite.FindStringSubmatch(strings.Join(statements, ";"))
	switch {
	case write != nil:
		c.remote("run", strings.ToUpper(write[1])+" with "+c.program)
	case len(statements) == 0, c.has("-f", "--file", "-o"), slices.ContainsFunc(statements, func(sql string) bool { return !draft.IsPlainSelect(sql) }):
		c.add(draft.ChangeUnknown, "run", c.program)
	}
}
