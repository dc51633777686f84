package config

import (
	"cmp"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/handoff-pipeline/handoff/internal/charset"
	"github.com/handoff-pipeline/handoff/internal/secret"
)

// decoder fills a struct from YAML nodes. Unlike the library's decoder, it reports
// every problem at once, suggests the nearest valid spelling, and never quotes a
// value, which may be a secret.
type decoder struct {
	file    string
	offline bool
	// lines gives the line of each key path that was read.
	lines map[string]int
	// unchecked holds the paths whose value needs a variable that is unset, offline.
	unchecked map[string]bool
	// secrets holds every credential that was read.
	secrets  []string
	problems []problem
	steps    int
}

// maxSteps stops aliases that refer to themselves or expand exponentially.
const maxSteps = 1_000_000

func (d *decoder) decode(n *yaml.Node, v reflect.Value, path string) {
	n = d.resolve(n)
	if n == nil || n.Tag == "!!null" {
		return
	}
	if d.lines[path] == 0 {
		d.lines[path] = n.Line
	}
	switch target := v.Addr().Interface().(type) {
	case *secret.Value:
		*target = d.secret(n, path)
		d.secrets = append(d.secrets, target.Reveal())
		return
	case *secret.Header:
		target.Value = d.secret(n, path)
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.decode(n, v.Elem(), path)
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			d.time(n, v, path)
			return
		}
		fields := fieldsOf(v)
		d.each(n, path, func(key, path string, value *yaml.Node) {
			if field, ok := fields[key]; ok {
				d.decode(value, field, path)
			} else {
				d.report(path, "unknown key; %s", suggest(key, slices.Sorted(maps.Keys(fields))))
			}
		})
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		d.each(n, path, func(key, path string, value *yaml.Node) {
			element := reflect.New(v.Type().Elem()).Elem()
			d.decode(value, element, path)
			v.SetMapIndex(reflect.ValueOf(key), element)
		})
	case reflect.Slice:
		items := n.Content
		if n.Kind != yaml.SequenceNode { // One item may stand for a list.
			items = []*yaml.Node{n}
		}
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		for i, item := range items {
			d.decode(item, v.Index(i), index(path, i))
		}
	default:
		d.scalar(n, v, path)
	}
}

func (d *decoder) secret(n *yaml.Node, path string) secret.Value {
	var text string
	d.scalar(n, reflect.ValueOf(&text).Elem(), path)
	return secret.New(text)
}

// time reads a time in RFC 3339, or a date, which begins at midnight UTC.
func (d *decoder) time(n *yaml.Node, v reflect.Value, path string) {
	var text string
	d.scalar(n, reflect.ValueOf(&text).Elem(), path)
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			v.Set(reflect.ValueOf(t))
			return
		}
	}
	d.report(path, "expected a date such as 2027-03-31, or a time such as 2027-03-31T18:00:00Z")
}

func (d *decoder) resolve(n *yaml.Node) *yaml.Node {
	d.steps++
	if d.steps >= maxSteps {
		if d.steps == maxSteps {
			d.report("", "its aliases make the configuration endless")
		}
		return nil
	}
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// each visits the keys of a mapping, and then those that it merges in with <<.
func (d *decoder) each(n *yaml.Node, path string, visit func(key, path string, value *yaml.Node)) {
	seen := map[string]*yaml.Node{}
	for pending := []*yaml.Node{n}; len(pending) > 0; pending = pending[1:] {
		m := d.resolve(pending[0])
		switch {
		case m == nil:
			return
		case m.Kind == yaml.SequenceNode && m != n:
			pending = append(pending, m.Content...)
			continue
		case m.Kind != yaml.MappingNode:
			d.report(path, "expected keys with values here, as in `key: value`")
			return
		}
		for pair := range slices.Chunk(m.Content, 2) {
			key, value := pair[0], pair[1]
			at := strings.TrimPrefix(path+"."+key.Value, ".")
			switch first := seen[key.Value]; {
			case key.Tag == "!!merge":
				pending = append(pending, value)
			case first == m:
				before := d.lines[at]
				d.lines[at] = key.Line
				d.report(at, "this key was already given on line %d", before)
			case first == nil:
				seen[key.Value], d.lines[at] = m, key.Line
				visit(key.Value, at, value)
			}
		}
	}
}

func fieldsOf(v reflect.Value) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for field, value := range v.Fields() {
		switch name, options, _ := strings.Cut(field.Tag.Get("yaml"), ","); {
		case options == "inline":
			maps.Copy(fields, fieldsOf(value))
		case name != "" && name != "-":
			fields[name] = value
		}
	}
	return fields
}

