package console_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"sluice/catalog"
	"sluice/catalog/api"
	"sluice/catalog/catalogtest"
	"sluice/catalog/client"
	"sluice/internal/store"
)

func TestSession_CodeWorksOnceAndIsNoToken(t *testing.T) {
	s := catalogtest.Start(t, func(c *catalog.Config) { c.BehindProxy = true })
	b, code := newBrowser(t, s), codeFor(t, s, s.Admin)
	b.expect(http.StatusUnauthorized, "GET /session", nil)
	b.expect(http.StatusUnauthorized, "GET /session", nil, "Authorization", "Bearer "+code.Code)
	cookie, err := http.ParseSetCookie(b.expect(http.StatusNoContent, "POST /session", code).header.Get("Set-Cookie"))
	s.Must(err)
	if !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteStrictMode || strings.Contains(cookie.Value+code.Code, s.AdminToken) {
		t.Errorf("the cookie is %s", cookie)
	}
	other := newBrowser(t, s)
	other.expect(http.StatusUnauthorized, "POST /session", code)
	other.expect(http.StatusUnauthorized, "POST /session", api.SignInCode{Code: cookie.Value})
	other.expect(http.StatusUnauthorized, "GET /session", nil, "Authorization", "Bearer "+cookie.Value)
	other.expect(http.StatusUnauthorized, "GET /session", nil, "Cookie", cookie.Name+"="+codeFor(t, s, s.Admin).Code)

	held := []string{"Cookie", cookie.Name + "=" + cookie.Value}
	other.expect(http.StatusUnauthorized, "POST /session/codes", nil, held...)
	other.expect(http.StatusNoContent, "DELETE /session", nil, held...)
	other.expect(http.StatusUnauthorized, "GET /session", nil, held...)
}

func TestSession_EndsWithItsTokenOrItsTime(t *testing.T) {
	s := catalogtest.Start(t)
	b := signedIn(t, s, s.User("analyst"))
	b.expect(http.StatusOK, "GET /session", nil)
	signedIn(t, s, s.Admin).expect(http.StatusNoContent, "DELETE /users/analyst/tokens", nil)
	b.expect(http.StatusUnauthorized, "GET /session", nil)

	hash := func(text string) []byte { sum := sha256.Sum256([]byte(text)); return sum[:] }
	for name, late := range map[string]store.SessionCode{"code": {Patience: -time.Second, Lifetime: time.Hour}, "session": {Patience: time.Hour, Lifetime: -time.Second}} {
		late.Hash, late.PrincipalID = hash(name), store.AdminID
		s.Must(s.Store.AddSessionCode(t.Context(), late))
		b.expect(http.StatusUnauthorized, "POST /session", api.SignInCode{Code: name})
	}
	s.Must(s.Store.AddSessionCode(t.Context(), store.SessionCode{Hash: hash("timely"), PrincipalID: store.AdminID, Patience: time.Hour, Lifetime: time.Hour}))
	b.expect(http.StatusNoContent, "POST /session", api.SignInCode{Code: "timely"})
}

func TestSession_OtherSitesChangeNothing(t *testing.T) {
	s := catalogtest.Start(t)
	b, create := signedIn(t, s, s.Admin), api.Statement{SQL: "CREATE CATALOG made"}
	for _, header := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://elsewhere.example"}} {
		b.expect(http.StatusForbidden, "POST /sql", create, header...)
		b.expect(http.StatusForbidden, "POST /session", codeFor(t, s, s.Admin), header...)
	}
	if got := s.Run(s.Admin, "SHOW CATALOGS"); strings.Contains(got, "made") {
		t.Errorf("the catalogs are %s", got)
	}
	b.expect(http.StatusOK, "POST /sql", create, "Sec-Fetch-Site", "same-origin")
}

func TestSession_EndsWithAnIssuersToken(t *testing.T) {
	t.Parallel()
	issuer := catalogtest.NewIssuer(t)
	s := catalogtest.Start(t, issuer.Trust)

	expiry := time.Now().Add(5 * time.Second)
	claims := fmt.Sprintf(`{"iss": %q, "aud": "sluice", "sub": "1", "email": "reader@example.com", "exp": %d}`, issuer.URL, expiry.Unix())
	b := signedIn(t, s, client.New(s.URL, issuer.Sign(claims)))
	b.expect(http.StatusOK, "GET /session", nil)
	time.Sleep(time.Until(expiry) + time.Second)
	b.expect(http.StatusUnauthorized, "GET /session", nil)
}
