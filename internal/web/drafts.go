package web

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/pflag"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/transcript"
)

// DraftFlags declares the options of a draft. They are the flags of `handoff draft`,
// and the query parameters of POST /v1/drafts.
func DraftFlags(flags *pflag.FlagSet, opts *transcript.Options) {
	given := &opts.Given
	flags.StringSliceVar(&opts.Reads, "reads", nil, "`patterns` of tools that change nothing, such as 'peek_*,status'")
	flags.StringSliceVar(&opts.Writes, "writes", nil, "`patterns` of tools that change something")
	flags.StringVar(&given.HandoffID, "id", "", "the card's handoff_id; a later card with the same one revises it")
	flags.StringVar(&given.Goal, "goal", "", "what the agent set out to do")
	flags.StringVar(&given.DoneWhen, "done-when", "", "how to tell that the goal is met")
	flags.StringVar(&given.Reason.Code, "reason", "", "reason `code`, such as approval_required")
	flags.StringVar(&given.Reason.Summary, "summary", "", "why the agent stopped")
	flags.StringVar(&given.Verification, "verification", "", "how to check the outcome")
	flags.StringArrayVar(&given.Constraints, "constraint", nil, "a limit on the task (repeatable)")
	flags.StringArrayVar(&given.NextSteps, "next-step", nil, "a step to take after the first read (repeatable)")
	flags.StringArrayVar(&given.DoNotRepeat, "do-not-repeat", nil, "a further ban (repeatable)")
	flags.StringToStringVar(&given.Labels, "label", nil, "`key=value` for routing (repeatable)")
}

// maxDrafts is how many transcripts are in memory at once.
const maxDrafts = 2

// draft turns a transcript into a card. Nothing of it is stored or logged.
func (a *API) draft(w http.ResponseWriter, r *Request) error {
	opts, err := draftOptions(r)
	if err != nil {
		return err
	}
	tooLarge := failure(http.StatusRequestEntityTooLarge, "too_large", "", fmt.Sprintf("a transcript may have %d MiB at most", transcript.MaxSize>>20))
	if r.ContentLength > transcript.MaxSize {
		return tooLarge
	}
	if r.ContentLength < 0 || r.ContentLength > card.MaxEventSize { // Small ones never wait.
		select {
		case a.drafting <- struct{}{}:
			defer func() { <-a.drafting }()
		case <-r.Context().Done():
			return r.Context().Err()
		}
	}
	body, err := readBody(r, transcript.MaxSize)
	if err != nil {
		return err
	} else if len(body) > transcript.MaxSize {
		return tooLarge
	}
	drafted, err := transcript.Draft(body, opts)
	if err != nil {
		return failure(http.StatusUnprocessableEntity, "bad_transcript", "", err.Error())
	}
	return reply(w, http.StatusOK, drafted)
}

func draftOptions(r *Request) (transcript.Options, error) {
	var opts transcript.Options
	opts.Redactor = r.Settings.Config.Redactor
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	DraftFlags(flags, &opts)
	for name, values := range r.URL.Query() {
		flag := flags.Lookup(strings.ReplaceAll(name, "_", "-"))
		if flag == nil {
			return opts, badRequest("", "an unknown parameter was given; they are the flags of `handoff draft`, such as goal, reads and label")
		}
		for _, value := range values {
			if flag.Value.Set(value) != nil {
				return opts, badRequest(flag.Name, flag.Name+" takes "+strings.ReplaceAll(flag.Usage, "`", ""))
			}
		}
	}
	if err := opts.Validate(); err != nil {
		return opts, badRequest("", err.Error())
	}
	return opts, nil
}
