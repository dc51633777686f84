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
	source, tail, err := a.Service.ReadLog(ctx, r.Principal)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("X-Accel-Buffering", "no")
	w.Header().Set(TailHeader, strconv.FormatUint(tail, 10))
	out := streamWriter{w, http.NewResponseController(w), func() error { return a.authenticate(w, r) }}
	if err = out.control.Flush(); err == nil {
		err = audit.WriteStream(ctx, out, out.control.Flush, source, q)
	}
	if err == nil {
		return nil
	}
	if ctx.Err() == nil {
		a.Logger.Warn().Err(err).Msg("a stream of the log broke off")
	}
	// The status has been sent. Breaking the connection tells even a client that
	// does not look for the end mark.
	panic(http.ErrAbortHandler)
}

// streamWriteTimeout allows for a person who reads the stream in a pager.
const streamWriteTimeout = time.Hour

// streamWriter bounds each write of a stream, and not the whole.
type streamWriter struct {
	w       http.ResponseWriter
	control *http.ResponseController
	// authenticate fails once the reader has lost their access.
	authenticate func() error
}

func (p streamWriter) Write(data []byte) (int, error) {
	if err := p.authenticate(); err != nil {
		return 0, err
	}
	_ = p.control.SetWriteDeadline(time.Now().Add(streamWriteTimeout))
	return p.w.Write(data)
}
