version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - makezero
    - nilnesserr
    - nolintlint
    - reassign
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errorlint:
      # io.EOF, errno values and Is methods are rightly compared with ==.
      comparison: false
      # %v is how an error deliberately hides its cause's kind.
      errorf: false
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      - linters: [errcheck]
        text: 'Error return value of .(\S*\.)?(Close|CloseWrite|CloseWithError|Fprint|Fprintf|Fprintln|Remove|RemoveAll). is not checked'

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
