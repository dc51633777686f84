package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/handoff-pipeline/handoff/internal/charset"
	"github.com/handoff-pipeline/handoff/redact"
	"github.com/handoff-pipeline/handoff/stages"
)

// Options adapt loading to the command that asks.
type Options struct {
	// Offline lets variables be unset, for commands that need routes and no credentials.
	Offline bool
	// Secrets are credentials from outside the file, to be masked like those in it.
	Secrets []string
}

// Load reads a configuration file. An empty path gives the defaults, which print
// cards to the console. The error lists every problem with its line and key, and
// quotes no secret.
func Load(path string, opts Options) (*Config, error) {
	var data []byte
	if path != "" {
		var err error
		if data, err = os.ReadFile(path); err != nil {
			return nil, fmt.Errorf("read the configuration: %w", err)
		}
		// An empty file is likely a failed write, and the defaults would stop all delivery.
		if len(bytes.TrimSpace(data)) == 0 {
			return nil, fmt.Errorf("%s is empty; to run with the defaults, name no file", path)
		}
	}
	return Parse(path, data, opts)
}

// Parse is [Load] for a file that has been read.
func Parse(name string, data []byte, opts Options) (*Config, error) {
	root, err := document(data)
	if err != nil {
		return nil, fmt.Errorf("%s%w", name, err)
	}
	c, d := defaults(), &decoder{file: name, offline: opts.Offline, lines: map[string]int{}, unchecked: map[string]bool{}}
	if root != nil {
		d.decode(root, reflect.ValueOf(c).Elem(), "")
	}
	c.fillDefaults()
	if len(d.problems) == 0 { // A misspelt key would also be reported as a missing one.
		c.check(d)
	}
	c.Redact.Secrets = slices.DeleteFunc(slices.Concat(opts.Secrets, d.secrets), func(s string) bool { return s == "" })
	if c.Redactor, err = redact.New(c.Redact); err != nil {
		for line := range strings.Lines(err.Error()) {
			key, problem, _ := strings.Cut(strings.TrimSpace(line), ": ")
			d.report("redact."+key, "%s", problem)
		}
	}
	if len(d.problems) > 0 {
		return nil, d.err()
	}
	secretsOnly := c.Redact
	secretsOnly.Keep = redact.PersonalKinds()
	if c.SecretRedactor, err = redact.New(secretsOnly); err != nil {
		return nil, err
	}
	return c, c.publish()
}

var yamlLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// document returns the file's one YAML document, or nil for an empty file. The
// caller puts the file's name in front of an error.
func document(data []byte) (*yaml.Node, error) {
	text, _, err := charset.Decode(data)
	if err != nil {
		return nil, fmt.Errorf(": %w", err)
	}
	var root *yaml.Node
	for parser := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		switch err := parser.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(text, err)
		case doc.Content[0].Tag == "!!null":
		case root != nil:
			return nil, fmt.Errorf(":%d: a second YAML document begins here, and the configuration is one", doc.Line)
		default:
			root = doc.Content[0]
		}
	}
}

func syntaxError(text []byte, err error) error {
	message, place := err.Error(), ""
	if m := yamlLine.FindStringSubmatch(message); m != nil {
		message, place = message[len(m[0]):], ":"+cmp.Or(m[1], "1")
	}
	if strings.HasPrefix(message, "unknown anchor") { // The parser would quote the value.
		message = "a value begins with *; put it in quotes"
	}
	for i, line := range bytes.Split(text, []byte("\n")) {
		switch start := bytes.TrimLeft(line, " "); {
		case bytes.HasPrefix(start, []byte("\t")):
			return fmt.Errorf(":%d: this line is indented with a tab, and YAML takes only spaces", i+1)
		case bytes.HasPrefix(start, []byte("```")):
			return fmt.Errorf(":%d: this line is a Markdown fence; keep only what is between the fences", i+1)
		case bytes.ContainsRune(line, '\u00a0') && !bytes.HasPrefix(start, []byte("#")):
			return fmt.Errorf(":%d: this line has a no-break space, as text copied from a page may; type a plain one", i+1)
		}
	}
	if bytes.Contains(text, []byte("${")) && strings.Contains(message, "did not find expected ','") {
		message += `; inside { } or [ ], put a variable in quotes: "${NAME}"`
	}
	return fmt.Errorf("%s: this is not valid YAML: %s", place, message)
}

// fillDefaults fills in the defaults that depend on other keys.
func (c *Config) fillDefaults() {
	if len(c.Destinations) == 0 {
		c.Destinations = map[string]Destination{consoleName: {Console: true}}
	}
	for name, dest := range c.Destinations {
		dest.Language, dest.Format = strings.ToLower(dest.Language), strings.ToLower(dest.Format)
		if dest.Fallback != "" && dest.FallbackAfter == 0 {
			dest.FallbackAfter = defaultFallbackAfter
		}
		c.Destinations[name] = dest
	}
	if len(c.Routes) == 0 {
		c.Routes = []stages.Route{{To: c.DestinationNames()}}
	}
	for i := range c.Routes {
		c.Routes[i].Changed = normalizeChanged(c.Routes[i].Changed)
	}
	for i := range c.Enrich {
		c.Enrich[i].When.Changed = normalizeChanged(c.Enrich[i].When.Changed)
	}
	c.fillAccessDefaults()
	if c.SMTP != nil {
		c.SMTP.TLS = strings.ToLower(c.SMTP.TLS)
	}
	c.PublicURL, c.Storage.Sync = strings.TrimRight(c.PublicURL, "/"), strings.ToLower(c.Storage.Sync)
}

func normalizeChanged(text string) string {
	if value, ok := parseBool(text); ok {
		return strconv.FormatBool(value)
	}
	return strings.ToLower(text)
}

// DestinationNames returns the names of the destinations, sorted.
func (c *Config) DestinationNames() []string { return slices.Sorted(maps.Keys(c.Destinations)) }
