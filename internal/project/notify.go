package project

import (
	"net/mail"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/sqltoken"
)

const (
	defaultMaxLag = 5 * time.Minute
	// leastMaxLag is above what a healthy stream shows, as it reports every 5 seconds.
	leastMaxLag = 15 * time.Second
)

// OnFailure says whom to tell that a job or pipeline has failed.
type OnFailure struct {
	Email  []string
	From   string
	Server option.SecretRef
	// Webhook holds a URL. It is zero if there is none, as is Server.
	Webhook option.SecretRef
	// MaxLag is how far a pipeline's stream may fall behind.
	MaxLag time.Duration
}

// Scopes lists those of the secrets that it needs. It may be called on nil.
func (o *OnFailure) Scopes() (scopes []string) {
	if o == nil {
		return nil
	}
	for _, secret := range []option.SecretRef{o.Server, o.Webhook} {
		if secret.Scope != "" {
			scopes = append(scopes, secret.Scope)
		}
	}
	return scopes
}

func (d *document) onFailure(node *yaml.Node) *OnFailure {
	var o OnFailure
	known := fields{
		"email": func(v *yaml.Node) {
			for _, item := range items(v) {
				o.Email = append(o.Email, d.text(item, checkAddress))
			}
			if len(o.Email) == 0 {
				d.failf(v, "email needs at least one address")
			}
		},
		"from":    func(v *yaml.Node) { o.From = d.text(v, checkAddress) },
		"server":  func(v *yaml.Node) { o.Server = d.secret("server", v) },
		"webhook": func(v *yaml.Node) { o.Webhook = d.secret("webhook", v) },
	}
	if d.file == PipelineFile {
		o.MaxLag = defaultMaxLag
		known["max_lag"] = func(v *yaml.Node) {
			if o.MaxLag = d.duration(v); o.MaxLag > 0 && o.MaxLag < leastMaxLag {
				d.failf(v, "max_lag must be at least %s", leastMaxLag)
			}
		}
	}
	required := []string{"email", "from", "server"}
	if hasKey(node, "webhook") && !slices.ContainsFunc(required, func(key string) bool { return hasKey(node, key) }) {
		required = nil
	}
	d.mapping(node, "on_failure", known, required...)
	return &o
}

func hasKey(mapping *yaml.Node, key string) bool {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return true
		}
	}
	return false
}

func checkAddress(address string) error {
	if _, err := mail.ParseAddress(address); err != nil {
		return fault.Userf("%q is not one e-mail address", address)
	}
	return nil
}

// secret never repeats the value, which may be a password written by mistake.
func (d *document) secret(key string, node *yaml.Node) option.SecretRef {
	tokens, err := sqltoken.Lex(d.file, node.Value)
	c := sqltoken.NewCursor(tokens)
	secret := option.ReadSecret(c)
	if err != nil || c.Err() != nil || !c.Done() {
		d.failf(node, "%s must name a secret, on a line of its own: %[1]s: secret('scope', 'key')", key)
	}
	return secret
}
