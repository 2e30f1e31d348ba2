version: 2
project_name: saltern

before:
  hooks: [deploy/package/generate.sh]

builds:
  - main: ./cmd/saltern
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/saltern/saltern/internal/version.release={{ .Version }}"]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - LICENSE
      - README.md
      - docs/*
      - {src: generated/*, dst: share, strip_parent: true}

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The saltern developers
    homepage: https://github.com/saltern/saltern
    description: Compile, check and serve Salt trees from git
    license: Apache-2.0
    section: admin
    recommends: [ca-certificates]
    scripts:
      preinstall: deploy/package/preinstall.sh
      postinstall: deploy/package/postinstall.sh
      preremove: deploy/package/preremove.sh
    contents:
      - {src: deploy/package/saltern.yaml, dst: /etc/saltern/saltern.yaml, type: "config|noreplace", file_info: {mode: 0640, group: saltern}}
      - {src: deploy/package/*.service, dst: /usr/lib/systemd/system/}
      - {src: generated/saltern.1.gz, dst: /usr/share/man/man1/saltern.1.gz}
      - {src: generated/saltern.bash, dst: /usr/share/bash-completion/completions/saltern}
      - {src: generated/saltern.fish, dst: /usr/share/fish/vendor_completions.d/saltern.fish}
      - {src: generated/saltern.zsh, dst: /usr/share/zsh/vendor-completions/_saltern, packager: deb}
      - {src: generated/saltern.zsh, dst: /usr/share/zsh/site-functions/_saltern, packager: rpm}
      - {src: deploy/alerts.yml, dst: /usr/share/saltern/alerts.yml}
      - {src: docs/*, dst: /usr/share/doc/saltern/}
      - {src: LICENSE, dst: /usr/share/doc/saltern/copyright}

checksum:
  name_template: checksums.txt
