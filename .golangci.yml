version: "2"
run:
  build-tags: [conformance]
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nilerr, rowserrcheck, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      rules:
        internal-imports-no-top-level-package:
          files: ["**/internal/**"]
          deny:
            - {pkg: sluice/activities, desc: imports point one way}
            - {pkg: sluice/catalog, desc: imports point one way}
            - {pkg: sluice/examples, desc: imports point one way}
            - {pkg: sluice/tools, desc: imports point one way}
            - {pkg: sluice/worker, desc: imports point one way}
            - {pkg: sluice/workflows, desc: imports point one way}
        workflows-do-no-io:
          files: ["**/workflows/*.go", "!$test"]
          list-mode: strict
          allow: [cmp, errors, fmt, maps, slices, strings, time, go.temporal.io/api/enums, go.temporal.io/sdk/temporal, go.temporal.io/sdk/workflow]
formatters:
  enable: [gofmt]
