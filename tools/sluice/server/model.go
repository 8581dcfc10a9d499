package server

import (
	"os"

	"github.com/spf13/pflag"

	"sluice/catalog/ask"
)

// modelSettings choose the language model, for `serve` and the local stack.
type modelSettings struct {
	flags *pflag.FlagSet
	given ask.Config
}

func newModelSettings() *modelSettings {
	m := &modelSettings{flags: pflag.NewFlagSet("ask", pflag.ContinueOnError)}
	m.flags.StringVar(&m.given.URL, "ask-url", "", "the base `URL` of an OpenAI-compatible API, for questions; its key is SLUICE_ASK_API_KEY")
	m.flags.StringVar(&m.given.Model, "ask-model", "", "the `name` of the model there")
	m.flags.BoolVar(&m.given.ShareRows, "ask-share-rows", false, "send the model an answer's first rows, to put into words")
	m.flags.DurationVar(&m.given.Timeout, "ask-timeout", ask.DefaultTimeout, "how long the model may take over a reply")
	return m
}

func (m *modelSettings) config() (ask.Config, error) {
	err := fillFromEnvironment(m.flags)
	m.given.APIKey = os.Getenv("SLUICE_ASK_API_KEY")
	return m.given, err
}
