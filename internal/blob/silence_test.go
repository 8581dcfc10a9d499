package blob

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"sluice/internal/stacktest"
)

func TestBucket_GivesUpOnAServerThatFallsSilent(t *testing.T) {
	location := stacktest.S3(t)
	silent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if r.Method == http.MethodGet {
			_, _ = io.WriteString(w, "the first half")
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	}))
	defer silent.Close()
	t.Setenv("AWS_ENDPOINT_URL_S3", silent.URL)
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	defer func(usual time.Duration) { longestSilence = usual }(longestSilence)
	longestSilence = 200 * time.Millisecond

	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	store, err := Open(ctx, location)
	if err != nil {
		t.Fatal(err)
	}
	_, getErr := store.Get(ctx, "key")
	if putErr := store.Overwrite(ctx, "key", []byte("value")); !errors.Is(getErr, errSilent) || putErr == nil || ctx.Err() != nil {
		t.Errorf("get ended with %v and put with %v", getErr, putErr)
	}
}
