package claudehook

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/form"
)

// questionTool is the tool with which Claude Code asks its user to choose.
const questionTool = "AskUserQuestion"

type question struct {
	Text    string `json:"question"`
	Options []struct {
		Label       string `json:"label"`
		Description string `json:"description"`
	} `json:"options"`
	MultiSelect bool `json:"multiSelect"`
}

// Fields and choices are numbered, since masking could alter a question or a label.
func fieldName(i int) string   { return fmt.Sprintf("question_%d", i+1) }
func choiceValue(i int) string { return fmt.Sprintf("option_%d", i+1) }

func readQuestions(input json.RawMessage) ([]question, error) {
	var in struct {
		Questions []question `json:"questions"`
	}
	if err := json.Unmarshal(input, &in); err != nil {
		return nil, fmt.Errorf("tool_input.questions: %w", err)
	}
	isEmpty := func(q question) bool { return q.Text == "" || len(q.Options) == 0 }
	if len(in.Questions) == 0 || slices.ContainsFunc(in.Questions, isEmpty) {
		return nil, errors.New("tool_input.questions must list questions, each with its text and its options")
	}
	return in.Questions, nil
}

// questionsAsk returns a form with a required choice for each question.
func questionsAsk(questions []question) *card.Ask {
	ask := &card.Ask{Title: fmt.Sprintf("Claude Code has %d questions", len(questions))}
	if len(questions) == 1 {
		ask.Title = "Claude Code asks: " + questions[0].Text
	}
	for i, q := range questions {
		field := card.Field{Name: fieldName(i), Type: form.String, Title: q.Text}
		if q.MultiSelect {
			field.Type = form.Array
		}
		var descriptions []string
		for j, option := range q.Options {
			field.Choices = append(field.Choices, card.Choice{Value: choiceValue(j), Title: option.Label})
			if option.Description != "" {
				descriptions = append(descriptions, option.Label+": "+option.Description)
			}
		}
		field.Description = strings.Join(descriptions, "\n")
		ask.Fields, ask.Required = append(ask.Fields, field), append(ask.Required, field.Name)
	}
	return ask
}

// answerQuestions adds to the tool's input the labels that were chosen, by question.
func answerQuestions(input json.RawMessage, questions []question, values card.Values) (json.RawMessage, error) {
	answers, byName := map[string]string{}, values.Map()
	for i, q := range questions {
		value := string(byName[fieldName(i)])
		if !q.MultiSelect {
			value = "[" + value + "]"
		}
		var chosen, labels []string
		if err := json.Unmarshal([]byte(value), &chosen); err != nil || len(chosen) == 0 {
			return nil, fmt.Errorf("the answer has no choice for question %d", i+1)
		}
		for j, option := range q.Options {
			if slices.Contains(chosen, choiceValue(j)) {
				labels = append(labels, option.Label)
			}
		}
		answers[q.Text] = strings.Join(labels, ", ")
	}
	encoded, err := json.Marshal(answers)
	return form.Overlay(input, form.Values{"answers": encoded}), err
}
