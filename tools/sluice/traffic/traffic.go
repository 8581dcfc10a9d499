// Package traffic makes up the data that the example pipelines read. The same
// seed and the same times give the same data.
package traffic

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// land makes a file appear whole. It reports false, and writes nothing, if the
// file is there already.
func land(path string, content []byte) (bool, error) {
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		return false, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return false, err
	}
	hidden := filepath.Join(filepath.Dir(path), "."+filepath.Base(path))
	if err := os.WriteFile(hidden, content, 0o644); err != nil {
		return false, err
	}
	return true, os.Rename(hidden, path)
}

// stream returns the random numbers of one part of the data.
func stream(seed uint64, part int64) *rand.Rand { return rand.New(rand.NewPCG(seed, uint64(part))) }

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func hundredths(x float64) float64 { return math.Round(x*100) / 100 }
