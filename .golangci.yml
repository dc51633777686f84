version: "2"
run:
  allow-parallel-runners: true
  timeout: 20m
linters:
  default: standard
  enable: [errorlint, modernize, nolintlint, revive, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
