// Package examples embeds the example pipelines, so that `sluice demo` works
// outside a checkout.
package examples

import "embed"

// Files has one folder for each example.
//
//go:embed goodcabs finguard weather
var Files embed.FS
