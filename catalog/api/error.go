package api

import (
	"errors"
	"log/slog"
	"net/http"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/store"
)

// Error is the body of every failure. On the client's side it unwraps to what it
// was made from, as far as fault.ClassOf, fault.Findings and the causes below go.
type Error struct {
	Code     string         `json:"code"`
	Message  string         `json:"message"`
	Findings fault.Findings `json:"findings,omitempty"`
}

var causes = []struct {
	code   string
	status int
	cause  error
}{
	{"unauthenticated", http.StatusUnauthorized, access.ErrUnauthenticated},
	{"throttled", http.StatusTooManyRequests, access.ErrThrottled},
	{"denied", http.StatusForbidden, access.ErrDenied},
	{"not_found", http.StatusNotFound, store.ErrNotFound},
}

const (
	codeInvalid     = "invalid"
	codeUnavailable = "unavailable"
)

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error {
	for _, known := range causes {
		if known.code == e.Code {
			return fault.As(fault.User, known.cause)
		}
	}
	switch {
	case len(e.Findings) > 0:
		return e.Findings
	case e.Code == codeInvalid:
		return fault.Userf("%s", e.Message)
	default:
		return nil
	}
}

// describe turns an error into a body and a status.
func describe(r *http.Request, err error) (*Error, int) {
	body := &Error{Code: codeInvalid, Message: err.Error()}
	for _, known := range causes {
		if errors.Is(err, known.cause) {
			body.Code = known.code
			return body, known.status
		}
	}
	if fault.ClassOf(err) != fault.Passing {
		body.Findings, _ = errors.AsType[fault.Findings](err)
		return body, http.StatusBadRequest
	}
	if r.Context().Err() == nil {
		slog.Error("request failed", "route", r.Pattern, "error", err)
	}
	body.Code, body.Message = codeUnavailable, fault.Public(err)
	return body, http.StatusServiceUnavailable
}

func writeError(w http.ResponseWriter, r *http.Request, err error) {
	body, status := describe(r, err)
	switch status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "2")
	}
	writeJSON(w, status, body)
}
