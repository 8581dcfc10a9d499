package email

import (
	"cmp"
	"net/url"
	"strconv"

	"github.com/wneessen/go-mail"

	"sluice/internal/fault"
	"sluice/internal/netaddr"
)

// noStartTLS is for a local relay that offers STARTTLS with a self-signed certificate.
const noStartTLS = "starttls=false"

// server is where and how to submit mail.
type server struct {
	host        string
	port        int
	implicitTLS bool
	plaintext   bool
	user        *url.Userinfo
}

func parseServer(text string) (server, error) {
	// The message quotes nothing, since a misplaced password could be anywhere.
	malformed := fault.Userf("the mail server must be a URL such as smtp://user:password@host:587 or smtps://user:password@host:465; " +
		"in a user or password, write a space as %%20, / as %%2F, ? as %%3F, # as %%23 and %% as %%25")
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" || len(parsed.Path) > 1 || parsed.RawQuery != "" && parsed.RawQuery != noStartTLS || parsed.Fragment != "" {
		return server{}, malformed
	}
	usualPort, known := map[string]string{"smtp": "587", "smtps": "465"}[parsed.Scheme]
	port, err := strconv.ParseUint(cmp.Or(parsed.Port(), usualPort), 10, 16)
	if !known || err != nil || port == 0 {
		return server{}, malformed
	}
	s := server{parsed.Hostname(), int(port), parsed.Scheme == "smtps", parsed.RawQuery == noStartTLS, parsed.User}
	if s.plaintext && !netaddr.IsLoopback(s.host) {
		return server{}, fault.Userf("%s is only for a mail server on loopback: mail never crosses a network unencrypted", noStartTLS)
	}
	return s, nil
}

func (s server) address() string { return netaddr.Join(s.host, strconv.Itoa(s.port)) }

// settings are go-mail's options for the server, apart from how to dial it.
func (s server) settings() []mail.Option {
	settings := []mail.Option{mail.WithPort(s.port), mail.WithTimeout(timeout), mail.WithoutRset(), mail.WithTLSPolicy(s.startTLS())}
	if s.user != nil {
		password, _ := s.user.Password()
		// go-mail sends PLAIN and LOGIN only over TLS or to loopback.
		settings = append(settings, mail.WithUsername(s.user.Username()), mail.WithPassword(password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin))
	}
	return settings
}

func (s server) startTLS() mail.TLSPolicy {
	switch {
	case s.implicitTLS, s.plaintext:
		return mail.NoTLS
	case netaddr.IsLoopback(s.host):
		return mail.TLSOpportunistic
	default:
		return mail.TLSMandatory
	}
}
