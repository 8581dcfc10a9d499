// Package server assembles the processes that hold data: `sluice serve` and
// `sluice worker` from their flags, and the local stack, which is both in one
// process with the services that they need. The other commands are their clients.
package server
