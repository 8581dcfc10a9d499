package email

import (
	"context"
	"fmt"

	"github.com/wneessen/go-mail"

	"sluice/internal/fault"
	"sluice/internal/sink"
)

// Notice is a plain-text mail to one address.
type Notice struct {
	From, To, Subject, Body string
	// Key gives a repeat of the same notice the same Message-ID.
	Key string
}

// Send sends one notice through the server, a URL as in the sink's option. Its
// error is a fault.User if a retry cannot help, and may quote the URL's parts.
func Send(ctx context.Context, serverURL string, notice Notice) error {
	server, err := parseServer(serverURL)
	if err != nil {
		return err
	}
	from, err := parseAddress("sender", notice.From)
	if err != nil {
		return err
	}
	message, err := compose(from, notice.To, notice.Subject, sink.Digest(notice.Key))
	if err != nil {
		return err
	}
	message.SetBodyString(mail.TypeTextPlain, notice.Body)
	connection := &connection{server: server}
	defer connection.quit()
	switch result := connection.send(ctx, message); result.Outcome {
	case sink.Sent:
		return nil
	case sink.Rejected:
		return fault.Userf("send mail: %w", result.Cause)
	default:
		return fmt.Errorf("send mail: %w", result.Cause)
	}
}
