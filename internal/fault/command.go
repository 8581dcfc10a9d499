package fault

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w./=:,-]+$`)

// ShellWord spells an argument of a command that the user is to paste.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// SetFlags spells settings for such a command, with a space before each.
func SetFlags(settings map[string]string) string {
	var flags strings.Builder
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		flags.WriteString(" --set " + ShellWord(name+"="+settings[name]))
	}
	return flags.String()
}
