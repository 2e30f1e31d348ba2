#!/bin/bash
# usage: make.sh SALTERN   Writes site.tar.gz with a saltern built from commit e05a52b.
# The archive stands for what users have on disk, so never write it with a later version.
set -eu
saltern=$(realpath "$1") here=$(dirname "$(realpath "$0")") work=$(mktemp -d) server=
trap '[ -z "$server" ] || kill "$server"; rm -rf "$work"' EXIT
cd "$work"
export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_NAME=t GIT_AUTHOR_EMAIL=t@example.com GIT_COMMITTER_NAME=t GIT_COMMITTER_EMAIL=t@example.com
export SALTERN_ADMIN_TOKEN=admin-secret
port=${PORT:-18741}
api() { local path=$1; shift; curl -fsS --noproxy '*' -H "Authorization: Bearer $SALTERN_ADMIN_TOKEN" "$@" "http://127.0.0.1:$port/v1/$path"; }
send() { api "$2" -X "$1" -H 'Content-Type: application/json' -d "$3"; }
put() { mkdir -p "$(dirname "repo/$1")"; printf '%b' "$2" > "repo/$1"; }
commit() { git -C repo add -A; git -C repo commit -qm "$1"; git -C repo branch -f "$1"; }
push() { git -C repo push -q ../remote.git "$1:refs/heads/$2"; }

git init -q -b work repo
git init -q -b main --bare remote.git
put states/top.sls "base:\n  '*': [motd]\n"
put states/motd.sls '/etc/motd:\n  file.managed:\n    - source: salt://motd.txt\n    - context: {port: {{ pillar.port }}}\n'
put states/motd.txt 'one\n'
put states/run.sh 'true\n'; chmod +x repo/states/run.sh
ln -s motd.txt repo/states/link; ln -s absent repo/states/dangling
head -c 300000 /dev/zero | tr '\0' x > repo/states/large
put pillar/top.sls "{{ saltenv }}:\n  '*': [own]\n"
put pillar/own.sls 'port: 1\n'
commit one
put states/motd.txt 'two\n'; put pillar/own.sls 'port: 2\n'; commit two
put states/motd.txt 'three\n'; put pillar/own.sls 'port: 3\n'; commit three
git -C repo bundle create -q ../repo.bundle one two three

echo '{"web1": {"id": "web1", "os": "Debian"}, "db1": {"id": "db1", "os": "Rocky"}}' > inventory.json
cat > saltern.yaml <<END
gitfs_remotes: [$work/remote.git: [root: states]]
ext_pillar: [git: [__env__ $work/remote.git: [root: pillar]]]
saltern: {listen: '127.0.0.1:$port', inventory: inventory.json, poll_interval: 1h}
END
push one main
"$saltern" serve 2> log & server=$!
for _ in $(seq 100); do api envs > /dev/null 2>&1 && break; sleep 0.1; done

# httpapi/format_test.go repeats these steps.
api sync -X POST > /dev/null
push one dev; api sync -X POST > /dev/null
push two main; api sync -X POST > /dev/null
push three main; api sync -X POST > /dev/null
send POST rollback '{"why": "three is bad"}' > /dev/null
send PATCH minions/web1 '{"operator_grains": {"role": "web"}, "pillar": {"outside": true}}' > /dev/null
mkdir answers
send POST tokens '{"name": "reader", "role": "read-only"}' > answers/reader.json
send POST tokens '{"name": "web1", "role": "minion", "minion": "web1"}' > answers/web1.json
send POST tokens '{"name": "revoked", "role": "admin"}' > answers/revoked.json
api tokens/revoked -X DELETE
api sync -X POST > /dev/null

for name in envs history tokens manifest audit; do api $name > answers/$name.json; done
api backup > saltern.bak
kill "$server"; wait "$server"; server=
tar --owner=0 --group=0 --numeric-owner --sort=name -czf "$here/site.tar.gz" answers data/secret.key data/store repo.bundle saltern.bak
