package landing

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

const globCharacters = `*?[{\`

// Filter narrows the files under a path. The zero value keeps all that are not
// hidden or temporary.
type Filter struct {
	NameGlob      string
	TopLevelOnly  bool
	After, Before time.Time
}

// selection is a Filter and the part of a path that follows its folder.
type selection struct {
	Filter
	pattern string
}

// wantsKey judges a file by its path within the folder.
func (s selection) wantsKey(key string) bool {
	if s.NameGlob != "" && !doublestar.MatchUnvalidated(s.NameGlob, path.Base(key)) {
		return false
	}
	if key == s.pattern { // named outright, so wanted even if it looks hidden
		return true
	}
	if slices.ContainsFunc(strings.Split(key, "/"), isHidden) {
		return false
	}
	for depth := 0; depth <= 1 || !s.TopLevelOnly; depth++ {
		if key == "." {
			return s.pattern == ""
		}
		if s.pattern != "" && (key == s.pattern || doublestar.MatchUnvalidated(s.pattern, key)) {
			return true
		}
		key = path.Dir(key)
	}
	return false
}

// wantsFolder is false for a folder that can hold no wanted file.
func (s selection) wantsFolder(key string) bool {
	if isHidden(path.Base(key)) {
		return false
	}
	if s.pattern == "" {
		return !s.TopLevelOnly
	}
	first, _, _ := strings.Cut(s.pattern, "/")
	top, _, _ := strings.Cut(key, "/")
	return strings.Contains(first, "{") || doublestar.MatchUnvalidated(first, top)
}

func (f Filter) wantsTime(modified time.Time) bool {
	return (f.After.IsZero() || modified.After(f.After)) && (f.Before.IsZero() || modified.Before(f.Before))
}

var (
	temporaryEndings = []string{".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".swp", "._copying_", "~", "_$folder$"}
	systemNames      = []string{"thumbs.db", "desktop.ini", "lost+found"}
)

// isHidden knows the names that programs give to what is not data, or not yet.
func isHidden(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") ||
		strings.HasPrefix(name, "_") && !strings.Contains(name, "=") || slices.Contains(systemNames, name) ||
		slices.ContainsFunc(temporaryEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}
