#!/bin/sh
set -e
# dpkg says "remove" and rpm says 0, where an upgrade says something else. The data stays.
if [ -d /run/systemd/system ] && { [ "$1" = remove ] || [ "$1" = 0 ]; }; then
	systemctl disable --now --no-block saltern.service saltern-agent.service
fi
