"""Prints the pillar that a master compiles, for TestSaltPillarMatchesGitPillar. One process saves a salt-run for each.

print_pillar.py MASTER_CONFIG SALTENV:PILLARENV...
"""

import copy
import json
import os
import sys

import salt.config
import salt.fileserver
import salt.pillar
import salt.utils.gitfs
from salt.pillar import git_pillar

opts = salt.config.master_config(sys.argv[1])
os.makedirs(opts["cachedir"], exist_ok=True)
salt.fileserver.Fileserver(opts).update()
for source in opts["ext_pillar"]:
    if "git" in source:
        options = git_pillar.PER_REMOTE_OVERRIDES, git_pillar.PER_REMOTE_ONLY, git_pillar.GLOBAL_ONLY
        salt.utils.gitfs.GitPillar(opts, source["git"], *options).fetch_remotes()
for case in sys.argv[2:]:
    saltenv, pillarenv = (name or None for name in case.split(":"))
    compiler = salt.pillar.Pillar(copy.deepcopy(opts), {"os": "Debian"}, "web1", saltenv, pillarenv=pillarenv)
    print(case, json.dumps(compiler.compile_pillar(), sort_keys=True))
