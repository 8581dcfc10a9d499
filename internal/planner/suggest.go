package planner

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"sluice/internal/fault"
)

func (p *Plan) names() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(p.named)), maps.Keys(p.temporary))
}

// suggest offers the pipeline's nearest name to a missing one, other than except.
func (p *Plan) suggest(missing string, except *Dataset) string {
	var known []string
	for _, name := range p.names() {
		if except == nil || name != except.Name {
			known = append(known, p.Short(name))
		}
	}
	return fault.Suggest(p.Short(missing), known)
}

// maxSlip is how many edits apart a mistyped name is from the one meant.
const maxSlip = 2

// IsSlip reports whether a name is so near one of the pipeline's own that it is
// hardly another pipeline's. Names that differ in digits, as years do, are not.
func (p *Plan) IsSlip(missing string) bool {
	letters := func(name string) string {
		return strings.Join(strings.FieldsFunc(name, unicode.IsDigit), "")
	}
	for _, name := range p.names() {
		if letters(name) != letters(missing) && levenshtein.ComputeDistance(name, missing) <= maxSlip {
			return true
		}
	}
	return false
}
