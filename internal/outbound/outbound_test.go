package outbound

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/handoff-pipeline/handoff/notify"
)

func TestFailuresAreClassifiedAndHideTheURL(t *testing.T) {
	expect := func(url string, want notify.Class) {
		t.Helper()
		_, failure := NewEndpoint("hook", url+"/made-up-key").Post(t.Context(), nil, []byte("{}"))
		if failure == nil || failure.Class != want || strings.Contains(failure.Error(), "made-up-key") {
			t.Errorf("got %+v, want %s", failure, want)
		}
	}
	for status, want := range map[int]notify.Class{
		0: notify.Doubtful, 307: notify.BadDestination, 400: notify.BadContent, 401: notify.BadCredentials,
		410: notify.BadDestination, 429: notify.Unavailable, 503: notify.Doubtful,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/elsewhere" {
				return
			} else if status == 0 {
				panic(http.ErrAbortHandler)
			}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
		}))
		expect(server.URL, want)
		server.Close()
		expect(server.URL, notify.Unavailable)
	}
	expect("::", notify.BadDestination)
}

func TestRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		date := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(http.TimeFormat) }
		for header, want := range map[string]time.Duration{
			"": 0, "soon": 0, "-5": 0, "30": 30 * time.Second, "999999": time.Hour, date(time.Minute): time.Minute, date(-time.Minute): 0,
		} {
			if got := retryAfter(header); got != want {
				t.Errorf("%q gives %s, want %s", header, got, want)
			}
		}
	})
}
