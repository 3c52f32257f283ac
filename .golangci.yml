version: "2"

run:
  build-tags: [e2e, install, scale, rack, soak]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    testifylint:
      # Whether a failed assertion should end a test is the test's own business.
      disable: [require-error]
  exclusions:
    presets: [std-error-handling, common-false-positives]
    rules:
      # Test helpers keep their parameters for the reader's sake.
      - {path: _test\.go, linters: [unparam]}
      # Exceptions stand here, and never in the code: the cache is shared by all checkouts, and would look for
      # a nolint comment in the one that was linted first, which may be gone.
      - {path: (agent|workload_faults)_test\.go, text: 'use (require.Equal|assert.Contains)$', linters: [testifylint]} # they would print megabytes
      - {path: disk_linux_test\.go, linters: [usetesting]} # t.TempDir may be in memory

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/seatrial/seatrial]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
