package web

import (
	"net/http"
	"strconv"
	"time"

	"github.com/handoff-pipeline/handoff/internal/audit"
)

// TailHeader gives the sequence of the log's last record when a stream began.
const TailHeader = "Handoff-Tail"

func (a *API) streamLog(w http.ResponseWriter, r *Request) error {
	q, err := audit.ParseQuery(r.URL.Query(), time.Now())
	if err != nil {
		return badRequest("", err.Error())
	}
	ctx, cancel := a.untilClosing(r.Context())
	defer cancel()
	tail, err := a.Log.Tail(ctx)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("X-Accel-Buffering", "no")
	w.Header().Set(TailHeader, strconv.FormatUint(tail, 10))
	out := patientWriter{w, http.NewResponseController(w)}
	if err = out.control.Flush(); err == nil {
		err = audit.WriteStream(ctx, out, out.control.Flush, audit.FromLog(a.Log), q)
	}
	if err == nil {
		return nil
	}
	if ctx.Err() == nil {
		a.Logger.Warn().Err(err).Msg("a stream of the log broke off")
	}
	// The status is long gone. Breaking the connection tells even a client that
	// does not look for the end mark.
	panic(http.ErrAbortHandler)
}

// readerPatience allows for a person who reads the stream in a pager.
const readerPatience = time.Hour

// patientWriter bounds each write of a stream, and not the whole.
type patientWriter struct {
	w       http.ResponseWriter
	control *http.ResponseController
}

func (p patientWriter) Write(data []byte) (int, error) {
	_ = p.control.SetWriteDeadline(time.Now().Add(readerPatience))
	return p.w.Write(data)
}
