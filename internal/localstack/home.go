package localstack

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// Home returns the folder of the local stack: SLUICE_HOME, or else one in the
// user's data folder. It may not exist yet.
func Home() (string, error) {
	if home := os.Getenv("SLUICE_HOME"); home != "" {
		return filepath.Abs(home)
	}
	if data := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(data) {
		return filepath.Join(data, "sluice"), nil
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("find the data folder: %w; set SLUICE_HOME", err)
	}
	if runtime.GOOS == "darwin" {
		return filepath.Join(user, "Library", "Application Support", "sluice"), nil
	}
	return filepath.Join(user, ".local", "share", "sluice"), nil
}

// WritePrivate replaces a file, whole or not at all, with one that only its
// owner can read.
func WritePrivate(path string, content []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".unfinished-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
