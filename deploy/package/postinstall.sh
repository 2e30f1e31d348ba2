#!/bin/sh
set -e
# Neither service is started, since both need settings first. A running agent may be what is installing this, so it is not waited for.
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
	systemctl try-restart --no-block saltern.service saltern-agent.service
fi
