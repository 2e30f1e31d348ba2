#!/bin/sh
# Runs Gitea. The first start also makes the user ops, the repository ops/site with its webhooks, and saltern's secrets.
set -eu
work=/var/lib/gitea
secrets=/etc/gitea
server=http://gitea:3000

configured() { gitea --config "$work/app.ini" --work-path "$work" "$@"; }
random() { od -An -N32 -tx1 /dev/urandom | tr -d ' \n'; }
post() { curl -fsS -o /dev/null -H "Authorization: token $token" -H 'Content-Type: application/json' -d "$2" "$server/api/v1$1"; }

if [ ! -e "$work/seeded" ]; then
	# A first start that was cut short begins again.
	rm -rf "$work/gitea.db" "$work/data" "$work/site"
	{ echo "RUN_USER = $(id -un)"; cat /compose/gitea.ini; } >"$work/app.ini"
	configured migrate
	configured admin user create --admin --username ops --password "$EXAMPLE_PASSWORD" --email ops@example.com --must-change-password=false
	token=$(configured admin user generate-access-token --username ops --scopes write:repository,write:issue,write:user --raw)
	echo "$token" >"$secrets/forge.token"
	random >"$secrets/webhook.secret"
	random >"$secrets/secret.key"
	# saltern runs as another user, and only these containers have the volume.
	chmod -R a+rX "$secrets"
fi

gitea --config "$work/app.ini" --work-path "$work" web &
web=$!
trap 'kill $web; wait $web' INT TERM

if [ ! -e "$work/seeded" ]; then
	curl -fs -o /dev/null --retry 60 --retry-delay 1 --retry-all-errors "$server/api/healthz"
	post /user/repos '{"name": "site", "private": true, "default_branch": "main"}'
	cp -R /example "$work/site"
	cd "$work/site"
	git init -q -b main
	git add -A
	git -c user.name=ops -c user.email=ops@example.com commit -q -m 'Add the example site'
	git -c http.extraHeader="Authorization: token $token" push -q "$server/ops/site.git" main
	for saltern in http://saltern:4580 http://saltern-a:4580 http://saltern-b:4580; do
		post /repos/ops/site/hooks '{"type": "gitea", "active": true, "events": ["push", "delete", "pull_request"],
			"config": {"url": "'"$saltern"'/v1/hooks/gitea", "content_type": "json", "secret": "'"$(cat "$secrets/webhook.secret")"'"}}'
	done
	touch "$work/seeded"
fi
wait $web
