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
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      # Whether a failed assertion should end a test is the test's own business.
      disable: [require-error]
  exclusions:
    presets: [std-error-handling, common-false-positives]
    rules:
      # Test helpers keep their parameters for the reader's sake.
      - {path: _test\.go, linters: [unparam]}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/seatrial/seatrial]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
