package webhook

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"sluice/internal/option"
	"sluice/internal/schema"
	"sluice/internal/sink"
)

var columns = schema.Columns{{Name: "id", Type: schema.Of(schema.String)}, {Name: "total", Type: schema.DecimalOf(10, 2)}}

func post(t *testing.T, options option.Values, cells string) sink.Result {
	t.Helper()
	sender, err := Kind.Open(options, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer sender.Close()
	return sender.Send(t.Context(), []sink.Row{{Layout: sink.NewLayout("out", t.Name(), columns), Cells: []byte(cells)}})[0]
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestSend_RowValuesStayInsideThePathAndQuery(t *testing.T) {
	var got []string
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got = []string{r.Method, r.RequestURI, r.Header.Get("Authorization"), r.Header.Get("Content-Type"), string(body)}
	})
	options := option.Values{"url": url + "/{{.id}}/x?q={{.ID}}", "authorization": "Bearer abc"}
	result := post(t, options, "\"/@b c?&#\"\t1.50")
	want := []string{"POST", "/%2F%40b%20c%3F%26%23/x?q=%2F%40b%20c%3F%26%23", "Bearer abc", "application/json", `{"id":"/@b c?&#","total":1.50}`}
	if result.Outcome != sink.Sent || !slices.Equal(got, want) {
		t.Errorf("%+v\n got %q\nwant %q", result, got, want)
	}
	if result := post(t, options, "\"..\"\t1"); result.Outcome != sink.Rejected {
		t.Errorf("a row that climbs the path: %+v", result)
	}
}

func TestSend_Outcomes(t *testing.T) {
	for status, want := range map[int]sink.Outcome{
		204: sink.Sent, 307: sink.Rejected, 302: sink.Rejected, 400: sink.Rejected, 404: sink.Rejected,
		408: sink.Deferred, 500: sink.Deferred, 401: sink.Unavailable, 429: sink.Unavailable, 503: sink.Unavailable,
	} {
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/" {
				t.Errorf("followed a %d", status)
			}
			w.Header().Set("Location", "/moved")
			w.WriteHeader(status)
		})
		if got := post(t, option.Values{"url": url}, "null\tnull"); got.Outcome != want || got.Uncertain {
			t.Errorf("status %d: %+v, want outcome %d", status, got, want)
		}
	}
}

func TestSend_ATimeoutIsUncertainAndShowsNoPath(t *testing.T) {
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		<-r.Context().Done()
	})
	got := post(t, option.Values{"url": url + "/hooks/t0ken", "timeout_seconds": "1"}, "null\tnull")
	if got.Outcome != sink.Deferred || !got.Uncertain || strings.Contains(got.Cause.Error(), "t0ken") {
		t.Errorf("got %+v", got)
	}
}

func TestSend_AnUntrustedServerGetsNothing(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request arrived") }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	if got := post(t, option.Values{"url": server.URL}, "null\tnull"); got.Outcome != sink.Unavailable || got.Uncertain {
		t.Errorf("got %+v", got)
	}
}

func TestCheck(t *testing.T) {
	for url, want := range map[string]string{
		"https://Example.com/{{.id}}":     "example.com:443",
		"http://example.com?a={{.total}}": "example.com:80",
		"http://u:p@[::1]:81":             "[::1]:81",
		"http://u:p@example.com":          "must start with https://",
		"https://{{.id}}.example.com/":    "not in its host",
		"https://example.com{{.id}}":      "not in its host",
		"https://example.com:{{.id}}/":    "not in its host",
		"ftp://example.com/":              "must be like https://",
		"https://example.com/{{.totl}}":   "did you mean total?",
		"https://example.com/{{.id":       "unclosed action",
	} {
		options := option.Checked{Values: option.Values{"url": url}}
		got := strings.Join(Kind.Addresses(options), " ")
		if err := Kind.Check(options, nil, columns); err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
	hidden := option.Checked{Secrets: map[string]option.SecretRef{"url": {}}}
	if err := Kind.Check(hidden, nil, columns); err != nil || Kind.Addresses(hidden) != nil {
		t.Errorf("a secret URL: %v, %q", err, Kind.Addresses(hidden))
	}
}
