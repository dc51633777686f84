package lenient

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// yamlDocuments reads the documents of a YAML stream that are not empty. Lines
// in errors count from firstLine. The budget is the size that all the YAML of one
// text may still expand to.
func yamlDocuments(text string, firstLine int, budget *int) ([]Document, *Error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	if endsMidEntry(text) {
		return nil, errCutOff("YAML")
	}
	var base Document
	if repaired := repairLines(text, plainSpaces); repaired != text {
		text = repaired
		base.note("spacing", "No-break spaces in the YAML's layout were read as plain spaces.")
	}
	nodes, err := yamlNodes(text)
	if err != nil {
		repaired := repairLines(text, quoteValue)
		var again error
		if nodes, again = yamlNodes(repaired); again != nil {
			return nil, yamlError(again, repaired, firstLine)
		}
		base.note("quotes", "YAML values that needed quotes, such as those with a colon inside, were read as text.")
	}
	var docs []Document
	for _, node := range nodes {
		c := yamlConverter{Document: Document{Notes: append([]Note(nil), base.Notes...)}, budget: budget}
		c.Value = c.convert(node, 1)
		if c.err != nil {
			return nil, c.err
		}
		if c.Value.Kind != Null {
			docs = append(docs, c.Document)
		}
	}
	return docs, nil
}

func yamlNodes(text string) (nodes []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nodes, nil
		} else if err != nil {
			return nil, err
		}
		nodes = append(nodes, document.Content...)
	}
}

// yamlError rewrites the library's error, since that may quote the input.
func yamlError(err error, text string, firstLine int) *Error {
	said := err.Error()
	where, line := "", 0
	if n, _ := fmt.Sscanf(said, "yaml: line %d:", &line); n == 1 {
		where = fmt.Sprintf(" near line %d", firstLine-1+line)
	}
	advice := "check the indentation there, and put text in double quotes"
	switch {
	case strings.Contains(said, "unknown anchor"):
		advice = "an alias names no anchor; put text that starts with * in double quotes"
	case strings.Contains(said, "unexpected end of stream"):
		return errCutOff("YAML")
	case strings.Contains(said, "exceeded max depth"):
		return errTooDeep()
	case strings.Contains(said, "control characters"):
		advice = "it holds control characters; remove them or send JSON"
	case strings.Contains(said, "escape"), strings.Contains(said, "hexdecimal"):
		advice = `a backslash inside double quotes must be written \\`
	case strings.Contains(text, "\n\t") || strings.Contains(said, "tab character"):
		advice = "a line is indented with a tab; indent with spaces"
	case strings.Count(text, "[")+strings.Count(text, "{") > strings.Count(text, "]")+strings.Count(text, "}"):
		advice = "a bracket is never closed, so it may be cut off; send it in full"
	}
	return &Error{Syntax, "The YAML is broken" + where + ": " + advice + "."}
}

type yamlConverter struct {
	Document
	budget *int
	err    *Error
}

func (c *yamlConverter) convert(n *yaml.Node, depth int) Value {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if *c.budget -= 1 + len(n.Value) + len(n.LineComment); *c.budget < 0 && c.err == nil {
		c.err = &Error{TooLarge, "With its aliases expanded, the YAML is larger than the limit of 1 MiB. Leave the repeats out."}
	}
	if n.Kind != yaml.ScalarNode && depth > MaxDepth && c.err == nil {
		c.err = errTooDeep()
	}
	switch {
	case c.err != nil:
		return Value{}
	case n.Kind == yaml.ScalarNode:
		return c.scalar(n)
	case n.Kind == yaml.MappingNode:
		return c.mapping(n, depth)
	}
	list := Value{Kind: List, Items: make([]Value, len(n.Content))}
	for i, item := range n.Content {
		list.Items[i] = c.convert(item, depth+1)
	}
	return list
}

func (c *yamlConverter) mapping(n *yaml.Node, depth int) Value {
	m := Value{Kind: Map, Items: make([]Value, 0, len(n.Content)/2)}
	var merged []Value
	for i := 0; i+1 < len(n.Content) && c.err == nil; i += 2 {
		keyNode, valueNode := n.Content[i], n.Content[i+1]
		if valueNode.Tag == "!!null" && keyNode.LineComment != "" {
			// In "order: #17", the comment is all the value there is.
			valueNode.LineComment = keyNode.LineComment
		}
		keyNode.LineComment = ""
		key, member := c.convert(keyNode, depth+1), c.convert(valueNode, depth+1)
		switch isMerge := keyNode.Tag == "!!merge"; {
		case key.Kind == List || key.Kind == Map:
			c.err = &Error{Syntax, "The YAML has a list or an object for a key, as an unfilled {{template}} does. Put text in double quotes."}
		case isMerge && member.Kind == Map:
			merged = append(merged, member.Items...)
		case isMerge && member.Kind == List:
			for _, source := range member.Items {
				merged = append(merged, source.Items...)
			}
		default:
			member.Key = key.Text
			m.Items = append(m.Items, member)
		}
	}
	if len(merged) == 0 {
		return m
	}
	// Of merged keys, a mapping's own win, and then the earliest.
	seen := make(map[string]bool, len(m.Items))
	for _, member := range m.Items {
		seen[member.Key] = true
	}
	for _, member := range merged {
		if !seen[member.Key] {
			seen[member.Key] = true
			m.Items = append(m.Items, member)
		}
	}
	return m
}

func (c *yamlConverter) scalar(n *yaml.Node) Value {
	v := Value{Kind: String, Text: n.Value}
	switch plain := n.Style == 0; {
	case n.Tag == "!!null":
		v.Kind = Null
	case n.Tag == "!!bool" && (strings.EqualFold(v.Text, "true") || strings.EqualFold(v.Text, "false")):
		v.Kind = Bool
	case plain && IsNumber(v.Text):
		v.Kind = Number
	case n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!"):
		v.Text = strings.TrimSpace(n.Tag + " " + v.Text)
		c.note("quotes", "A YAML value that starts with ! was read as text, not as a tag.")
	}
	if n.Style == 0 && hashIsText(v.Text, n.LineComment) {
		v.Kind, v.Text = String, strings.TrimSpace(v.Text+" "+n.LineComment)
		c.note("quotes", "A # inside a YAML value was read as text, not as a comment.")
	}
	return v
}

// hashIsText tells "order #17" and "ask in #ops" from a comment, which YAML would
// take them for, dropping the rest of the sentence.
func hashIsText(value, comment string) bool {
	if len(comment) < 2 || strings.ContainsAny(comment[1:2], " \t#") {
		return false
	}
	return strings.Contains(value, " ") || '0' <= comment[1] && comment[1] <= '9'
}
