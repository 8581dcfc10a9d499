package blob

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// longestSilence bounds the wait for an answer to begin, and for each further piece of
// it. The SDK would wait for ever. Its own read timeout would also run during an upload.
var longestSilence = 20 * time.Second

var errSilent = errors.New("the server fell silent in the middle of its answer")

// impatientClient ends a request whose answer's body stalls.
type impatientClient struct{ s3.HTTPClient }

func (c impatientClient) Do(request *http.Request) (*http.Response, error) {
	ctx, end := context.WithCancelCause(request.Context())
	response, err := c.HTTPClient.Do(request.WithContext(ctx))
	if err != nil {
		end(nil)
		return response, err
	}
	response.Body = impatientBody{response.Body, end}
	return response, nil
}

type impatientBody struct {
	io.ReadCloser
	end context.CancelCauseFunc
}

func (b impatientBody) Read(p []byte) (int, error) {
	defer time.AfterFunc(longestSilence, func() { b.end(errSilent) }).Stop()
	return b.ReadCloser.Read(p)
}

func (b impatientBody) Close() error {
	defer b.end(nil)
	return b.ReadCloser.Close()
}
