package api

import (
	"context"

	"sluice/catalog/ask"
)

// Question is one in plain language.
type Question struct {
	Question string `json:"question"`
}

func (s *Server) askRoutes() []route {
	return []route{
		endpoint("GET /ask", "Say which language model answers questions, if any", func(context.Context, call, None) (ask.Setup, error) {
			return s.Ask.Setup, nil
		}),
		endpoint("POST /ask", "Have the model write a query for a question, and run it", func(ctx context.Context, c call, in Question) (ask.Answer, error) {
			return s.Ask.Ask(ctx, c.caller, in.Question)
		}),
	}
}
