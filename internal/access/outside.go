package access

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/store"
)

const (
	s3Scheme  = "s3://"
	wildcards = `*?[{`
)

// machineFolders show a process's environment and memory, so no grant opens them.
var machineFolders = []string{"/proc", "/sys", "/dev/fd", "/dev/mem"}

// RequireFiles returns an error unless the principal may read all that lies
// under a folder, file, pattern or s3:// prefix. Links are resolved on this
// machine, so ask on the one that reads, and again for any link found below.
func (a *Authorizer) RequireFiles(ctx context.Context, who store.Principal, path string) error {
	location, err := Location(path)
	if err != nil {
		return err
	}
	return a.Require(ctx, who, ReadFiles, location)
}

// RequireSecrets returns an error unless the principal may use a scope's secrets.
func (a *Authorizer) RequireSecrets(ctx context.Context, who store.Principal, scope string) error {
	return a.Require(ctx, who, ReadSecrets, store.SecretScopeClass.Named(scope))
}

// RequireAddress returns an error unless the principal may connect to a URL's
// host, or to a host:port.
func (a *Authorizer) RequireAddress(ctx context.Context, who store.Principal, address string) error {
	object, err := Address(address)
	if err != nil {
		return err
	}
	return a.Require(ctx, who, Connect, object)
}

// outside reports whether an object is there whether or not the catalog lists it.
func outside(object store.Ref) bool {
	return object.Class == store.LocationClass || object.Class == store.AddressClass
}

// chainOf lists an object and, nearest first, those whose grants pass down to it.
func chainOf(object store.Ref) []store.Ref {
	chain := []store.Ref{object}
	switch object.Class {
	case store.LocationClass:
		for path, ok := folderOf(object.Name); ok; path, ok = folderOf(path) {
			chain = append(chain, object.Class.Named(path))
		}
	case store.AddressClass:
		host, _, err := net.SplitHostPort(object.Name)
		if err == nil {
			chain = append(chain, object.Class.Named(host))
		}
	default:
		for parent, ok := object.Parent(); ok; parent, ok = parent.Parent() {
			chain = append(chain, parent)
		}
	}
	return chain
}

func folderOf(path string) (string, bool) {
	if key, remote := strings.CutPrefix(path, s3Scheme); remote {
		end := strings.LastIndexByte(key, '/')
		return s3Scheme + key[:max(end, 0)], end > 0
	}
	folder := filepath.Dir(path)
	return folder, folder != path
}

// Location names the place that a path or pattern reads: the part before any
// wildcard, with links and ".." resolved.
func Location(path string) (store.Ref, error) {
	remote := strings.HasPrefix(path, s3Scheme)
	fixed := path
	for isPattern(fixed) {
		fixed = fixed[:max(0, strings.LastIndexByte(fixed, '/'))]
	}
	if strings.Contains(path[len(fixed):], "..") || remote && slices.Contains(strings.Split(path, "/"), "..") {
		return store.Ref{}, fault.Userf("location %s: .. cannot follow a wildcard or stand in an S3 path", path)
	}
	if fixed = strings.TrimRight(fixed, "/"); remote && len(fixed) > len(s3Scheme) {
		return store.LocationClass.Named(fixed), nil
	}
	if !filepath.IsAbs(path) {
		return store.Ref{}, fault.Userf("location %s: give an absolute path or s3://bucket/prefix", path)
	}
	fixed = cmp.Or(fixed, "/")
	resolved, err := resolveLinks(fixed)
	if err != nil {
		return store.Ref{}, fault.Userf("location %s: %w", path, err)
	}
	// Readers may clean a path first; the system follows a link first.
	if cleaned, err := resolveLinks(filepath.Clean(fixed)); err != nil || cleaned != resolved {
		return store.Ref{}, fault.Userf("location %s: write it without .. after a link", path)
	}
	return store.LocationClass.Named(resolved), nil
}

// isPattern takes what exists literally, as the readers of files do.
func isPattern(path string) bool {
	if !strings.ContainsAny(path, wildcards) {
		return false
	}
	_, err := os.Lstat(filepath.Clean(path))
	return err != nil || !filepath.IsAbs(path)
}

// resolveLinks resolves as much of an absolute path as exists.
func resolveLinks(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	path = strings.TrimRight(path, "/")
	if _, err := os.Lstat(path); err == nil {
		return "", errors.New("it leads through a link to nothing")
	}
	folder, name := filepath.Split(path)
	resolved, err = resolveLinks(folder)
	return filepath.Join(resolved, name), err
}

// reserves reports whether a location lies in or above Sluice's own files.
func (a *Authorizer) reserves(location string) bool {
	asked := store.LocationClass.Named(location)
	return slices.ContainsFunc(slices.Concat(a.reserved, machineFolders), func(path string) bool {
		if !strings.HasPrefix(path, s3Scheme) {
			path, _ = filepath.Abs(path) // on failure Location refuses "", which reserves all
		}
		own, err := Location(path)
		return err != nil || slices.Contains(chainOf(asked), own) || slices.Contains(chainOf(own), asked)
	})
}

// Address names the host, or host and port, of a URL or host[:port]. A Unix
// socket's path stands for itself.
func Address(address string) (store.Ref, error) {
	if filepath.IsAbs(address) {
		return store.AddressClass.Named(address), nil
	}
	if !strings.Contains(address, "://") {
		address = "//" + address
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" {
		// The text may hold a password, so it is not repeated.
		return store.Ref{}, fault.Userf("an address is a URL, a host or host:port")
	}
	port := parsed.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[parsed.Scheme]
	}
	if port == "" {
		return store.AddressClass.Named(parsed.Hostname()), nil
	}
	return store.AddressClass.Named(net.JoinHostPort(parsed.Hostname(), port)), nil
}
