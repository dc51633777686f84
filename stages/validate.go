package stages

import (
	"context"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/pipeline"
)

// validate reads the message into a card or a withdrawal, or says why it cannot.
type validate struct{}

func (validate) Name() string { return "validate" }

func (validate) Process(_ context.Context, it *pipeline.Item) error {
	it.Reading = card.ReadMessage(it.Message.Header, it.Message.Body)
	it.Names = pipeline.Names{Source: it.Event.Source, EventID: it.Event.ID}
	switch {
	case it.Card != nil:
		it.Names.HandoffID = it.Card.HandoffID
		if it.Card.Ask != nil {
			it.Names.RequestedBy = it.Card.Ask.RequestedBy
		}
	case it.Report != nil:
		it.Names.HandoffID, it.Names.TargetID = it.Report.HandoffID, it.Report.EventID
	case it.Withdrawal != nil:
		it.Names.HandoffID, it.Names.TargetID = it.Withdrawal.HandoffID, it.Withdrawal.EventID
	}
	return nil
}
