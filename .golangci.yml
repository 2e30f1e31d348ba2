version: "2"
linters:
  default: standard
  enable: [copyloopvar, depguard, errorlint, gocritic, misspell, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    gocritic:
      disabled-checks: [argOrder]
    staticcheck:
      # The quick fixes are matters of taste.
      checks: [all, -QF1001, -QF1008]
    misspell:
      ignore-rules: [instaled, pilar, enabel, tempalte, fiels, lenght, packge]
    # Imports run one way: cmd -> httpapi -> pipeline -> internal/server -> site, config -> cluster, compiler, gitfs, store.
    depguard:
      rules:
        compiler:
          files: ["**/compiler/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/saltern/saltern/compiler
            - github.com/saltern/saltern/internal/assist
            - github.com/saltern/saltern/internal/glob
            - github.com/saltern/saltern/internal/linediff
            - github.com/saltern/saltern/internal/part
            - github.com/saltern/saltern/internal/spell
          deny:
            - {pkg: github.com/saltern/saltern, desc: the compiler knows nothing of the server}
            - {pkg: github.com/go-git, desc: the compiler knows nothing of git}
            - {pkg: github.com/dgraph-io, desc: the compiler knows nothing of Badger}
            - {pkg: net/http, desc: a render touches no network}
            - {pkg: os, desc: "a render touches no disk, process or environment variable"}
        jinja:
          files: ["**/compiler/internal/jinja/**"]
          list-mode: lax
          allow:
            - github.com/saltern/saltern/compiler/internal/pyre
            - github.com/saltern/saltern/compiler/internal/source
            - github.com/saltern/saltern/compiler/internal/value
            - github.com/saltern/saltern/internal/spell
          deny:
            - {pkg: github.com/saltern/saltern, desc: Jinja knows nothing of Salt}
        leaves:
          files: ["**/gitfs/**", "**/store/**", "!$test"]
          list-mode: lax
          allow: [github.com/saltern/saltern/internal/glob, github.com/saltern/saltern/internal/linediff]
          deny:
            - {pkg: github.com/saltern/saltern, desc: gitfs and store stand alone}
        client:
          files: ["**/httpapi/api/**"]
          list-mode: lax
          allow: [github.com/saltern/saltern/compiler/diag, github.com/saltern/saltern/compiler/plan]
          deny:
            - {pkg: github.com/saltern/saltern, desc: the client needs only the result types}
        server:
          files: ["**/internal/server/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/saltern/saltern/httpapi, desc: the API maps the server's types and errors}
            - {pkg: github.com/saltern/saltern/internal/pipeline, desc: the pipeline wires these packages}
            - {pkg: net/http, desc: the server's packages know no HTTP status}
        # Each row of the server's packages imports only the rows above it.
        server-row-1:
          files: ["**/internal/server/refusal/**", "**/internal/server/records/**", "**/internal/server/wake/**", "**/internal/server/recent/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/saltern/saltern/internal/server, desc: it is not in a row above}
        server-row-2:
          files: ["**/internal/server/auth/**", "**/internal/server/fleet/**", "**/internal/server/releases/**", "**/internal/server/gate/**", "**/internal/server/outbox/**", "**/internal/server/plancache/**"]
          list-mode: lax
          allow:
            - github.com/saltern/saltern/internal/server/refusal
            - github.com/saltern/saltern/internal/server/records
            - github.com/saltern/saltern/internal/server/wake
            - github.com/saltern/saltern/internal/server/recent
          deny:
            - {pkg: github.com/saltern/saltern/internal/server, desc: it is not in a row above}
        server-row-3:
          files: ["**/internal/server/builds/**"]
          list-mode: lax
          allow:
            - github.com/saltern/saltern/internal/server/refusal
            - github.com/saltern/saltern/internal/server/records
            - github.com/saltern/saltern/internal/server/wake
            - github.com/saltern/saltern/internal/server/recent
            - github.com/saltern/saltern/internal/server/auth
            - github.com/saltern/saltern/internal/server/fleet
            - github.com/saltern/saltern/internal/server/releases
            - github.com/saltern/saltern/internal/server/gate
            - github.com/saltern/saltern/internal/server/outbox
          deny:
            - {pkg: github.com/saltern/saltern/internal/server, desc: it is not in a row above}
        server-row-4:
          files: ["**/internal/server/saltenvs/**"]
          list-mode: lax
          allow:
            - github.com/saltern/saltern/internal/server/refusal
            - github.com/saltern/saltern/internal/server/records
            - github.com/saltern/saltern/internal/server/wake
            - github.com/saltern/saltern/internal/server/recent
            - github.com/saltern/saltern/internal/server/auth
            - github.com/saltern/saltern/internal/server/fleet
            - github.com/saltern/saltern/internal/server/releases
            - github.com/saltern/saltern/internal/server/gate
            - github.com/saltern/saltern/internal/server/outbox
            - github.com/saltern/saltern/internal/server/builds
          deny:
            - {pkg: github.com/saltern/saltern/internal/server, desc: it is not in a row above}
        server-row-5:
          files: ["**/internal/server/fetch/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/saltern/saltern/internal/server/reviews, desc: it is not in a row above}
            - {pkg: github.com/saltern/saltern/internal/server/judge, desc: it is not in a row above}
        server-row-6:
          files: ["**/internal/server/fetch/**", "**/internal/server/judge/**", "**/internal/server/reviews/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/saltern/saltern/internal/server/runs, desc: it is not in a row above}
            - {pkg: github.com/saltern/saltern/internal/server/rollouts, desc: it is not in a row above}
        gate:
          files: ["**/internal/server/gate/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/saltern/saltern/store, desc: the gate is pure}
        internal:
          files: ["**/internal/**", "!**/compiler/**", "!$test"]
          list-mode: lax
          allow: [github.com/saltern/saltern/httpapi/api]
          deny:
            - {pkg: github.com/saltern/saltern/httpapi, desc: the server calls the pipeline and never the other way}
            - {pkg: github.com/saltern/saltern/internal/testsite, desc: it is for tests}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
