package slacktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Content is what a person makes of a message or a modal.
type Content struct {
	// Words is the text of the blocks, a line or more for each.
	Words   string
	Buttons []Button
	// Pings lists who is notified, as "@U0123ABCD", "!here" or "!subteam^S0123ABCD".
	Pings []string
	// Links lists the addresses that can be clicked.
	Links []string

	hasRich, onlyRich bool
}

// Button is a button of a message.
type Button struct {
	ActionID, BlockID, Label, Value string
	// Style is "primary", "danger" or empty.
	Style string
	// Confirm is the text of the dialog that a click must pass, if there is one.
	Confirm string
}

// Button finds a button by its action id.
func (c Content) Button(actionID string) (Button, bool) {
	for _, b := range c.Buttons {
		if b.ActionID == actionID {
			return b, true
		}
	}
	return Button{}, false
}

// Inspect reads a message given as JSON with text and blocks, and returns an error
// if Slack would refuse it as a post or as an update.
func Inspect(message []byte) (Content, error) {
	var m struct {
		Text   string          `json:"text"`
		Blocks json.RawMessage `json:"blocks"`
	}
	if err := json.Unmarshal(message, &m); err != nil {
		return Content{}, err
	}
	content, v := inspectMessage(m.Text, m.Blocks, true, false)
	if v != nil {
		return content, fmt.Errorf("%s: %s", v.code, v.detail)
	}
	return content, nil
}

// violation is a broken limit, under Slack's code for it.
type violation struct{ code, detail string }

// node is any object of Block Kit.
type node struct {
	Type     string          `json:"type"`
	Text     textField       `json:"text"`
	Verbatim bool            `json:"verbatim"`
	Style    json.RawMessage `json:"style"`
	BlockID  string          `json:"block_id"`
	ActionID string          `json:"action_id"`
	Value    string          `json:"value"`
	URL      string          `json:"url"`
	UserID   string          `json:"user_id"`
	GroupID  string          `json:"usergroup_id"`
	Range    string          `json:"range"`
	Optional bool            `json:"optional"`
	MaxInput int             `json:"max_length"`

	Multiline    bool   `json:"multiline"`
	InitialValue string `json:"initial_value"`
	InitialDate  string `json:"initial_date"`
	// InitialOptions is nil if it is absent. Slack refuses an empty list.
	InitialOptions []node `json:"initial_options"`

	Elements, Fields, Options, Blocks []node
	Accessory, Element, Label, Hint   *node
	Placeholder, Title, Submit, Close *node
	Confirm, Deny, Description        *node
	InitialOption                     *node  `json:"initial_option"`
	CallbackID                        string `json:"callback_id"`
	PrivateMetadata                   string `json:"private_metadata"`
}

// textField is a string in a text object and a text object everywhere else.
type textField struct {
	literal string
	object  *node
}

func (t *textField) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &t.literal)
	}
	return json.Unmarshal(data, &t.object)
}

const (
	// maxWords is just under the least text that Slack was seen to refuse.
	maxWords = 11000
	// maxTyped is the most characters that a text input holds.
	maxTyped = 3000
	// emojiBytes stands for the :name: that Slack counts in place of an emoji.
	emojiBytes = 32
)

var (
	markup   = regexp.MustCompile(`<([^<>|]+)(?:\|[^<>]*)?>`)
	bareName = regexp.MustCompile(`(?:^|\W)@(here|channel|everyone)\b`)
	bareURL  = regexp.MustCompile(`(?:^|\s)(https?://\S+)`)
)

// inspector walks blocks, gathering their content and the first violation.
type inspector struct {
	Content
	words    strings.Builder
	inputs   []node
	blockIDs map[string]bool
	broken   *violation
}

func inspectMessage(text string, blocks json.RawMessage, updating, linkNames bool) (Content, *violation) {
	var nodes []node
	if blocks != nil {
		if err := json.Unmarshal(blocks, &nodes); err != nil {
			return Content{}, &violation{"invalid_blocks_format", err.Error()}
		}
	}
	in := inspector{}
	in.blocks(nodes, 50)
	in.mrkdwn(text, !linkNames)
	switch {
	case in.broken != nil:
	case text == "" && len(nodes) == 0:
		in.broken = &violation{"no_text", "neither text nor blocks"}
	case updating && expandedSize(text) > 4000:
		in.broken = &violation{"msg_too_long", "text is over 4,000 bytes once expanded"}
	case utf8.RuneCountInString(text) > 4000:
		// Slack would split the message, and return only the last part.
		in.broken = &violation{"msg_too_long", "text is over 4,000 characters"}
	case utf8.RuneCountInString(in.Words) > maxWords:
		in.broken = &violation{"msg_blocks_too_long", "the blocks hold over 11,000 characters"}
	}
	return in.Content, in.broken
}

