#!/bin/sh
set -e
# The configuration may hold passwords, so it is installed for this group alone.
getent group saltern >/dev/null || groupadd --system saltern
getent passwd saltern >/dev/null || useradd --system --gid saltern --home-dir /var/lib/saltern --no-create-home --shell /usr/sbin/nologin saltern
