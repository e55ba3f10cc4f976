version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        no-test-code-in-the-product:
          files: ["!$test", "!**/internal/testkit/**", "!**/bench/**"]
          deny:
            - pkg: testing
            - pkg: github.com/postroom-io/postroom/internal/testkit
            - pkg: github.com/google/go-cmp
            - pkg: github.com/chromedp
            - pkg: pgregory.net/rapid
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    # Close on a file that was written must still be checked by hand.
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