func expandedSize(text string) int {
	size := len(text) + 4*(strings.Count(text, "&")-strings.Count(text, "&amp;")-strings.Count(text, "&lt;")-strings.Count(text, "&gt;"))
	for _, r := range text {
		if r >= 0x2600 && unicode.Is(unicode.So, r) {
			size += emojiBytes - utf8.RuneLen(r)
		}
	}
	return size
}

func (in *inspector) need(holds bool, what string) {
	if !holds && in.broken == nil {
		in.broken = &violation{"invalid_blocks", what}
	}
}

func (in *inspector) within(what string, n, least, most int) {
	if n < least || n > most {
		in.need(false, fmt.Sprintf("%s: %d is not within %d to %d", what, n, least, most))
	}
}

func (in *inspector) length(what, s string, least, most int) {
	in.within(what, utf8.RuneCountInString(s), least, most)
}

func (in *inspector) blocks(blocks []node, most int) {
	in.within("blocks", len(blocks), 0, most)
	in.blockIDs, in.onlyRich = map[string]bool{}, len(blocks) > 0
	for _, b := range blocks {
		in.length("block_id", b.BlockID, 0, 255)
		in.need(b.BlockID == "" || !in.blockIDs[b.BlockID], "block_id is repeated")
		in.blockIDs[b.BlockID] = true
		in.onlyRich = in.onlyRich && b.Type == "rich_text"
		in.block(b)
	}
	in.Words = in.words.String()
}

func (in *inspector) block(b node) {
	switch b.Type {
	case "divider":
	case "header":
		in.plainText("header", b.Text.object, 150)
	case "section":
		in.need(b.Text.object != nil || len(b.Fields) > 0, "a section has neither text nor fields")
		if b.Text.object != nil {
			in.text("section", b.Text.object, 3000)
		}
		in.within("fields", len(b.Fields), 0, 10)
		for _, f := range b.Fields {
			in.text("field", &f, 2000)
		}
		if b.Accessory != nil {
			in.control(b.BlockID, *b.Accessory)
		}
	case "context":
		in.within("context elements", len(b.Elements), 1, 10)
		for _, e := range b.Elements {
			in.text("context", &e, 3000)
		}
	case "actions":
		in.within("actions elements", len(b.Elements), 1, 25)
		seen := map[string]bool{}
		for _, e := range b.Elements {
			in.need(e.ActionID == "" || !seen[e.ActionID], "action_id is repeated in its block")
			seen[e.ActionID] = true
			in.control(b.BlockID, e)
		}
	case "input":
		in.plainText("input label", b.Label, 2000)
		if b.Hint != nil {
			in.plainText("input hint", b.Hint, 2000)
		}
		if in.need(b.Element != nil, "an input has no element"); b.Element != nil {
			in.control(b.BlockID, *b.Element)
			in.inputs = append(in.inputs, b)
		}
	case "markdown":
		in.length("markdown", b.Text.literal, 1, 12000)
		in.words.WriteString(b.Text.literal + "\n")
	case "rich_text":
		in.hasRich = true
		in.rich(b)
	default:
		in.need(false, "unknown block type "+b.Type)
	}
}

func (in *inspector) plainText(what string, t *node, most int) {
	in.need(t != nil && t.Type == "plain_text", what+" must be plain_text")
	in.text(what, t, most)
}

func (in *inspector) text(what string, t *node, most int) {
	if t == nil || t.Type != "plain_text" && t.Type != "mrkdwn" {
		in.need(false, what+" must be a text object")
		return
	}
	in.need(t.Type == "mrkdwn" || !t.Verbatim, "plain_text takes no verbatim")
	in.length(what, t.Text.literal, 1, most)
	in.words.WriteString(t.Text.literal + "\n")
	if t.Type == "mrkdwn" {
		in.mrkdwn(t.Text.literal, t.Verbatim)
	}
}

// mrkdwn notes whom a text pings and what it links to.
func (in *inspector) mrkdwn(text string, verbatim bool) {
	for _, m := range markup.FindAllStringSubmatch(text, -1) {
		if m[1][0] == '@' || m[1][0] == '!' {
			in.Pings = append(in.Pings, m[1])
		} else {
			in.Links = append(in.Links, m[1])
		}
	}
	if verbatim {
		return
	}
	for _, m := range bareName.FindAllStringSubmatch(text, -1) {
		in.Pings = append(in.Pings, "!"+m[1])
	}
	for _, m := range bareURL.FindAllStringSubmatch(text, -1) {
		in.Links = append(in.Links, m[1])
	}
}

