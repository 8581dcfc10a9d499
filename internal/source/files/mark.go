package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sluice/internal/source"
)

// mark is a ledger entry's version: what was read of one file.
type mark struct {
	// version is the listed one. While it stays, the file need not be opened.
	version string
	// size and checksum identify the staged bytes that have been dealt with, so that
	// a file that was touched or appended to is told from one that was rewritten.
	// The size is 0 if no row came from the file, and unread if it was skipped.
	size     int64
	checksum uint32
}

const unread = -1

func (m mark) String() string { return fmt.Sprintf("%d %08x %s", m.size, m.checksum, m.version) }

func parseMark(text string) (mark, error) {
	var m mark
	parts := strings.SplitN(text, " ", 3)
	if _, err := fmt.Sscanf(text, "%d %x", &m.size, &m.checksum); err != nil || len(parts) < 3 {
		return m, fmt.Errorf("read the ledger entry %q: not a file's mark", text)
	}
	m.version = parts[2]
	return m, nil
}

// readMarks returns a ledger's marks by URL.
func readMarks(ctx context.Context, ledger source.Ledger) (map[string]mark, error) {
	marks := map[string]mark{}
	var markErr error
	err := ledger(ctx, func(entry source.Entry) {
		m, err := parseMark(entry.Version)
		marks[entry.Key], markErr = m, cmp.Or(markErr, err)
	})
	return marks, errors.Join(err, markErr)
}

// lostFiles describes the files that gave rows and are gone, or returns "".
func (r *reader) lostFiles(ctx context.Context, ledger map[string]mark) (string, error) {
	files, err := r.area.List(ctx)
	if err != nil {
		return "", err
	}
	present := make(map[string]bool, len(files))
	for _, file := range files {
		present[file.URL] = true
	}
	var gone []string
	for url, m := range ledger {
		if m.size > 0 && !present[url] {
			gone = append(gone, url)
		}
	}
	if len(gone) == 0 {
		return "", nil
	}
	return fmt.Sprintf("%d of the files read are no longer at %s, such as %s", len(gone), r.Values["path"], slices.Min(gone)), nil
}
