package files

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"sluice/internal/source"
	"sluice/internal/source/files/landing"
)

const (
	// packFiles is how many files' entries are gathered before they become one.
	packFiles = 1000
	// packPrefix starts the key of a pack, and no URL.
	packPrefix = "\x00pack "
	// packedBytes is the size of a urlDigest and a packedMark.
	packedBytes = 32
)

// ledger has a mark for every file that was ever read. To forget one would load it
// twice if it came back, so the marks are packed instead, without their names.
//
// A file is packed at most once. If it changes later, its new mark stays loose and
// counts before the packed one, so the order of the packs means nothing.
type ledger struct {
	loose  map[string]mark // by URL
	packed map[urlDigest]packedMark
	// packable are the loose URLs that are in no pack.
	packable []string
}

type urlDigest [16]byte

func digestOf(url string) urlDigest {
	sum := sha256.Sum256([]byte(url))
	return urlDigest(sum[:])
}

// packedMark is a mark with a checksum in place of its version.
type packedMark struct {
	size              int64
	checksum, version uint32
}

func versionSum(version string) uint32 { return crc32.Checksum([]byte(version), castagnoli) }

func newLedger() *ledger {
	return &ledger{loose: map[string]mark{}, packed: map[urlDigest]packedMark{}}
}

func readLedger(ctx context.Context, stored source.Ledger) (*ledger, error) {
	l := newLedger()
	var entryErr error
	err := stored(ctx, func(entry source.Entry) {
		var err error
		if strings.HasPrefix(entry.Key, packPrefix) {
			err = l.unpack(entry.Version)
		} else {
			l.loose[entry.Key], err = parseMark(entry.Version)
		}
		entryErr = cmp.Or(entryErr, err)
	})
	for url := range l.loose {
		if _, packed := l.packed[digestOf(url)]; !packed {
			l.packable = append(l.packable, url)
		}
	}
	return l, errors.Join(err, entryErr)
}

func (l *ledger) isEmpty() bool { return len(l.loose)+len(l.packed) == 0 }

// markOf is the zero mark for a new file. Its version is the file's unless that has changed.
func (l *ledger) markOf(file landing.File) mark {
	if m, loose := l.loose[file.URL]; loose {
		return m
	}
	p, packed := l.packed[digestOf(file.URL)]
	m := mark{size: p.size, checksum: p.checksum}
	if packed && p.version == versionSum(file.Version) {
		m.version = file.Version
	}
	return m
}

// record takes in marks by URL, and returns the entries that store them.
func (l *ledger) record(marks map[string]mark) (entries []source.Entry) {
	stored := len(l.packable)
	for url, m := range marks {
		_, loose := l.loose[url]
		if _, packed := l.packed[digestOf(url)]; !loose && !packed {
			l.packable = append(l.packable, url)
		}
		l.loose[url] = m
	}
	if len(l.packable) >= packFiles {
		for _, url := range l.packable[:stored] {
			entries = append(entries, source.Entry{Key: url})
		}
		for urls := range slices.Chunk(l.packable, 2*packFiles) {
			entries = append(entries, l.pack(urls))
		}
		l.packable = nil
	}
	for url := range marks {
		if m, loose := l.loose[url]; loose {
			entries = append(entries, source.Entry{Key: url, Version: m.String()})
		}
	}
	return entries
}

func (l *ledger) pack(urls []string) source.Entry {
	data := make([]byte, 0, len(urls)*packedBytes)
	for _, url := range urls {
		m, digest := l.loose[url], digestOf(url)
		p := packedMark{m.size, m.checksum, versionSum(m.version)}
		data = binary.BigEndian.AppendUint64(append(data, digest[:]...), uint64(p.size))
		data = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(data, p.checksum), p.version)
		l.packed[digest] = p
		delete(l.loose, url)
	}
	// Its first file is in no other pack, and so names it.
	return source.Entry{Key: fmt.Sprintf("%s%x", packPrefix, digestOf(urls[0])), Version: base64.StdEncoding.EncodeToString(data)}
}

func (l *ledger) unpack(text string) error {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(data)%packedBytes != 0 {
		return fmt.Errorf("read the ledger entry %.40q: not a pack of marks", text)
	}
	for item := range slices.Chunk(data, packedBytes) {
		l.packed[urlDigest(item)] = packedMark{
			int64(binary.BigEndian.Uint64(item[16:])), binary.BigEndian.Uint32(item[24:]), binary.BigEndian.Uint32(item[28:]),
		}
	}
	return nil
}

// lostFiles describes the files that gave rows and are gone, or returns "".
func (r *reader) lostFiles(ctx context.Context, l *ledger) (string, error) {
	files, err := r.area.List(ctx)
	if err != nil {
		return "", err
	}
	gone := map[urlDigest]string{} // with the URL, if it is known
	for digest, p := range l.packed {
		if p.size > 0 {
			gone[digest] = ""
		}
	}
	for url, m := range l.loose {
		if m.size > 0 {
			gone[digestOf(url)] = url
		}
	}
	for _, file := range files {
		delete(gone, digestOf(file.URL))
	}
	if len(gone) == 0 {
		return "", nil
	}
	var named []string
	for _, url := range gone {
		if url != "" {
			named = append(named, url)
		}
	}
	lost := fmt.Sprintf("%d of the files read are no longer at %s", len(gone), r.Values["path"])
	if len(named) > 0 {
		lost += ", such as " + slices.Min(named)
	}
	return lost, nil
}
