package claudehook

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
	"github.com/handoff-pipeline/handoff/internal/lenient"
)

// ticketPath is where an approved call's ticket waits for the process that reports
// on it. A call is known by its id, or else by its tool and its input.
func ticketPath(e event) (string, error) {
	cache, err := os.UserCacheDir()
	call := []byte(e.CallID)
	if e.CallID == "" {
		doc, _ := lenient.JSON(string(e.Input)) // Input that is too deep to read was never approved.
		call, _ = doc.Value.AppendJSON(nil)     // with its keys sorted
	}
	name := sha256.Sum256(fmt.Appendf(nil, "%q%q%q", e.Session, e.Tool, call))
	return filepath.Join(cache, "handoff", "claude-code", fmt.Sprintf("%x.json", name[:16])), err
}

func saveTicket(e event, t client.Ticket) error {
	path, err := ticketPath(e)
	if err != nil {
		return err
	}
	t.Verdict = &card.Verdict{ID: t.Verdict.ID, Revision: t.Verdict.Revision} // Its warnings may quote the card.
	data, err := json.Marshal(t)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// report records how a call ended, on each card that approved it. Most calls have none.
func (h Hook) report(ctx context.Context, e event) (decision, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	byInput := e
	byInput.CallID = ""
	_, idErr := h.reportOnTicket(ctx, e)
	ticket, err := h.reportOnTicket(ctx, byInput)
	if err := errors.Join(idErr, err); err != nil || ticket == nil {
		return decision{}, err
	}
	// A PermissionRequest's output has no place for the note and the edits, so the model gets them here.
	answer, err := h.Client.Wait(ctx, *ticket)
	return decision{context: approvalContext(answer)}, err
}

// reportOnTicket returns the ticket that it reported on, or nil if the call has none.
func (h Hook) reportOnTicket(ctx context.Context, e event) (*client.Ticket, error) {
	path, err := ticketPath(e)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	// The ticket goes even if the report fails, or a later call with the same input would report on it.
	var ticket client.Ticket
	if err := errors.Join(os.Remove(path), json.Unmarshal(data, &ticket)); err != nil {
		return nil, err
	}
	result, summary := outcome(e)
	return &ticket, h.Client.Report(ctx, ticket, result, summary)
}

// outcome tells how a call ended. A successful call's output stays on this machine.
func outcome(e event) (result card.Result, summary string) {
	var shell struct {
		Interrupted    bool   `json:"interrupted"`
		BackgroundTask string `json:"backgroundTaskId"`
	}
	_ = json.Unmarshal(e.Response, &shell) // Other tools respond in other shapes.
	switch {
	case e.Interrupted || shell.Interrupted:
		return card.ResultUnknown, e.Tool + " was interrupted, and may have done part of its work."
	case e.Name == postToolUseFailure:
		return card.ResultFailed, e.Tool + " failed: " + e.Error
	case shell.BackgroundTask != "":
		return card.ResultUnknown, e.Tool + " goes on in the background, so its outcome is not known."
	}
	return card.ResultSuccess, e.Tool + " finished."
}
