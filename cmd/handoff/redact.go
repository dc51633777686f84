package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/charset"
	"github.com/handoff-pipeline/handoff/redact"
)

func redactCommand() *cobra.Command {
	var jsonl bool
	var configPath string
	cmd := &cobra.Command{
		Use:   "redact",
		Short: "Mask secrets and personal data from standard input to standard output",
		Long: "Masks standard input with the rules that the service applies to a card.\n" +
			"Input is UTF-8, UTF-16 or UTF-32; output is UTF-8.",
		Example: "  handoff redact < agent.log\n" +
			`  echo '{"id":1,"text":"password=hunter2"}' | handoff redact --jsonl`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := loadRedactor(configPath)
			if err != nil {
				return err
			}
			in := charset.NewReader(cmd.InOrStdin())
			if jsonl {
				return redactLines(r, in, cmd.OutOrStdout())
			}
			// A private key or a table spans lines, so the input is masked as one text.
			text, err := io.ReadAll(in)
			if err != nil {
				return fmt.Errorf("read standard input: %w", err)
			}
			masked, _ := r.Text(string(text))
			_, err = io.WriteString(cmd.OutOrStdout(), masked)
			return err
		},
	}
	cmd.Flags().BoolVar(&jsonl, "jsonl", false, `read a JSON object a line, and print its "id" and its masked "text"`)
	cmd.Flags().StringVar(&configPath, "config", "", "configuration `file` whose redact key and credentials apply")
	return cmd
}

// redactLines answers each line as it comes. Other members of a line are dropped, as
// they would go out unmasked.
func redactLines(r *redact.Redactor, in io.Reader, out io.Writer) error {
	lines := bufio.NewReader(in)
	enc := json.NewEncoder(out)
	enc.SetEscapeHTML(false)
	for n := 1; ; n++ {
		line, readErr := lines.ReadBytes('\n')
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return fmt.Errorf("read standard input: %w", readErr)
		}
		if len(bytes.TrimSpace(line)) > 0 {
			var record struct {
				ID   json.RawMessage `json:"id,omitempty"`
				Text *string         `json:"text"`
			}
			// The decoder's error may quote the line, which is not masked yet.
			if !json.Valid(line) {
				return fmt.Errorf("line %d: not valid JSON", n)
			}
			if json.Unmarshal(line, &record) != nil || record.Text == nil {
				return fmt.Errorf(`line %d: want an object whose "text" is a string`, n)
			}
			*record.Text, _ = r.Text(*record.Text)
			if err := enc.Encode(record); err != nil {
				return err
			}
		}
		if readErr != nil {
			return nil
		}
	}
}
