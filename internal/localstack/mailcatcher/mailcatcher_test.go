package mailcatcher

import (
	"fmt"
	"net/smtp"
	"os"
	"slices"
	"strings"
	"testing"
)

func send(t *testing.T, dir string, subjects ...string) []Message {
	t.Helper()
	catcher, err := Start(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer catcher.Stop()
	for _, subject := range subjects {
		err := smtp.SendMail(catcher.Address, smtp.PlainAuth("", "any", "thing", "127.0.0.1"), "from@example.com",
			[]string{"a@example.com", "b@example.com"}, []byte("Subject: "+subject+"\r\n\r\nthe body\r\n"))
		if err != nil {
			t.Fatal(err)
		}
	}
	messages, err := List(dir)
	if err != nil {
		t.Fatal(err)
	}
	return messages
}

func TestCatcher_KeepsEnvelopeAndBody(t *testing.T) {
	got := send(t, t.TempDir(), "=?utf-8?q?caf=C3=A9?=")[0]
	if got.Subject != "café" || got.From != "from@example.com" || !slices.Equal(got.To, []string{"a@example.com", "b@example.com"}) {
		t.Errorf("got %+v", got)
	}
	if text, err := os.ReadFile(got.Path); err != nil || !strings.HasSuffix(string(text), "\r\n\r\nthe body\r\n") {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestCatcher_DropsTheOldestAlsoAfterARestart(t *testing.T) {
	dir := t.TempDir()
	var subjects []string
	for i := range maxMessages + 2 {
		subjects = append(subjects, fmt.Sprint(i))
	}
	send(t, dir, subjects[:5]...)
	got := send(t, dir, subjects[5:]...)
	if len(got) != maxMessages || got[0].Subject != "2" || got[len(got)-1].Subject != subjects[len(subjects)-1] {
		t.Errorf("got %d messages, from %q to %q", len(got), got[0].Subject, got[len(got)-1].Subject)
	}
}
