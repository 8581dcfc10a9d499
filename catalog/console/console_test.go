package console_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"

	"sluice/catalog/api"
	"sluice/catalog/catalogtest"
	"sluice/catalog/client"
)

func TestMain(m *testing.M) { catalogtest.Main(m) }

// browser calls the service as the console's pages do.
type browser struct {
	*testing.T
	stack *catalogtest.Stack
	http  *http.Client
}

type response struct {
	status int
	header http.Header
	body   string
}

func newBrowser(t *testing.T, s *catalogtest.Stack) browser {
	jar, err := cookiejar.New(nil)
	s.Must(err)
	return browser{t, s, &http.Client{Jar: jar}}
}

func codeFor(t *testing.T, s *catalogtest.Stack, user *client.Client) api.SignInCode {
	address, err := user.ConsoleAddress(t.Context())
	s.Must(err)
	return api.SignInCode{Code: strings.TrimPrefix(address, s.URL+"/#/sign-in/")}
}

func signedIn(t *testing.T, s *catalogtest.Stack, user *client.Client) browser {
	b := newBrowser(t, s)
	b.expect(http.StatusNoContent, "POST /session", codeFor(t, s, user))
	return b
}

// send takes a route such as "GET /session", and headers as names and values.
func (b browser) send(route string, body any, headers ...string) (response, error) {
	method, path, _ := strings.Cut(route, " ")
	encoded, err := json.Marshal(body)
	b.stack.Must(err)
	request, err := http.NewRequestWithContext(b.Context(), method, b.stack.URL+api.Prefix+path, strings.NewReader(string(encoded)))
	b.stack.Must(err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	answer, err := b.http.Do(request)
	if err != nil {
		return response{}, err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	return response{answer.StatusCode, answer.Header, string(text)}, err
}

func (b browser) expect(status int, route string, body any, headers ...string) response {
	b.Helper()
	got, err := b.send(route, body, headers...)
	if err != nil || got.status != status {
		b.Fatalf("%s: got %d %s (%v), want %d", route, got.status, got.body, err, status)
	}
	return got
}

func TestServe_FilesUnderAStrictPolicy(t *testing.T) {
	s := catalogtest.Start(t)
	for path, want := range map[string]string{"/": "text/html", "/app.js": "text/javascript", "/vendor/LICENSES.txt": "text/plain", "/pages": "", "/console.go": ""} {
		answer, err := http.Get(s.URL + path)
		s.Must(err)
		answer.Body.Close()
		policy := answer.Header.Get("Content-Security-Policy")
		switch {
		case want == "" && answer.StatusCode != http.StatusNotFound:
			t.Errorf("%s: got %s, want 404", path, answer.Status)
		case want != "" && (!strings.HasPrefix(answer.Header.Get("Content-Type"), want) || !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe")):
			t.Errorf("%s: got %s with %v", path, answer.Status, answer.Header)
		}
	}
}

func TestCSV(t *testing.T) {
	t.Parallel()
	s := catalogtest.Start(t)
	b := signedIn(t, s, s.Admin)
	for expression, want := range map[string]string{
		`'=1+1'`: `"'=1+1"`, `'+1'`: `"'+1"`, `'-1'`: `"'-1"`, `'@A1'`: `"'@A1"`, `'＝1'`: `"'＝1"`,
		`'  =1'`: `"'  =1"`, `chr(9) || '=1'`: "\"\t'=1\"", `'a;=1'`: `"a;'=1"`, `'a;"=1'`: `"a;'""=1"`,
		`'a-b, "c"'`: `"a-b, ""c"""`, `''`: `""`, `NULL`: ``, `-1.50`: `-1.50`, `9007199254740993`: `9007199254740993`, `[-1]`: `"[-1]"`,
	} {
		got := b.expect(http.StatusOK, "POST /sql/csv", api.Statement{SQL: `SELECT ` + expression + ` AS "=name", true AS ok`}).body
		if want = "\uFEFF\"'=name\",\"ok\"\r\n" + want + ",true\r\n"; got != want {
			t.Errorf("%s: got %q, want %q", expression, got, want)
		}
	}
	const failsLate = `SELECT (CASE WHEN range < 300000 THEN '1' ELSE 'x' END)::INT FROM range(300001)`
	if got, err := b.send("POST /sql/csv", api.Statement{SQL: failsLate}); err == nil && got.status == http.StatusOK {
		t.Errorf("a query that failed gave a file of %d bytes that looks whole", len(got.body))
	}
}
