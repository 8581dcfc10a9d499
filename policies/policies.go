// Package policies holds the Rego that makes every access decision.
package policies

import _ "embed" // for the policy's text

// Access is the module sluice.access.
//
//go:embed access.rego
var Access string
