version: "2"

run:
  build-tags: [e2e]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocognit
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(exec\.(Command|CommandContext|Cmd)|os\.StartProcess|(syscall|unix)\.(ForkExec|StartProcess|Exec)|pty\.Start.*)$
          msg: only internal/keeper starts processes
        - pattern: ^(fmt\.Print.*|log\.(Print|Fatal|Panic).*|print|println|os\.(Exit|Stdout|Stderr|Args)|flag\..*)$
          msg: nothing below the doors prints, reads flags or exits
    # Imports run downwards. Each rule lists all that a package may take from the project.
    depguard:
      rules:
        leaves:
          list-mode: lax
          files: ["${base-path}/scenarios/*.go", "${base-path}/authority/*.go", "${base-path}/capture/*.go", "${base-path}/sampler/*.go",
                  "**/internal/screen/*.go", "**/internal/fault/*.go", "!$test"]
          deny: &project
            - {pkg: github.com/procwit/procwit, desc: "imports run downwards: see docs/design.md"}
        evidence:
          list-mode: lax
          files: ["${base-path}/normalize/*.go", "**/internal/snapshot/*.go", "!$test"]
          allow: [github.com/procwit/procwit/capture, github.com/procwit/procwit/internal/fault]
          deny: *project
        compare:
          list-mode: lax
          files: ["${base-path}/compare/*.go", "!$test"]
          allow: [github.com/procwit/procwit/capture, github.com/procwit/procwit/normalize,
                  github.com/procwit/procwit/internal/screen, github.com/procwit/procwit/internal/fault]
          deny: *project
        keeper:
          list-mode: lax
          files: ["**/internal/keeper/**", "!$test"]
          allow: [github.com/procwit/procwit/authority, github.com/procwit/procwit/capture, github.com/procwit/procwit/sampler,
                  github.com/procwit/procwit/internal/keeper, github.com/procwit/procwit/internal/fault]
          deny: *project
        standin:
          list-mode: lax
          files: ["**/internal/standin/**", "!$test"]
          allow: [github.com/procwit/procwit/scenarios, github.com/procwit/procwit/capture,
                  github.com/procwit/procwit/internal/standin, github.com/procwit/procwit/internal/fault]
          deny: *project
        harness:
          list-mode: lax
          files: ["${base-path}/harness/*.go", "!$test"]
          allow: [github.com/procwit/procwit/scenarios, github.com/procwit/procwit/authority, github.com/procwit/procwit/capture,
                  github.com/procwit/procwit/normalize, github.com/procwit/procwit/internal/keeper,
                  github.com/procwit/procwit/internal/screen, github.com/procwit/procwit/internal/snapshot,
                  github.com/procwit/procwit/internal/standin, github.com/procwit/procwit/internal/fault,
                  github.com/procwit/procwit/internal/version]
          deny: *project
        lsp:
          list-mode: lax
          files: ["${base-path}/lsp/**", "!$test"]
          allow: [github.com/procwit/procwit/lsp, github.com/procwit/procwit/authority, github.com/procwit/procwit/capture,
                  github.com/procwit/procwit/normalize, github.com/procwit/procwit/sampler,
                  github.com/procwit/procwit/internal/keeper, github.com/procwit/procwit/internal/fault,
                  github.com/procwit/procwit/internal/version]
          deny: *project
        below-the-doors:
          list-mode: lax
          files: ["!**/cmd/**", "!**/internal/cli/**", "!**/internal/mcp/**", "!**/internal/daemon/**", "!${base-path}/bench/**",
                  "!${base-path}/tools/**", "!$test"]
          deny:
            - {pkg: github.com/procwit/procwit/internal/cli, desc: a door}
            - {pkg: github.com/procwit/procwit/internal/mcp, desc: a door}
            - {pkg: github.com/procwit/procwit/internal/daemon, desc: a door}
            - {pkg: github.com/spf13/cobra, desc: only the doors read flags}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path: '(_test\.go$|^bench/|^tools/|^internal/testkit/)'}
      - {linters: [forbidigo], path: ^internal/keeper/, text: starts processes}
      - {linters: [forbidigo], path: '^(cmd|internal/cli)/', text: below the doors}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/procwit/procwit]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
