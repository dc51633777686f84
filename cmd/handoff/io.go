package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/redact"
)

// readHead returns up to limit bytes of a file, or of standard input for "-".
func readHead(cmd *cobra.Command, name string, limit int64) ([]byte, error) {
	in := cmd.InOrStdin()
	if name != "-" {
		f, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer func() { _ = f.Close() }()
		in = f
	}
	return io.ReadAll(io.LimitReader(in, limit))
}

// readInput returns a whole file, or standard input for "-".
func readInput(cmd *cobra.Command, name string, limit int64) ([]byte, error) {
	data, err := readHead(cmd, name, limit+1)
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is too large: the limit is %d MiB", name, limit>>20)
	}
	return data, err
}

// loadOffline reads a configuration for a command that needs none of its credentials.
func loadOffline(path string) (*config.Config, error) {
	return config.Load(path, config.Options{Offline: true})
}

func loadRedactor(configPath string) (*redact.Redactor, error) {
	c, err := loadOffline(configPath)
	if err != nil {
		return nil, err
	}
	return c.Redactor, nil
}

func jsonFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print JSON")
}

// printJSON prints a value on one line.
func printJSON[T any](cmd *cobra.Command, value T) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printText prints text that is known to be safe for a terminal, and ends the line.
func printText(cmd *cobra.Command, text string) error {
	_, err := fmt.Fprintln(cmd.OutOrStdout(), strings.TrimSuffix(text, "\n"))
	return err
}

// oneLine makes untrusted text safe to print within a line.
func oneLine(text string) string { return strings.Join(strings.Fields(view.Sanitize(text)), " ") }

// findings lists an event's errors, warnings and repairs, a line each.
func findings(errors, warnings, repairs []card.Problem) string {
	var text strings.Builder
	for _, group := range []struct {
		label    string
		problems []card.Problem
	}{{"error", errors}, {"warning", warnings}, {"repaired", repairs}} {
		for _, p := range group.problems {
			fmt.Fprintf(&text, "\n  %-8s %s [%s]", group.label, oneLine(strings.TrimPrefix(p.Path+": "+p.Message, ": ")), p.Rule)
		}
	}
	return text.String()
}
