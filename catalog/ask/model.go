package ask

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"sluice/internal/fault"
)

const maxReplyBytes = 1 << 20

// model calls an OpenAI-compatible API. It sends no setting but the model's name,
// since servers disagree on all the others.
type model struct {
	Config
	completions openai.ChatCompletionService
}

func newModel(config Config) (*model, error) {
	address, err := url.Parse(config.URL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, fault.Userf("--ask-url (SLUICE_ASK_URL) must be the base of an OpenAI-compatible API, such as http://localhost:11434/v1")
	}
	if config.Model == "" {
		return nil, fault.Userf("--ask-model (SLUICE_ASK_MODEL) must name one of the models at %s", address.Host)
	}
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	// Unlike openai.NewClient, this takes no address or key from OPENAI_* variables.
	return &model{config, openai.NewChatCompletionService(
		option.WithBaseURL(config.URL), option.WithAPIKey(config.APIKey), option.WithMiddleware(limitReply),
	)}, nil
}

func limitReply(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	response, err := next(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxReplyBytes)
	}
	return response, err
}

type chat []openai.ChatCompletionMessageParamUnion

func newChat(instructions, message string) chat {
	return chat{openai.SystemMessage(instructions), openai.UserMessage(message)}
}

func (c chat) then(reply, message string) chat {
	return append(c, openai.AssistantMessage(reply), openai.UserMessage(message))
}

type reply struct {
	text string
	// cutOff text may hold a query that runs, but lacks its last clauses.
	cutOff bool
}

func (m *model) complete(ctx context.Context, messages chat) (reply, error) {
	limited, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	completion, err := m.completions.New(limited, openai.ChatCompletionNewParams{Model: m.Model, Messages: messages})
	switch {
	case ctx.Err() != nil:
		return reply{}, ctx.Err()
	case err != nil && limited.Err() != nil:
		return reply{}, fault.Publicf(nil, "the model %s did not answer within %s", m.Model, m.Timeout)
	case err != nil:
		return reply{}, m.failure(err)
	case completion == nil || len(completion.Choices) == 0:
		return reply{}, m.failure(errors.New("the reply has no choices"))
	}
	choice := completion.Choices[0]
	text := cmp.Or(choice.Message.Content, choice.Message.Refusal)
	if _, afterThoughts, found := strings.Cut(text, "</think>"); found {
		text = afterThoughts
	}
	r := reply{strings.TrimSpace(text), choice.FinishReason == "length" || choice.FinishReason == "content_filter"}
	if r.text == "" && !r.cutOff {
		return reply{}, m.failure(errors.New("the reply is empty"))
	}
	return r, nil
}

// failure keeps the cause for the log: it may hold the model's address, or quote its key.
func (m *model) failure(cause error) error {
	outcome, detail := "gave no usable reply", cause.Error()
	if refusal, ok := errors.AsType[*openai.Error](cause); ok {
		outcome, detail = fmt.Sprintf("answered %d %s", refusal.StatusCode, http.StatusText(refusal.StatusCode)), refusal.Message
	}
	if m.APIKey != "" {
		detail = strings.ReplaceAll(detail, m.APIKey, "[key]")
	}
	slog.Error("call the language model", "model", m.Model, "error", clip(detail, maxProseBytes))
	return fault.Publicf(nil, "the model %s %s: the service's log says more", m.Model, outcome)
}

var (
	fenced = regexp.MustCompile("(?s)```(?:[A-Za-z]*[ \t]*\r?\n|(?i:sql) )?(.*?)(?:```|$)")
	// Only capitals tell WITH and FROM from the start of a sentence.
	bare = regexp.MustCompile(`^(SELECT|select|WITH|FROM)\s`)
)

// query returns the reply's last code block, or the reply itself if that is SQL.
// Other text goes no further, since it may be an answer that the model made up.
func (r reply) query() (string, error) {
	switch blocks := fenced.FindAllStringSubmatch(r.text, -1); {
	case r.cutOff:
		return "", fault.Userf("the reply was cut off before its end")
	case blocks != nil:
		return strings.TrimSpace(blocks[len(blocks)-1][1]), nil
	case bare.MatchString(r.text):
		return r.text, nil
	default:
		return "", fault.Userf("the reply held no SQL")
	}
}
