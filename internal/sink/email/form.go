package email

import (
	"errors"
	"fmt"
	netmail "net/mail"
	"path"
	"strings"
	"unicode"

	"github.com/wneessen/go-mail"

	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/schema"
	"sluice/internal/sink"
)

const (
	// columnList is the body of a sink that has no template.
	columnList = "{{range $name, $value := .}}{{$name}}: {{$value}}\n{{end}}"
	// These keep a header within SMTP's longest line.
	maxSubjectRunes = 900
	maxAddressBytes = 500
)

// form makes a mail of a row.
type form struct {
	from              *netmail.Address
	to, subject, body *sink.Template
	bodyType          mail.ContentType
	keyColumn         string
}

// newForm passes over from and to while they are unread secrets.
func newForm(options option.Values, files sink.Files) (*form, error) {
	f := &form{keyColumn: options["key"]}
	var fromErr, toErr, subjectErr error
	if from, known := options["from"]; known {
		f.from, fromErr = parseAddress("option from", from)
	}
	if to, known := options["to"]; known && !strings.Contains(to, "{{") {
		_, toErr = parseAddress("option to", to)
	}
	if toErr == nil {
		f.to, toErr = sink.ParseText("option to", options["to"])
	}
	f.subject, subjectErr = sink.ParseText("option subject", options["subject"])
	return f, errors.Join(fromErr, toErr, subjectErr, f.parseBody(options["template"], files))
}

func (f *form) parseBody(file string, files sink.Files) (err error) {
	f.bodyType = mail.TypeTextPlain
	if file == "" {
		f.body, err = sink.ParseText("body", columnList)
		return err
	}
	text, found := files(path.Clean(file))
	switch {
	case !found:
		return fault.Userf("template %s is not in the pipeline's folder: give its path from the folder of pipeline.yml", file)
	case strings.EqualFold(path.Ext(file), ".txt"):
		f.body, err = sink.ParseText(file, text)
	default:
		f.bodyType = mail.TypeTextHTML
		f.body, err = sink.ParseHTML(file, text)
	}
	return err
}

func (f *form) check(columns schema.Columns) error {
	return errors.Join(f.to.Check(columns), f.subject.Check(columns), f.body.Check(columns))
}

func (f *form) fill(row sink.Row) (*mail.Msg, error) {
	fields, err := row.Fields(nil)
	if err != nil {
		return nil, err
	}
	// The body goes first, or columnList would also list names as the others spell them.
	body, bodyErr := f.body.Render(fields)
	to, toErr := f.to.Render(fields)
	subject, subjectErr := f.subject.Render(fields)
	if err := errors.Join(toErr, subjectErr, bodyErr); err != nil {
		return nil, err
	}
	message, err := compose(f.from, to, subject, row.Identity(f.keyColumn))
	if err != nil {
		return nil, err
	}
	message.SetBodyString(f.bodyType, body)
	return message, nil
}

// compose starts a mail with its headers.
func compose(from *netmail.Address, to, subject, identity string) (*mail.Msg, error) {
	recipient, err := parseAddress("recipient", to)
	if err != nil {
		return nil, err
	}
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	message.FromMailAddress(from)
	message.ToMailAddress(recipient)
	message.Subject(fmt.Sprintf("%.*s", maxSubjectRunes, strings.Join(strings.FieldsFunc(subject, unicode.IsControl), " ")))
	message.SetMessageIDWithValue(identity + from.Address[strings.LastIndexByte(from.Address, '@'):])
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	return message, nil
}

func parseAddress(role, text string) (*netmail.Address, error) {
	address, err := netmail.ParseAddress(text)
	// A quoted local part could carry spaces and brackets into SMTP's commands.
	if err != nil || len(text) > maxAddressBytes || strings.ContainsFunc(text+address.Name, unicode.IsControl) ||
		strings.ContainsAny(address.Address, ` "<>\,`) || strings.Count(address.Address, "@") != 1 {
		return nil, fault.Userf("%s %q is not one e-mail address", role, text)
	}
	return address, nil
}
