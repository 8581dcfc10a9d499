GOLANGCI_LINT ?= golangci-lint

.PHONY: build demo dist lint lint-console test conformance faults bench

build:
	go build -o bin/sluice ./tools/sluice

demo: build
	bin/sluice demo --once

# The version is the changelog's newest.
VERSION ?= $(shell sed -n '/^\#\# /{s///p;q;}' CHANGELOG.md)
dist:
	tools/dist/archive.sh $(VERSION)

lint:
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "run gofmt -w on: $$unformatted"; exit 1; }
	go vet -tags conformance ./...
	$(GOLANGCI_LINT) run

# Checks the types of the console's code, and that its vendor folder is what the lockfile gives.
lint-console:
	cd catalog/console && npm ci --ignore-scripts --no-audit --no-fund && npm run check && npm run vendor
	git diff --exit-code --stat catalog/console/static/vendor

test:
	go test -timeout 20m ./...

# Tests against outside judges, which they install from PyPI, Maven and conda-forge.
conformance:
	go test -timeout 40m -tags conformance -run '^TestConformance' ./...

# The fault test, at length. See docs/reliability.md.
FAULTS ?= 500
SEED ?= 1
faults:
	go test -v -count=1 -timeout 0 -tags conformance -run '^TestConformanceFaults$$' ./tools/faults -faults $(FAULTS) -seed $(SEED)

# Run it alone, on an idle machine. BENCH names some of the benchmarks.
bench: build
	go run ./tools/bench $(BENCH)
