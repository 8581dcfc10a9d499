package email

import (
	"context"
	"fmt"
	"maps"
	"mime"
	"strings"
	"testing"

	"github.com/emersion/go-smtp"
	"github.com/wneessen/go-mail"

	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/outbox/outboxtest"
	"sluice/internal/schema"
	"sluice/internal/stacktest/testcert"
	"sluice/internal/store"
)

type counts = store.DeliveryCounts

const threeRows = "SELECT id, id || '@example.com' AS email FROM (VALUES ('a'), ('b'), ('c')) t(id)"

func settings(server string, more option.Values) option.Values {
	values := option.Values{"server": server, "from": "Shop <shop@example.com>", "to": "{{.email}}", "subject": "Order {{.id}}", "key": "id"}
	maps.Copy(values, more)
	return values
}

func newRig(t *testing.T, server *mailServer, more option.Values) *outboxtest.Rig {
	t.Parallel()
	return outboxtest.New(t, Kind, settings("smtp://"+server.start(t), more))
}

func TestSink_RowValuesStayText(t *testing.T) {
	server := &mailServer{}
	rig := newRig(t, server, option.Values{"template": "./mail/order.html"})
	rig.Files = map[string]string{"mail/order.html": "<p>{{.note}} {{.total}}{{.nothing}}</p>"}
	rig.Commit(`SELECT 'é' || chr(13) || chr(10) || 'Bcc: x@example.com' AS id, email, NULL::INT AS nothing, 1.50 AS total,
		'<b>' || chr(10) || '.' || chr(10) || '{{.id}}' AS note
		FROM (VALUES ('a@example.com'), (NULL), ('b@example.com, c@example.com'), ('group: b@example.com, c@example.com;'),
			('b@example.com' || chr(13) || chr(10) || 'Bcc: c@example.com'), ('"b> NOTIFY=NEVER <"@example.com')) t(email)`)
	rig.Drain(rig.Dispatcher(), counts{Parked: 5})
	for _, parked := range rig.List(store.DeliveryParked) {
		if !strings.Contains(parked.Cause, "is not one e-mail address") {
			t.Errorf("parked for %q", parked.Cause)
		}
	}
	if got := server.inboxes(); got != "a@example.com" {
		t.Fatalf("mail went to %s", got)
	}
	got := server.received()[0]
	subject, _ := new(mime.WordDecoder).DecodeHeader(got.header.Get("Subject"))
	if subject != "Order é Bcc: x@example.com" || got.header.Get("Bcc") != "" || !strings.HasPrefix(got.header.Get("Content-Type"), "text/html") {
		t.Errorf("subject %q, headers %q", subject, got.header)
	}
	if want := "<p>&lt;b&gt;\r\n.\r\n{{.id}} 1.50</p>"; got.body != want {
		t.Errorf("body %q, want %q", got.body, want)
	}
}

func TestSink_ParksARefusedMailAndRetriesADeferredOne(t *testing.T) {
	server := &mailServer{onRecipient: func(to string, attempt int) error {
		if code := map[string]int{"b@example.com": 550, "c@example.com": 451}[to]; code != 0 && attempt == 1 {
			return &smtp.SMTPError{Code: code, Message: "not now"}
		}
		return nil
	}}
	rig := newRig(t, server, option.Values{"connections": "1"})
	rig.Commit(threeRows)
	rig.Drain(rig.Dispatcher(), counts{Parked: 1})
	if got, parked := server.inboxes(), rig.List("")[0]; got != "a@example.com c@example.com" || !strings.Contains(parked.Cause, "550") {
		t.Fatalf("mail went to %s, and parked is %+v", got, parked)
	}
	if body, sessions := server.received()[0].body, len(server.sessions()); body != "email: a@example.com\r\nid: a" || sessions != 1 {
		t.Errorf("the body is %q, after %d connections", body, sessions)
	}
	if _, err := rig.Store.ResendDeliveries(t.Context(), rig.All(store.DeliveryParked)); err != nil {
		t.Fatal(err)
	}
	rig.Drain(rig.Dispatcher(), counts{})
	if got := server.inboxes(); got != "a@example.com b@example.com c@example.com" {
		t.Errorf("mail went to %s", got)
	}
}

func TestSink_AStopInTheMiddleRepeatsNothing(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	server := &mailServer{onData: func(_ *smtp.Conn, nth int) error {
		if nth == 2 {
			stop()
		}
		return nil
	}}
	rig := newRig(t, server, option.Values{"connections": "1"})
	rig.Commit(threeRows)
	if err := rig.Dispatcher().Run(ctx); err != nil || len(server.received()) != 2 {
		t.Fatalf("stopped after %d mails with %v", len(server.received()), err)
	}
	rig.TakeOver()
	rig.Drain(rig.Dispatcher(), counts{})
	if got := server.inboxes(); got != "a@example.com b@example.com c@example.com" {
		t.Errorf("mail went to %s", got)
	}
}

func TestSink_ALostAnswerIsUncertainAndKeepsItsMessageID(t *testing.T) {
	server := &mailServer{onData: func(conn *smtp.Conn, nth int) error {
		if nth == 1 {
			conn.Conn().Close()
		}
		return nil
	}}
	rig := newRig(t, server, option.Values{"connections": "1"})
	rig.Commit(threeRows)
	rig.Drain(rig.Dispatcher(), counts{Uncertain: 1})
	ids := map[string]string{}
	for _, mail := range server.received() {
		ids[mail.header.Get("Message-ID")] += mail.recipients[0][:1]
	}
	if first := server.received()[0].header.Get("Message-ID"); len(ids) != 3 || ids[first] != "aa" || !strings.HasSuffix(first, "@example.com>") {
		t.Errorf("recipients by Message-ID: %q", ids)
	}
}

