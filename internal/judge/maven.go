package judge

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sluice/internal/localstack/usercache"
)

const pomTemplate = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>sluice</groupId><artifactId>judge</artifactId><version>1</version>
  <dependencies>%s</dependencies>
</project>`

// ClassPath returns a Java class path that has the artifacts, each of the form
// group:name:version, from Maven Central, and all that they need. It needs mvn.
func ClassPath(t testing.TB, artifacts ...string) string {
	t.Helper()
	classPath, err := InstallClassPath(t.Context(), artifacts...)
	must(t, err)
	return classPath
}

// InstallClassPath is ClassPath, outside a test.
func InstallClassPath(ctx context.Context, artifacts ...string) (string, error) {
	var dependencies []byte
	for _, artifact := range artifacts {
		parts := strings.Split(artifact, ":")
		if len(parts) != 3 {
			return "", fmt.Errorf("artifact %q is not pinned: write group:name:version", artifact)
		}
		dependencies = fmt.Appendf(dependencies, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>",
			parts[0], parts[1], parts[2])
	}
	digest := sha256.Sum256(dependencies)
	dir, err := usercache.Install(ctx, fmt.Sprintf("maven-%x", digest[:6]), func(dir string) error {
		pom := filepath.Join(dir, "pom.xml")
		if err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(pom, fmt.Appendf(nil, pomTemplate, dependencies), 0o644)); err != nil {
			return err
		}
		return usercache.Run(ctx, "mvn", "--batch-mode", "--quiet", "--file", pom,
			"dependency:copy-dependencies", "-DoutputDirectory="+filepath.Join(dir, "lib"))
	})
	return filepath.Join(dir, "lib", "*"), err
}
