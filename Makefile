GOLANGCI_LINT ?= golangci-lint

.PHONY: build demo lint test conformance bench

build:
	go build -o bin/sluice ./tools/sluice

demo: build
	bin/sluice demo --once

lint:
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "run gofmt -w on: $$unformatted"; exit 1; }
	go vet -tags conformance ./...
	$(GOLANGCI_LINT) run

test:
	go test -timeout 20m ./...

# Tests against outside judges, which they install from PyPI, Maven and conda-forge.
conformance:
	go test -timeout 40m -tags conformance -run '^TestConformance' ./...

# Run it alone, on an idle machine. BENCH names some of the benchmarks.
bench: build
	go run ./tools/bench $(BENCH)
