package files

import (
	"fmt"
	"strings"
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
