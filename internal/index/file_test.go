package index

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestSearchesLeaveConnectionsForLookupsAndWrites(t *testing.T) {
	x, release := tallied(t, time.Now(), 1), make(chan struct{})
	x.db.timeout = 0
	var searching, finished sync.WaitGroup
	defer finished.Wait()
	defer close(release)
	searching.Add(searchConnections)
	for range searchConnections {
		finished.Go(func() {
			_ = x.db.read(t.Context(), func(*sql.Rows) error {
				searching.Done()
				<-release
				return nil
			}, "SELECT seq FROM progress")
		})
	}
	searching.Wait()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	x.next.seq = 2
	_, dueErr := x.Due(ctx, time.Now(), 1)
	_, caseErr := x.Case(ctx, "card")
	if err := errors.Join(dueErr, caseErr, x.Flush(ctx)); err != nil {
		t.Error(err)
	}
}

func TestASearchIsLimitedInTime(t *testing.T) {
	x := tallied(t, time.Now(), 0)
	x.db.timeout = 10 * time.Millisecond
	const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n WHERE i "
	for _, condition := range []string{"< 0", "< 2"} {
		if _, err := collect(t.Context(), x.db, scanOne[int], inOneStep(endless+condition)); !errors.Is(err, errSlowSearch) {
			t.Errorf("%s: got %v", condition, err)
		}
	}
}

func TestASearchIsLimitedInSize(t *testing.T) {
	x := tallied(t, time.Now(), 0)
	var words []string
	for n := range maxSearchWords + 1 {
		words = append(words, fmt.Sprint("w", n))
	}
	for text, want := range map[string]error{
		strings.Join(words[1:], " "):          nil,
		strings.Repeat("t ", 300):             nil,
		strings.Join(words, " "):              errLongSearch,
		strings.Repeat("t", maxSearchBytes+1): errLongSearch,
	} {
		if _, err := x.List(t.Context(), Query{Text: text, Limit: 1}); !errors.Is(err, want) {
			t.Errorf("%.20s: got %v, want %v", text, err, want)
		}
	}
}
