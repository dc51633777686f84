package backup

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/handoff-pipeline/handoff/internal/broker"
)

// Path is where a service offers its backup.
const Path = "/v1/backup"

const (
	// failureTrailer carries the cause of a failure that came after the status.
	failureTrailer = "Handoff-Failure"
	// writeTimeout is how long a client may stop reading.
	writeTimeout = time.Minute
)

// Serve writes a backup as the reply to a request. It returns an error only if
// it has written nothing.
func Serve(w http.ResponseWriter, r *http.Request, b *broker.Broker) error {
	body := &reply{ResponseWriter: w}
	err := Write(r.Context(), body, b, Options{StallTimeout: DefaultStallTimeout, WithoutIntake: r.URL.Query().Get("without_intake") == "true"})
	if err != nil && body.begun {
		w.Header().Set(failureTrailer, err.Error())
		return nil
	}
	return err
}

// reply sets its headers at the first write, so that an earlier error can still set a status.
type reply struct {
	http.ResponseWriter
	begun bool
}

func (r *reply) Write(p []byte) (int, error) {
	if !r.begun {
		r.begun = true
		r.Header().Set("Content-Type", "application/zip")
		r.Header().Set("Trailer", failureTrailer)
	}
	_ = http.NewResponseController(r.ResponseWriter).SetWriteDeadline(time.Now().Add(writeTimeout)) // Not every writer has one.
	return r.ResponseWriter.Write(p)
}

// Receive copies the backup out of a successful reply of [Serve].
func Receive(w io.Writer, r *http.Response) error {
	if _, err := io.Copy(w, r.Body); err != nil {
		return fmt.Errorf("copy the backup: %w", err)
	}
	if cause := r.Trailer.Get(failureTrailer); cause != "" {
		return errors.New(cause)
	}
	return nil
}
