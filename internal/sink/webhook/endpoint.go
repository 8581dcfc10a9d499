package webhook

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/netaddr"
	"sluice/internal/sink"
)

var urlParts = regexp.MustCompile(`^((?i:https?)://[^/?#{}]+)([/?].*)?$`)

// endpoint is a URL whose origin is fixed and whose path and query may depend
// on the row.
type endpoint struct {
	origin  string
	address string
	rest    *sink.Template
}

func parseEndpoint(text string, hasCredentials bool) (endpoint, error) {
	malformed := fault.Userf("option url must be like https://host/path, with any {{...}} in its path or query and not in its host")
	parts := urlParts.FindStringSubmatch(text)
	if parts == nil {
		return endpoint{}, malformed
	}
	origin, err := url.Parse(parts[1])
	if err != nil || origin.Hostname() == "" {
		return endpoint{}, malformed
	}
	usualPort := "443"
	if origin.Scheme == "http" {
		if (hasCredentials || origin.User != nil) && !netaddr.IsLoopback(origin.Hostname()) {
			return endpoint{}, fault.Userf("option url must start with https://, or its credentials would travel unencrypted")
		}
		usualPort = "80"
	}
	rest, err := sink.ParseText("option url", parts[2])
	return endpoint{parts[1], netaddr.Join(origin.Hostname(), cmp.Or(origin.Port(), usualPort)), rest}, err
}

func (e endpoint) fill(row sink.Row) (string, error) {
	// %20 is a space in a path and in a query alike.
	fields, err := row.Fields(func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") })
	if err != nil {
		return "", err
	}
	rest, err := e.rest.Render(fields)
	if err != nil {
		return "", err
	}
	path, _, _ := strings.Cut(rest, "?")
	if slices.ContainsFunc(strings.Split(path, "/"), func(segment string) bool { return segment == "." || segment == ".." }) {
		return "", errors.New("the row would put . or .. in the URL's path")
	}
	return e.origin + rest, nil
}
