package fault

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Position is a place in a pipeline's files. Lines and columns count from 1.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Finding is one thing to say about a place in a pipeline's files.
type Finding struct {
	Position
	Message string `json:"message"`
}

func (f Finding) String() string {
	if f.File == "" {
		return f.Message
	}
	return f.Position.String() + ": " + f.Message
}

// Findings is an error that reports many mistakes at once, one a line.
type Findings []Finding

// At returns an error that holds one finding.
func At(at Position, format string, args ...any) error {
	return Findings{{at, fmt.Sprintf(format, args...)}}
}

// Addf appends one finding.
func (f *Findings) Addf(at Position, format string, args ...any) {
	*f = append(*f, Finding{at, fmt.Sprintf(format, args...)})
}

// Add appends the findings in err or, if it has none, err itself at the given
// position. It ignores nil.
func (f *Findings) Add(at Position, err error) {
	if found, ok := errors.AsType[Findings](err); ok {
		*f = append(*f, found...)
	} else if err != nil {
		*f = append(*f, Finding{at, err.Error()})
	}
}

// Err returns the findings in file order without repeats, or nil for none.
func (f Findings) Err() error {
	if len(f) == 0 {
		return nil
	}
	return Findings(slices.Compact(slices.SortedFunc(slices.Values(f), func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
	})))
}

func (f Findings) Error() string {
	lines := make([]string, len(f))
	for i, finding := range f {
		lines[i] = finding.String()
	}
	return strings.Join(lines, "\n")
}
