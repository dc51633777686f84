package index

import (
	"strings"

	"github.com/handoff-pipeline/handoff/internal/state"
)

// Scope is whose cases a query may see. The zero Scope sees only those that are everyone's.
type Scope struct {
	All   bool
	Teams []string
}

// Everything is the scope of the service itself.
var Everything = Scope{All: true}

// sql returns the condition on a table's readers column. Team names are checked
// by the configuration, and quoted here all the same.
func (s Scope) sql() string {
	if s.All {
		return "1"
	}
	terms := []string{"readers = ''"}
	for _, team := range s.Teams {
		terms = append(terms, "instr(readers, '"+strings.ReplaceAll(readers(state.Names{team}), "'", "''")+"')")
	}
	return "(" + strings.Join(terms, " OR ") + ")"
}

// readers is the value of a readers column.
func readers(teams state.Names) string {
	if len(teams) == 0 {
		return ""
	}
	return "," + strings.Join(teams, ",") + ","
}
