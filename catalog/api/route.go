package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/store"
)

// Prefix starts the path of every route.
const Prefix = "/api/v1"

const maxBodyBytes = 32 << 20

// routes is the route table. openapi.json is written from it.
func (s *Server) routes() []route {
	return slices.Concat(
		s.sqlRoutes(),
		s.askRoutes(),
		s.principalRoutes(),
		s.accessRoutes(),
		s.pipelineRoutes(),
		s.planRoutes(),
		s.runRoutes(),
		s.scheduleRoutes(),
		s.secretRoutes(),
		s.deliveryRoutes(),
		s.sessionRoutes(),
		s.tableRoutes(),
		s.dashboardRoutes(),
		s.auditRoutes(),
		s.mailRoutes(),
	)
}

type route struct {
	pattern, summary  string
	request, response reflect.Type
	anonymous         bool
	serve             func(http.ResponseWriter, call) error
}

// None stands for a request or response with no body.
type None struct{}

// endpoint makes a route, such as "GET /users/{name}", that reads and writes JSON.
func endpoint[In, Out any](pattern, summary string, handle func(context.Context, call, In) (Out, error)) route {
	return streaming[In, Out](pattern, summary, func(w http.ResponseWriter, c call, in In) error {
		out, err := handle(c.Context(), c, in)
		if _, none := any(out).(None); err == nil && none {
			w.WriteHeader(http.StatusNoContent)
		} else if err == nil {
			writeJSON(w, http.StatusOK, out)
		}
		return err
	})
}

// judged makes an endpoint that runs within Authorizer.Read or Authorizer.Change.
func judged[In, Out any](pattern, summary string,
	within func(context.Context, store.Principal, func(*access.Judge) error) error,
	handle func(context.Context, *access.Judge, call, In) (Out, error),
) route {
	return endpoint(pattern, summary, func(ctx context.Context, c call, in In) (out Out, err error) {
		err = within(ctx, c.caller, func(judge *access.Judge) (err error) {
			out, err = handle(ctx, judge, c, in)
			return err
		})
		return out, err
	})
}

// streaming makes a route whose handler writes the response, described by Out.
// It may return an error only before it has written anything.
func streaming[In, Out any](pattern, summary string, handle func(http.ResponseWriter, call, In) error) route {
	pattern = strings.Replace(pattern, " ", " "+Prefix, 1)
	return route{pattern, summary, reflect.TypeFor[In](), reflect.TypeFor[Out](), false, func(w http.ResponseWriter, c call) error {
		var in In
		decoder := json.NewDecoder(http.MaxBytesReader(w, c.Body, maxBodyBytes))
		decoder.DisallowUnknownFields()
		decoder.UseNumber()
		if err := decoder.Decode(&in); err != nil && !errors.Is(err, io.EOF) {
			return fault.Userf("read the request: %w", err)
		}
		return handle(w, c, in)
	}}
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}
