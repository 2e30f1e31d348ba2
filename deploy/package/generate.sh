#!/bin/sh
# Writes the man page and the shell completions that a release ships.
set -eu
mkdir -p generated
go build -pgo=off -o generated/program ./cmd/saltern
for shell in bash zsh fish; do
	generated/program completion $shell >generated/saltern.$shell
done
generated/program completion powershell >generated/saltern.ps1
generated/program manual | gzip -9n >generated/saltern.1.gz
rm generated/program
