package ask_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"sluice/catalog"
	"sluice/catalog/ask"
	"sluice/catalog/catalogtest"
	"sluice/catalog/client"
)

func TestMain(m *testing.M) { catalogtest.Main(m) }

const apiKey = "key-of-the-model"

// rig is the shop, with a model that gives scripted replies over HTTP.
type rig struct {
	*catalogtest.Stack
	t     *testing.T
	north *client.Client

	mu      sync.Mutex
	replies []http.HandlerFunc
	// heard are the bodies of the model's requests, and keys their Authorization headers.
	heard, keys []string
}

func newRig(t *testing.T, adjust ...func(*ask.Config)) *rig {
	r := &rig{t: t}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.Stack = catalogtest.Start(t, func(c *catalog.Config) {
		c.Ask = ask.Config{URL: server.URL + "/v1", Model: "scripted", APIKey: apiKey}
		for _, change := range adjust {
			change(&c.Ask)
		}
	})
	r.Shop()
	r.north = r.User("manager", "north_team")
	return r
}

// ServeHTTP gives the next reply, and the last one again and again.
func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	if request.URL.Path != "/v1/chat/completions" {
		r.t.Errorf("the model was called at %s", request.URL)
	}
	r.mu.Lock()
	reply := r.replies[min(len(r.heard), len(r.replies)-1)]
	r.heard, r.keys = append(r.heard, string(body)), append(r.keys, request.Header.Get("Authorization"))
	r.mu.Unlock()
	reply(w, request)
}

func (r *rig) script(replies ...http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.replies, r.heard = replies, nil
}

func (r *rig) requests() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.heard
}

func (r *rig) ask(user *client.Client, question string, replies ...http.HandlerFunc) ask.Answer {
	r.t.Helper()
	r.script(replies...)
	answer, err := user.Ask(r.t.Context(), question)
	r.Must(err)
	return answer
}

func raw(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Retry-After-Ms", "1")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func ending(reason, text string) http.HandlerFunc {
	return raw(http.StatusOK, `{"choices":[{"finish_reason":"`+reason+`","message":{"role":"assistant","content":`+asJSON(text)+`}}]}`)
}

func says(text string) http.HandlerFunc  { return ending("stop", text) }
func writes(sql string) http.HandlerFunc { return says("```sql\n" + sql + "\n```") }

func asJSON(plain any) string {
	text, _ := json.Marshal(plain)
	return string(text)
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %.2000s", part, text)
		}
	}
}

func omits(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in %.2000s", part, text)
		}
	}
}
