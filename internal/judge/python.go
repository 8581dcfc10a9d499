// Package judge installs other people's implementations, against which the
// tests with the build tag conformance check Sluice and the benchmark times it.
// Each is installed once, into the user's cache; a test fails if that is not possible.
package judge

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sluice/internal/localstack/usercache"
)

// Python returns an interpreter that has the requirements, each of the form
// name==version, from PyPI.
func Python(t testing.TB, requirements ...string) string {
	t.Helper()
	interpreter, err := InstallPython(t.Context(), requirements...)
	must(t, err)
	return interpreter
}

// InstallPython is Python, outside a test.
func InstallPython(ctx context.Context, requirements ...string) (string, error) {
	for _, requirement := range requirements {
		if !strings.Contains(requirement, "==") {
			return "", fmt.Errorf("requirement %q is not pinned: write name==version", requirement)
		}
	}
	digest := sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(requirements)), " ")))
	interpreter := func(dir string) string { return filepath.Join(dir, "bin", "python") }
	dir, err := usercache.Install(ctx, fmt.Sprintf("python-%x", digest[:6]), func(dir string) error {
		if err := usercache.Run(ctx, "python3", "-m", "venv", dir); err != nil {
			return err
		}
		return usercache.Run(ctx, interpreter(dir), append([]string{"-m", "pip", "install", "--quiet"}, requirements...)...)
	})
	return interpreter(dir), err
}