func (in *inspector) control(blockID string, e node) {
	in.length("action_id", e.ActionID, 0, 255)
	if e.Placeholder != nil {
		in.plainText("placeholder", e.Placeholder, 150)
	}
	var confirm string
	if c := e.Confirm; c != nil {
		if c.Text.object != nil {
			confirm = c.Text.object.Text.literal
		}
		in.plainText("confirm title", c.Title, 100)
		in.text("confirm text", c.Text.object, 300)
		in.plainText("confirm button", c.Confirm, 30)
		in.plainText("deny button", c.Deny, 30)
	}
	switch e.Type {
	case "button":
		in.plainText("button label", e.Text.object, 75)
		in.length("button value", e.Value, 0, 2000)
		in.length("button url", e.URL, 0, 3000)
		style := string(e.Style)
		in.need(style == "" || style == `"primary"` || style == `"danger"`, "unknown button style")
		if e.Text.object != nil {
			in.Buttons = append(in.Buttons, Button{
				ActionID: e.ActionID, BlockID: blockID, Label: e.Text.object.Text.literal, Value: e.Value, Style: strings.Trim(style, `"`), Confirm: confirm,
			})
		}
	case "static_select", "multi_static_select":
		in.options(e, 100)
	case "radio_buttons", "checkboxes":
		in.options(e, 10)
	case "plain_text_input":
		in.within("max_length", e.MaxInput, 0, maxTyped)
		in.length("initial_value", e.InitialValue, 0, cmp.Or(e.MaxInput, maxTyped))
	case "datepicker":
		_, err := time.Parse(time.DateOnly, e.InitialDate)
		in.need(e.InitialDate == "" || err == nil, "initial_date is not a date")
	default:
		in.need(false, "unknown element type "+e.Type)
	}
}

func (in *inspector) options(e node, most int) {
	in.within("options", len(e.Options), 1, most)
	labels := map[string]string{} // by value
	for _, o := range e.Options {
		in.text("option label", o.Text.object, 75)
		in.length("option value", o.Value, 1, 75)
		if o.Description != nil {
			in.text("option description", o.Description, 75)
		}
		_, repeated := labels[o.Value]
		in.need(!repeated, "an option's value is repeated")
		labels[o.Value] = o.label()
	}
	in.need(e.InitialOptions == nil || len(e.InitialOptions) > 0, "initial_options is empty")
	for _, o := range e.initialOptions() {
		label, offered := labels[o.Value]
		in.need(offered && label == o.label(), "an initial option is not exactly one of the options")
	}
}

// label returns the text of an option.
func (n node) label() string {
	if n.Text.object == nil {
		return ""
	}
	return n.Text.object.Text.literal
}

func (n node) initialOptions() []node {
	if n.InitialOption != nil {
		return []node{*n.InitialOption}
	}
	return n.InitialOptions
}

func (in *inspector) rich(n node) {
	switch n.Type {
	case "rich_text", "rich_text_list", "rich_text_section", "rich_text_quote", "rich_text_preformatted":
		in.need(len(n.Elements) > 0, n.Type+" has no elements")
		container := n.Type == "rich_text" || n.Type == "rich_text_list"
		for _, e := range n.Elements {
			in.need(container == strings.HasPrefix(e.Type, "rich_text_"), e.Type+" cannot stand in "+n.Type)
			in.rich(e)
		}
		if !container {
			in.words.WriteByte('\n')
		}
	case "text":
		in.need(n.Text.literal != "", "a text element is empty")
		in.words.WriteString(n.Text.literal)
	case "link":
		in.need(n.URL != "", "a link has no url")
		in.words.WriteString(n.Text.literal)
		in.Links = append(in.Links, n.URL)
	case "user":
		in.ping("@", n.UserID)
	case "usergroup":
		in.ping("!subteam^", n.GroupID)
	case "broadcast":
		in.ping("!", n.Range)
	default:
		in.need(false, "unknown rich text type "+n.Type)
	}
}

func (in *inspector) ping(sigil, who string) {
	in.need(who != "", "a mention names nobody")
	in.words.WriteString("<" + sigil + who + ">")
	in.Pings = append(in.Pings, sigil+who)
}
