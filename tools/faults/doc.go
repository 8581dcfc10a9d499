// Package faults holds the fault test, which has the build tag conformance and
// runs on Linux. docs/reliability.md describes it.
//
// It runs the built binary as docker-compose.yml does, feeds the FinGuard and
// GoodCabs examples, and breaks things in rounds. The product has no hooks for
// it: each process reaches Postgres and S3 through proxies, in which a trap can
// wait for one request. After each round the input pauses, and every table, as
// the catalog and delta-rs read it, must equal what an oracle in plain Go has
// worked out from the input alone.
//
// A seed fixes the input and the faults' kinds, order, gaps and variants. It does
// not fix how the processes interleave.
package faults
