package judge

import (
	"path/filepath"
	"testing"

	"sluice/internal/localstack/usercache"
)

// Conda returns the path of a program in one version of a package from
// conda-forge. It needs micromamba.
func Conda(t testing.TB, name, version, program string) string {
	t.Helper()
	dir, err := usercache.Install(t.Context(), name+"-"+version, func(dir string) error {
		return usercache.Run(t.Context(), "micromamba", "create", "--yes", "--quiet", "--prefix", dir, "--channel", "conda-forge", name+"="+version)
	})
	must(t, err)
	return filepath.Join(dir, "bin", program)
}