func TestSink_ReplacesAConnectionThatTheServerClosed(t *testing.T) {
	server := &mailServer{}
	rig := newRig(t, server, option.Values{"connections": "1"})
	d := rig.Dispatcher()
	for round := range 2 {
		rig.Commit(threeRows)
		rig.Drain(d, counts{})
		server.sessions()[round].Conn().Close()
	}
	if len(server.received()) != 6 || len(rig.Warnings()) > 0 {
		t.Errorf("%d mails, warnings %q", len(server.received()), rig.Warnings())
	}
}

func TestSink_ADailyQuotaParksNothing(t *testing.T) {
	server := &mailServer{onRecipient: func(_ string, attempt int) error {
		if attempt == 1 {
			return &smtp.SMTPError{Code: 550, EnhancedCode: smtp.EnhancedCode{5, 4, 5}, Message: "daily limit"}
		}
		return nil
	}}
	rig := newRig(t, server, nil)
	rig.Commit(threeRows)
	rig.Drain(rig.Dispatcher(), counts{})
	if warnings := rig.Warnings(); len(server.received()) != 3 || len(warnings) != 1 || !strings.Contains(warnings[0], "daily limit") {
		t.Errorf("%d mails, warnings %q", len(server.received()), warnings)
	}
}

func TestSend_EncryptionAndSignIn(t *testing.T) {
	good, untrusted := trusted(t), testcert.New(t).Server
	for _, c := range []struct {
		url    string
		server *mailServer
		want   string
	}{
		{"smtp://me@example.com:p%%2Fw@%s", &mailServer{startTLS: good, password: "p/w"}, "encrypted: true"},
		{"smtps://me%%40example.com:pw@%s/", &mailServer{implicitTLS: good, password: "pw"}, "encrypted: true"},
		{"smtp://me@example.com:pw@%s", &mailServer{password: "pw"}, "encrypted: false"},
		{"smtp://%s?starttls=false", &mailServer{startTLS: untrusted}, "encrypted: false"},
		{"smtp://me@example.com:wrong@%s", &mailServer{startTLS: good, password: "pw"}, "535"},
		{"smtp://%s", &mailServer{password: "pw"}, "authenticate"},
		{"smtp://%s", &mailServer{startTLS: untrusted}, "certificate"},
		{"smtps://%s", &mailServer{implicitTLS: untrusted}, "certificate"},
	} {
		err := Send(t.Context(), fmt.Sprintf(c.url, c.server.start(t)), Notice{From: "a@example.com", To: "b@example.com", Subject: "Failed", Body: "<why>"})
		got := fmt.Sprint(err)
		if mails := c.server.received(); len(mails) > 0 && mails[0].body == "<why>" {
			got = fmt.Sprint("encrypted: ", mails[0].encrypted)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.url, got, c.want)
		}
	}
}

func TestServer_NeedsSTARTTLSOffLoopback(t *testing.T) {
	for url, want := range map[string]mail.TLSPolicy{
		"smtp://mail.example.com": mail.TLSMandatory, "smtp://192.0.2.1:25": mail.TLSMandatory,
		"smtp://localhost.example.com": mail.TLSMandatory, "smtp://[::1]:25": mail.TLSOpportunistic,
	} {
		server, err := parseServer(url)
		if err != nil {
			t.Fatal(err)
		}
		client, err := mail.NewClient(server.host, server.settings()...)
		if err != nil || client.TLSPolicy() != want.String() {
			t.Errorf("%s: %s, %v; want %s", url, client.TLSPolicy(), err, want)
		}
		sender, err := Kind.Open(settings(url, nil), nil)
		if limited := want == mail.TLSMandatory; err != nil || (sender.Pace().PerMinute > 0) != limited {
			t.Errorf("%s: %+v, %v", url, sender.Pace(), err)
		}
	}
}

func TestCheck(t *testing.T) {
	columns := schema.Columns{{Name: "id", Type: schema.Of(schema.Long)}, {Name: "email", Type: schema.Of(schema.String)}}
	files := func(path string) (string, bool) { return "{{.total}}", path == "a.html" }
	for _, c := range []struct{ option, value, want string }{
		{"to", "{{.emial}}", "did you mean email?"},
		{"to", "a@example.com, b@example.com", "not one e-mail address"},
		{"from", "{{.email}}", "not one e-mail address"},
		{"subject", "{{.id", "unclosed action"},
		{"key", "order", "option key names order"},
		{"template", "a.html", "a.html names total"},
		{"template", "b.html", "not in the pipeline's folder"},
		{"connections", "65", "at most 64"},
		{"server", "mail.example.com:587", "must be a URL"},
		{"server", "smtp://me:12/hunter2@mail.example.com", "must be a URL"},
		{"server", "smtp://mail.example.com?starttls=false", "only for a mail server on loopback"},
	} {
		err := Kind.Check(outboxtest.Options(t, Kind, settings("smtp://localhost", option.Values{c.option: c.value})), files, columns)
		if fault.ClassOf(err) != fault.User || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s => %q: got %v, want %q", c.option, c.value, err, c.want)
		}
	}
	options := outboxtest.Options(t, Kind, settings("smtps://u:p@Mail.example.com", option.Values{"template": "a.html"}))
	if err, got := Kind.Check(options, files, nil), Kind.Addresses(options); err != nil || fmt.Sprint(got) != "[mail.example.com:465]" {
		t.Errorf("before the columns are known: %v, %q", err, got)
	}
	options.Secrets["subject"] = option.SecretRef{}
	if err := Kind.Check(options, files, nil); err == nil {
		t.Error("a secret may be a subject")
	}
}
