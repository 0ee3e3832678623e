version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam, usestdlibvars]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    gocritic:
      disabled-checks: [appendAssign]
    misspell:
      ignore-rules: [paralel, safty, nmae] # typed wrong on purpose, to test suggestions
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: error-return
        - name: unreachable-code
        - name: var-naming
    staticcheck:
      # An error that ends in a program's log, or in advice, is whole sentences.
      checks: [all, -ST1005, -QF1008]
      dot-import-whitelist: [github.com/onsi/gomega, github.com/onsi/ginkgo/v2]
  exclusions:
    rules:
      # What a deferred clean-up returns changes nothing.
      - {linters: [errcheck], source: '^\s*defer '}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