func (d *decoder) scalar(n *yaml.Node, v reflect.Value, path string) {
	if n.Kind != yaml.ScalarNode {
		d.report(path, "expected a single value here")
		return
	}
	text := strings.TrimSpace(d.expand(n.Value, path))
	if v.Kind() == reflect.String {
		v.SetString(text)
		return
	}
	if d.unchecked[path] {
		return
	}
	switch {
	case v.Type() == reflect.TypeFor[time.Duration]():
		if duration, ok := ParseDuration(text); ok {
			v.SetInt(int64(duration))
		} else {
			d.report(path, "expected a time with its unit, such as 90s, 15m, 2h or 7d")
		}
	case v.Kind() == reflect.Bool:
		if value, ok := parseBool(text); ok {
			v.SetBool(value)
		} else {
			d.report(path, "expected true or false")
		}
	case v.CanInt():
		if value, err := strconv.ParseInt(text, 10, 32); err == nil && value >= 0 {
			v.SetInt(value)
		} else {
			d.report(path, "expected a whole number, zero or more")
		}
	default:
		if value, err := strconv.ParseFloat(text, 64); err == nil && value >= 0 && !math.IsInf(value, 0) {
			v.SetFloat(value)
		} else {
			d.report(path, "expected a number, zero or more, such as 0.5")
		}
	}
}

var variable = regexp.MustCompile(`\$?\$\{(?:([A-Za-z_]\w*)(:-[^}]*)?|file:([^}]+))\}`)

// expand reads ${NAME} and ${NAME:-default} from the environment, and ${file:PATH}
// from a file. $${NAME} is the text itself.
func (d *decoder) expand(text, path string) string {
	return variable.ReplaceAllStringFunc(text, func(whole string) string {
		m := variable.FindStringSubmatch(whole)
		switch value := os.Getenv(m[1]); {
		case strings.HasPrefix(whole, "$$"):
			return whole[1:]
		case m[3] != "":
			return cmp.Or(d.readFile(m[3], path), whole)
		case value != "":
			return value
		case m[2] != "":
			return m[2][len(":-"):]
		case d.offline:
			d.unchecked[path] = true
		default:
			d.report(path, "the environment variable %s is empty or not set", m[1])
		}
		return whole
	})
}

// readFile returns the text of a file, whose name may be relative to the configuration's.
func (d *decoder) readFile(name, path string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(filepath.Dir(d.file), name)
	}
	data, err := os.ReadFile(name)
	if err == nil {
		data, _, err = charset.Decode(data)
	}
	text := strings.TrimSpace(string(data))
	switch {
	case err != nil && d.offline:
		d.unchecked[path] = true
	case err != nil:
		d.report(path, "cannot read its file: %s", err)
	case text == "":
		d.report(path, "its file, %s, is empty", name)
	}
	return text
}

func parseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

// ParseDuration also accepts days. It refuses capitals, since 1M may mean a month.
func ParseDuration(text string) (time.Duration, bool) {
	text = strings.ReplaceAll(text, " ", "")
	var total time.Duration
	if days, rest, ok := strings.Cut(text, "d"); ok {
		n, err := strconv.ParseUint(days, 10, 16)
		total, text = time.Duration(n)*24*time.Hour, rest
		if err != nil || rest == "" {
			return total, err == nil
		}
	}
	rest, err := time.ParseDuration(text)
	if err != nil || rest < 0 {
		return 0, false
	}
	return total + rest, true
}

func index(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }
