package server

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"sluice/internal/blob"
	"sluice/internal/stacktest"
)

func TestProbe_RefusesAStoreThatIgnoresIfNoneMatch(t *testing.T) {
	warehouse := stacktest.S3(t) + "/warehouse"
	if err := probe(t.Context(), warehouse); err != nil {
		t.Fatal(err)
	}
	honest, err := url.Parse(os.Getenv("AWS_ENDPOINT_URL_S3"))
	if err != nil {
		t.Fatal(err)
	}
	careless := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(honest)
		r.Out.Header.Del("If-None-Match")
	}})
	defer careless.Close()
	t.Setenv("AWS_ENDPOINT_URL_S3", careless.URL)
	if err := probe(t.Context(), warehouse); err == nil || !strings.Contains(err.Error(), "ignores If-None-Match") {
		t.Errorf("got %v, want a refusal", err)
	}
	store, err := blob.Open(t.Context(), warehouse)
	if err != nil {
		t.Fatal(err)
	}
	if left, err := store.List(t.Context(), ""); err != nil || len(left) > 0 {
		t.Errorf("the probes left %v, %v", left, err)
	}
}
