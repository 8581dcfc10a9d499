package secret

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"sluice/internal/fault"
)

func TestRedactor_Text(t *testing.T) {
	for value, quoted := range map[string][]string{
		"p@ss w/rd":                                      {"p@ss w/rd", "p%40ss+w%2Frd", "p@ss%20w%2Frd", "p%40ss%20w%2Frd"},
		"line\n\"two\"":                                  {`line\n\"two\"`},
		"smtp://me@example.com:a%20b@c@host:587":         {"smtp://me@example.com:a%20b@c@host:587", "a%20b@c", "a b@c", "a+b%40c"},
		`host=db password='it\'s me' user=app`:           {"it's me"},
		"postgres://db/app?password=hunter2&x=1":         {"hunter2"},
		"Endpoint=sb://x/;SharedAccessKey=a+b=;Entity=e": {"a+b=", "a%2Bb%3D"},
		`PlainLoginModule required password="hunter 2";`: {"hunter 2"},
		"Bearer t0ken":                                   {"t0ken"},
		"RED":                                            {"RED"},
	} {
		redactor := NewRedactor("other").With(NewRedactor(value))
		for _, form := range quoted {
			if got := redactor.Text(redactor.Text("<" + form + "> other")); got != "<[REDACTED]> [REDACTED]" {
				t.Errorf("%q quoted as %q gives %q", value, form, got)
			}
		}
	}
	if got := NewRedactor("", "smtp://me:pw@host").Text("connect to host"); got != "connect to host" {
		t.Errorf("got %q", got)
	}
}

func TestRedactor_Error(t *testing.T) {
	redactor := NewRedactor("hunter2")
	err := redactor.Error(fault.As(fault.DataLost, fmt.Errorf("with hunter2: %w", context.Canceled)))
	if fault.ClassOf(err) != fault.DataLost || !errors.Is(err, context.Canceled) {
		t.Errorf("%v lost its class or its cause", err)
	}
	for ; err != nil; err = errors.Unwrap(err) {
		if strings.Contains(fmt.Sprintf("%+v %#v", err, err), "hunter2") {
			t.Errorf("the chain holds %#v", err)
		}
	}
	if redactor.Error(nil) != nil {
		t.Error("nil became an error")
	}
}
