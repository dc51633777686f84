package card

import (
	"strconv"

	"github.com/handoff-pipeline/handoff/internal/lenient"
)

// report reads the data of a [TypeReported] event.
func (r *reader) report(v *lenient.Value) *ReportEvent {
	var handoffID, revision, eventID, result, summary *lenient.Value
	r.members(v, path{}, []field{{"handoff_id", &handoffID}, {"revision", &revision}, {"event_id", &eventID}, {"result", &result}, {"summary", &summary}})
	report := &ReportEvent{
		HandoffID: r.identifier(handoffID, path{name: "handoff_id"}),
		EventID:   r.identifier(eventID, path{name: "event_id"}),
		Summary:   r.text(summary, path{name: "summary"}),
	}
	if !isAbsent(revision) {
		report.Revision, _ = strconv.Atoi(revision.Text) // What is no number is refused as missing.
	}
	switch {
	case report.EventID != "":
		report.HandoffID = ""
	case report.HandoffID == "":
		r.refuse("required", path{name: "event_id"}, "A report must name its card: give the event_id that carried the card, or handoff_id and revision.")
	case report.Revision < 1:
		r.refuse("required", path{name: "revision"}, "A report by handoff_id must give the number of the revision that was answered.")
	}
	if report.Result, _ = r.result(result, path{name: "result"}); report.Result == "" {
		r.refuse("required", path{name: "result"}, "A report must give its result: success, failed, partial or unknown.")
	}
	return report
}
