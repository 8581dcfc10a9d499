package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"sluice/internal/fault"
)

const s3Scheme = "s3://"

// bucket is a Store under a prefix, which is "" or ends with a slash.
type bucket struct {
	client *s3.Client
	name   string
	prefix string
}

func openBucket(ctx context.Context, location string) (Store, error) {
	name, prefix, _ := strings.Cut(strings.TrimPrefix(location, s3Scheme), "/")
	if name == "" {
		return nil, fault.Userf("open %s: write s3://bucket/prefix", location)
	}
	if prefix != "" && !strings.HasSuffix(prefix, "/") {
		prefix += "/"
	}
	transport := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.ResponseHeaderTimeout = longestSilence })
	settings, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion("us-east-1"), config.WithHTTPClient(transport))
	if err != nil {
		return nil, fault.Userf("open %s: %w", location, err)
	}
	client := s3.NewFromConfig(settings, func(o *s3.Options) {
		o.DisableLogOutputChecksumValidationSkipped = true
		// Two conditional writes of one key at once give a 409, which is to be retried.
		o.Retryer = retry.AddWithErrorCodes(o.Retryer, "ConditionalRequestConflict")
		o.HTTPClient = impatientClient{o.HTTPClient}
		if o.BaseEndpoint != nil {
			// Compatible stores seldom have a host name for each bucket, and several
			// reject the chunked encoding that the default checksums need.
			o.UsePathStyle = true
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
			o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		}
	})
	return &bucket{client, name, prefix}, nil
}

func (b *bucket) URL(key string) string { return s3Scheme + b.name + "/" + b.prefix + key }

func (b *bucket) LocalPath(string) (string, bool) { return "", false }

func (b *bucket) List(ctx context.Context, prefix string) ([]Object, error) {
	return b.ListAfter(ctx, prefix, "")
}

func (b *bucket) ListAfter(ctx context.Context, prefix, after string) ([]Object, error) {
	request := &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: new(b.prefix + prefix)}
	if after != "" {
		request.StartAfter = new(b.prefix + after)
	}
	var objects []Object
	pages := s3.NewListObjectsV2Paginator(b.client, request)
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, b.failure("list", prefix, err)
		}
		for _, item := range page.Contents {
			if key := aws.ToString(item.Key); !strings.HasSuffix(key, "/") { // consoles mark folders so
				objects = append(objects, Object{
					strings.TrimPrefix(key, b.prefix), aws.ToInt64(item.Size), aws.ToTime(item.LastModified), aws.ToString(item.ETag),
				})
			}
		}
	}
	// Directory buckets list in no order.
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Key, b.Key) })
	return objects, nil
}

func (b *bucket) Get(ctx context.Context, key string) ([]byte, error) {
	body, err := b.open(ctx, key, "")
	if err != nil {
		return nil, err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	return data, b.failure("get", key, err)
}

func (b *bucket) Download(ctx context.Context, key, version, path string) error {
	body, err := b.open(ctx, key, version)
	if err != nil {
		return err
	}
	defer body.Close()
	return writeWhole(path, body, os.Rename)
}

// open compares versions itself, since some compatible stores ignore If-Match.
// One response never mixes two versions.
func (b *bucket) open(ctx context.Context, key, version string) (io.ReadCloser, error) {
	object, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: new(b.prefix + key)})
	if err != nil {
		return nil, b.failure("get", key, err)
	}
	if version != "" && strings.Trim(aws.ToString(object.ETag), `"`) != strings.Trim(version, `"`) {
		object.Body.Close()
		return nil, b.failure("get", key, ErrChanged)
	}
	return object.Body, nil
}

func (b *bucket) Put(ctx context.Context, key, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := b.put(ctx, key, file, nil); err != nil {
		return err
	}
	return os.Remove(path)
}

func (b *bucket) PutIfAbsent(ctx context.Context, key string, data []byte) error {
	return b.put(ctx, key, bytes.NewReader(data), new("*"))
}

func (b *bucket) Overwrite(ctx context.Context, key string, data []byte) error {
	return b.put(ctx, key, bytes.NewReader(data), nil)
}

func (b *bucket) put(ctx context.Context, key string, body io.Reader, ifNoneMatch *string) error {
	_, err := b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: new(b.prefix + key), Body: body, IfNoneMatch: ifNoneMatch})
	return b.failure("put", key, err)
}

func (b *bucket) Delete(ctx context.Context, key string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: new(b.prefix + key)})
	return b.failure("delete", key, err)
}

// failure names the object and turns a status into this package's errors. Nil
// stays nil.
func (b *bucket) failure(operation, key string, err error) error {
	if err == nil {
		return nil
	}
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		switch response.HTTPStatusCode() {
		case http.StatusNotFound:
			err = fmt.Errorf("%w: %w", ErrNotFound, err)
		case http.StatusPreconditionFailed:
			err = ErrExists
		case http.StatusForbidden:
			err = fault.Userf("access denied; check AWS_ACCESS_KEY_ID or AWS_PROFILE and the bucket's policy: %w", err)
		}
	}
	return fmt.Errorf("%s %s: %w", operation, b.URL(key), err)
}
