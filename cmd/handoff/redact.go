package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/handoff-pipeline/handoff/redact"
)

func redactCommand() *cobra.Command {
	var jsonl bool
	var configPath string
	cmd := &cobra.Command{
		Use:   "redact",
		Short: "Mask secrets and personal data from standard input to standard output",
		Long: "Masks standard input with the rules that the service applies to a card.\n" +
			"Input is UTF-8 or UTF-16; output is UTF-8.",
		Example: "  handoff redact < agent.log\n" +
			`  echo '{"id":1,"text":"password=hunter2"}' | handoff redact --jsonl`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := loadRedactor(configPath)
			if err != nil {
				return err
			}
			in := asUTF8(cmd.InOrStdin())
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

// asUTF8 drops a byte order mark and converts UTF-16, which without a mark is known
// by the high bytes of Latin and Cyrillic letters, 0 and 4. Other bytes pass as they are.
func asUTF8(in io.Reader) io.Reader {
	buffered := bufio.NewReader(in)
	fallback := encoding.Nop
	_, _ = buffered.Peek(2) // fills the buffer; an error comes back on the next read
	head, _ := buffered.Peek(buffered.Buffered())
	var high [2]int // at even and at odd offsets
	for i, b := range head {
		if b == 0 || b == 4 {
			high[i%2]++
		}
	}
	switch quarter := len(head) / 4; {
	case high[1] > quarter && high[0] <= quarter:
		fallback = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case high[0] > quarter && high[1] <= quarter:
		fallback = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return transform.NewReader(buffered, unicode.BOMOverride(fallback.NewDecoder()))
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
