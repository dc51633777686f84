package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/state"
)

const (
	maxRequest = 64 << 10
	// transferTimeout bounds the reading of a body and the writing of a reply. The
	// server has no such limits of its own, as they would cut long polls short.
	transferTimeout = time.Minute
)

// Failure is the body of every reply that is neither a success nor a verdict.
type Failure struct {
	Errors []card.Problem `json:"errors"`
	status int
}

func (f *Failure) Error() string { return f.Errors[0].Message }

func failure(status int, rule, path, message string) *Failure {
	return &Failure{[]card.Problem{{Rule: rule, Path: path, Message: message}}, status}
}

func badRequest(path, message string) error {
	return failure(http.StatusBadRequest, "bad_request", path, message)
}

// Status is the HTTP status of an error of the service.
func Status(err *state.Error) int {
	return map[state.Code]int{
		state.NotFound: http.StatusNotFound, state.Forbidden: http.StatusForbidden,
		state.Conflict: http.StatusConflict, state.Invalid: http.StatusUnprocessableEntity,
	}[err.Code]
}

// fail replies with an error. One that is not the caller's fault is the
// storage's, and the caller is asked to come back.
func (a *API) fail(w http.ResponseWriter, r *http.Request, err error) {
	f, ok := errors.AsType[*Failure](err)
	if refusal, refused := errors.AsType[*state.Error](err); refused {
		f = &Failure{refusal.Problems(), Status(refusal)}
	} else if !ok {
		cause, _ := a.Settings().Config.Redactor.Text(err.Error())
		if r.Context().Err() == nil {
			a.Logger.Error().Str("error", cause).Str("route", r.Pattern).Msg("a request failed")
		}
		w.Header().Set("Retry-After", "2")
		f = failure(http.StatusServiceUnavailable, "unavailable", "", "the service cannot use its storage now; send the same request again: "+cause)
	}
	_ = reply(w, f.status, f)
}

func encode[T any](text *bytes.Buffer, value T) error {
	encoder := json.NewEncoder(text)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// replyPage writes {name: [items], next}. It loads one item at a time, so that a
// slow reader holds one card in memory and not a whole page.
func replyPage[T any](w http.ResponseWriter, r *Request, name string, cases []*state.Case, next string,
	load func(context.Context, access.Principal, *state.Case) (T, error),
) error {
	w.Header().Set("Content-Type", "application/json")
	control, text := http.NewResponseController(w), bytes.NewBufferString(`{"`+name+`":[`)
	send := func() error {
		_ = control.SetWriteDeadline(time.Now().Add(transferTimeout))
		_, err := text.WriteTo(w)
		return err
	}
	for i, c := range cases {
		item, err := load(r.Context(), r.Principal, c)
		if err != nil && i == 0 {
			return err
		} else if i > 0 {
			text.WriteByte(',')
		}
		if err != nil || encode(text, item) != nil {
			panic(http.ErrAbortHandler) // The status has been sent, so only a broken connection can tell.
		}
		text.Truncate(text.Len() - len("\n"))
		if send() != nil {
			return nil // The caller has left.
		}
	}
	text.WriteString(`],"next":"` + next + "\"}\n")
	_ = send()
	return nil
}

func reply[T any](w http.ResponseWriter, status int, body T) error {
	var text bytes.Buffer
	if err := encode(&text, body); err != nil {
		return err
	}
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(transferTimeout))
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(text.Bytes()) // It fails only if the caller has left.
	return nil
}

// readBody returns up to one byte more than limit, so that excess shows.
func readBody(r *Request, limit int64) ([]byte, error) {
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), maxRequest)+bytes.MinRead))
	if _, err := body.ReadFrom(io.LimitReader(r.Body, limit+1)); err != nil {
		return nil, badRequest("", "the request's body broke off")
	}
	return body.Bytes(), nil
}

// readJSON reads a small JSON object, which may be absent.
func readJSON[T any](r *Request) (value T, err error) {
	body, err := readBody(r, maxRequest)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return value, err
	}
	if len(body) > maxRequest {
		return value, failure(http.StatusRequestEntityTooLarge, "too_large", "", "the request's body is over 64 KiB")
	}
	err = json.Unmarshal(body, &value)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
		return value, badRequest(mistyped.Field, fmt.Sprintf("%s must be of type %s", mistyped.Field, mistyped.Type.Kind()))
	} else if err != nil {
		return value, badRequest("", "the request's body is not a JSON object")
	}
	return value, nil
}

// number reads a query parameter that may be absent.
func number(r *Request, name string, fallback uint64) (uint64, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.ParseUint(text, 10, 62)
	if err != nil {
		return 0, badRequest(name, name+" must be a whole number")
	}
	return n, nil
}
