// Package ask answers questions in plain language. A language model writes a
// query, which runs as the asker's own would.
//
// The model is not trusted. It learns only the names, types and comments of what
// the asker may read, its SQL can change nothing, and it sees neither rows nor an
// error that could quote one unless the administrator allows that.
package ask

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"sluice/catalog/query"
	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/store"
)

const (
	maxQuestionBytes = 4000
	maxAttempts      = 3
	// maxQuestions is how many one user may have open, since each costs money.
	maxQuestions = 4
	// DefaultTimeout is for each reply of the model.
	DefaultTimeout = 2 * time.Minute
)

// ErrNoModel is the answer to every question until a model is configured.
var ErrNoModel = fault.Userf("no language model is set: start `sluice serve` or `sluice dev` with --ask-url and --ask-model, " +
	"or with SLUICE_ASK_URL and SLUICE_ASK_MODEL, and with SLUICE_ASK_API_KEY if the model needs a key")

// Config names the model. With no URL there is none.
type Config struct {
	// URL is the base of an OpenAI-compatible API, such as http://localhost:11434/v1.
	URL, Model, APIKey string
	// ShareRows lets the model see the first rows of an answer, and errors in full.
	ShareRows bool
	Timeout   time.Duration
}

// Setup is what users may know of the configuration.
type Setup struct {
	Configured bool   `json:"configured"`
	Model      string `json:"model"`
	SharesRows bool   `json:"shares_rows"`
}

// Answer is a query with its rows. It has no SQL if the model declined, or if
// every attempt failed. SQL, Summary and Refusal are the model's text.
type Answer struct {
	SQL string `json:"sql,omitempty"`
	query.Excerpt
	Summary string `json:"summary,omitempty"`
	Refusal string `json:"refusal,omitempty"`
	// Attempts are the queries that failed.
	Attempts []Attempt `json:"attempts,omitempty"`
	// OmittedTables counts those that the asker may read but the prompt had no room for.
	OmittedTables int `json:"omitted_tables,omitempty"`
}

// Attempt is a query that failed, or a reply that held none.
type Attempt struct {
	SQL   string `json:"sql"`
	Error string `json:"error"`
}

// Service answers questions. It is safe for concurrent use.
type Service struct {
	Setup
	model   *model
	access  *access.Authorizer
	queries *query.Service

	mu   sync.Mutex
	open map[int64]int // questions, by principal
}

// New checks the configuration. It does not call the model.
func New(config Config, authorizer *access.Authorizer, queries *query.Service) (*Service, error) {
	if config.URL == "" && config.Model == "" {
		return &Service{}, nil
	}
	model, err := newModel(config)
	return &Service{
		Setup: Setup{Configured: true, Model: config.Model, SharesRows: config.ShareRows},
		model: model, access: authorizer, queries: queries, open: map[int64]int{},
	}, err
}

// Ask answers one question for a principal.
func (s *Service) Ask(ctx context.Context, asker store.Principal, question string) (Answer, error) {
	switch question = strings.TrimSpace(question); {
	case !s.Configured:
		return Answer{}, ErrNoModel
	case question == "" || len(question) > maxQuestionBytes:
		return Answer{}, fault.Userf("a question must have from 1 to %d bytes", maxQuestionBytes)
	}
	defer s.count(asker, -1)
	if s.count(asker, 1) > maxQuestions {
		return Answer{}, fault.Userf("you have %d questions open: wait for one to be answered", maxQuestions)
	}
	var tables []table
	err := s.access.Read(ctx, asker, func(judge *access.Judge) (err error) {
		judge.Record(ctx, "ASK", store.Ref{}, question)
		tables, err = readableTables(ctx, judge)
		return err
	})
	if err != nil {
		return Answer{}, err
	}
	if len(tables) == 0 {
		return Answer{}, fault.Userf("you can read no table or view yet: run a pipeline, or have an owner grant you SELECT")
	}
	prompt, omitted := queryPrompt(tables, question)
	answer := Answer{OmittedTables: omitted}
	if err := s.converse(ctx, asker, newChat(prompt, questionPrompt+question), &answer); err != nil {
		return Answer{}, err
	}
	if s.SharesRows && answer.SQL != "" {
		answer.Summary = s.summarize(ctx, question, answer)
	}
	return answer, nil
}

func (s *Service) count(asker store.Principal, change int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[asker.ID] += change
	return s.open[asker.ID]
}

// converse asks for a query until one works, the model declines or the attempts run out.
func (s *Service) converse(ctx context.Context, asker store.Principal, chat chat, answer *Answer) error {
	for range maxAttempts {
		reply, err := s.model.complete(ctx, chat)
		if err != nil {
			return err
		}
		if reason, declined := strings.CutPrefix(reply.text, refusalMark); declined {
			answer.Refusal = clip(strings.TrimSpace(reason), maxProseBytes)
			return nil
		}
		var feedback string
		sql, err := reply.query()
		if err == nil {
			answer.Excerpt, feedback, err = s.run(ctx, asker, sql)
		} else {
			feedback = err.Error()
		}
		if err == nil {
			answer.SQL = sql
			return nil
		}
		if fault.ClassOf(err) == fault.Passing {
			return err
		}
		answer.Attempts = append(answer.Attempts, Attempt{sql, err.Error()})
		if errors.Is(err, query.ErrTimeout) { // the asker has waited long enough
			return nil
		}
		chat = chat.then(reply.text, retryPrompt(feedback))
	}
	return nil
}

// run returns a query's first rows, or an error with as much of it as the model may see.
func (s *Service) run(ctx context.Context, asker store.Principal, sql string) (_ query.Excerpt, feedback string, err error) {
	session := query.Session{Principal: asker, ReadOnly: true}
	// Describing reads no rows, so its errors can quote none.
	if _, err := s.queries.Describe(ctx, session, sql); err != nil {
		return query.Excerpt{}, err.Error(), err
	}
	excerpt, err := s.firstRows(ctx, session, sql)
	switch {
	case err == nil:
		return excerpt, "", nil
	case s.SharesRows:
		return query.Excerpt{}, err.Error(), err
	default:
		return query.Excerpt{}, withheldError, err
	}
}

func (s *Service) firstRows(ctx context.Context, session query.Session, sql string) (query.Excerpt, error) {
	result, err := s.queries.Run(ctx, session, sql)
	if err != nil {
		return query.Excerpt{}, err
	}
	return result.Excerpt()
}

// summarize gives "" if the model fails, since the rows are an answer without it.
func (s *Service) summarize(ctx context.Context, question string, answer Answer) string {
	reply, err := s.model.complete(ctx, newChat(summaryPrompt, describeResult(question, answer)))
	if err != nil || reply.cutOff {
		return ""
	}
	return clip(reply.text, maxProseBytes)
}
