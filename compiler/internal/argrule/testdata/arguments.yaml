# What the test against Salt makes its states from. For each function, base is a state that works, and vary lists
# values for some arguments. Each of those arguments is also left out, and given a value of every shape.
# $S is the scratch folder, and $URL a server within the sandbox. No value may name another path or host.
file.managed:
  base: {name: $S/work/new, source: salt://plain.txt}
  vary:
    name: [work/new]
    source: [salt://absent, salt:/plain.txt, plain.txt, $URL/plain.txt, gopher://127.0.0.1:8099/x, $S/work/text.conf, [salt://absent, salt://plain.txt]]
    mode: ['0644', 644, rw, '0999', keep]
    contents: []
    contents_pillar: []
    template: [jinja, jinga]
    context: []
    defaults: []
    selinux: []
    makedirs: []
    replace: []
file.managed with contents:
  base: {name: $S/work/new, contents: hello}
  vary: {contents: [''], mode: [keep], allow_empty: [], contents_grains: [os], contents_newline: [], encoding: [utf-8], show_changes: []}
file.managed from a URL:
  base: {name: $S/work/new, source: $URL/plain.txt, source_hash: sha1=f572d396fae9206628714fb2ce00f72e94f2258f}
  vary:
    source_hash: &hashes
      - f572d396fae9206628714fb2ce00f72e94f2258f
      - f572d396fae9206628714fb2ce00f72e94f2258
      - sha1 = f572d396fae9206628714fb2ce00f72e94f2258f
      - SHA1=f572d396fae9206628714fb2ce00f72e94f2258f
      - sha1:f572d396fae9206628714fb2ce00f72e94f2258f
      - sha256=f572d396fae9206628714fb2ce00f72e94f2258f
      - sha3=f572d396fae9206628714fb2ce00f72e94f2258f
    skip_verify: []
file.cached:
  base: {name: $URL/plain.txt, skip_verify: true}
  vary: {source_hash: *hashes, skip_verify: []}
file.directory:
  base: {name: $S/work/folder}
  vary:
    name: [folder]
    recurse: [[mode], [user, group], [owner], [ignore_files, ignore_dirs], mode]
    mode: ['0755', rwx]
    clean: []
    max_depth: []
    makedirs: []
file.recurse:
  base: {name: $S/work/copy, source: salt://folder}
  vary: {source: [salt://folder/, salt://absent, $S/states/folder, $URL/folder], mode: ['0644'], file_mode: ['0644', keep], include_pat: ['*.txt'], maxdepth: [], clean: []}
file.symlink:
  base: {name: $S/work/link, target: $S/work/text.conf}
  vary: {name: [link], target: [], force: []}
file.hardlink:
  base: {name: $S/work/link, target: $S/work/text.conf}
  vary: {target: []}
file.copy:
  base: {name: $S/work/copy, source: $S/work/text.conf}
  vary: {source: [salt://plain.txt], force: []}
file.rename:
  base: {name: $S/work/moved, source: $S/work/text.conf}
  vary: {source: []}
file.line:
  base: {name: $S/work/text.conf, mode: ensure, content: middle, after: first}
  vary:
    name: [text.conf]
    mode: [insert, replace, delete, Ensure, append]
    content: ['a (b']
    after: ['(first', '^fir']
    before: [last, '*last']
    match: [owner, '[owner']
    location: [start, end, middle]
file.replace:
  base: {name: $S/work/text.conf, pattern: '^(owner)=.*', repl: owner=you}
  vary:
    name: [text.conf]
    pattern: ['(owner', 'owner)', '*owner', '[\w-.]', '[\w.-]', '(?<=a+)b', '(?<=a)b', '(?<![a+])b', '(?P<key>\w+)', '(?<key>\w+)', 'a\', '\h', '[[:alpha:]]', 'a{2', '(?i)OWNER', 'a**', '[z-a]', '\\w-[a]', '(?i:a)', 'a # (', '[]a]', '\1(a)']
    repl: ['\1=x', '\2', '\g<1>0', '\g<key>', 'C:\Users', 'a\nb', 'a\.b', 'a\\d', '\180', 'a\']
    flags: [IGNORECASE, [MULTILINE, dotall], [VERBOSE], 64, re.I, IGNORECASE|MULTILINE]
    count: ['1']
    append_if_not_found: []
    prepend_if_not_found: []
    backslash_literal: []
file.comment:
  base: {name: $S/work/text.conf, regex: ^owner}
  vary: {regex: ['(owner', '?owner', '*owner'], char: [';']}
file.uncomment:
  base: {name: $S/work/text.conf, regex: hidden}
  vary: {regex: ['(hidden', '?hidden', ^hidden]}
file.blockreplace:
  base: {name: $S/work/text.conf, content: hello, append_if_not_found: true}
  vary: {content: [], prepend_if_not_found: [], insert_after_match: [first], source: [salt://plain.txt], sources: [[salt://plain.txt]]}
file.append:
  base: {name: $S/work/text.conf, text: hello}
  vary: {text: [], source: [salt://plain.txt, plain.txt], sources: [[salt://plain.txt]]}
file.keyvalue:
  base: {name: $S/work/text.conf, key: owner, value: you}
  vary: {key: [], value: [], key_values: [{owner: you}, [{owner: you}]], separator: ['=']}
file.serialize:
  base: {name: $S/work/new, dataset: {a: 1}}
  vary: {dataset: [], serializer: [json, JSON, jsno], formatter: [json], merge_if_exists: [], serializer_opts: [[{indent: 2}]]}
file.decode:
  base: {name: $S/work/new, encoded_data: aGVsbG8=}
  vary: {encoded_data: [], contents_pillar: []}
file.tidied:
  base: {name: $S/work/folder}
  vary: {matches: [['*.log'], ['.*\.log']], exclude: [['(a']], age: []}
archive.extracted:
  base: {name: $S/work/unpacked, source: salt://pack.tar.gz}
  vary:
    name: [unpacked]
    source: [$URL/pack.tar.gz, '$URL/pack.tar.gz?v=1', $URL/plain.txt, salt://plain.txt, pack.tar.gz, $S/states/pack.tar.gz]
    archive_format: [tar, TAR, tar.gz]
    source_hash: [md5=00]
    skip_verify: []
    skip_files_list_verify: []
    if_missing: [$S/work/unpacked/folder]
    enforce_ownership_on: [$S/work/unpacked/folder, $S/work, $S/work/other]
    password: []
    trim_output: ['10']
    clean: []
    clean_parent: []
git.latest:
  base: {name: $S/repo, target: $S/work/clone}
  vary: {target: [clone], rev: [main, HEAD], remote: [], force_reset: [remote-changes, 'true'], bare: [], identity: [$S/work/text.conf], https_user: [], onto: []}
git.config_set:
  base: {name: user.name, value: me, repo: $S/repo}
  vary: {value: [], multivar: [], repo: []}
pkg.installed:
  base: {name: jq, refresh: false}
  vary:
    pkgs: &packages [[jq, tree], [{jq: '1.6'}], [{jq: '1.6', tree: '2'}], [jq, jq], [jq, [tree]], [jq, null], 'jq tree', '[jq]']
    sources: [[{jq: salt://plain.txt}], [salt://plain.txt]]
    version: ['1.6', '>=1.6']
pkg.latest:
  base: {name: jq, refresh: false}
  vary: {pkgs: [[jq], [{jq: '1.6', tree: '2'}]], sources: []}
pkg.removed:
  base: {name: have}
  vary: {pkgs: *packages, version: ['1.0']}
pkg.uptodate:
  base: {name: all}
  vary: {refresh: []}
pkg.group_installed:
  base: {name: tools}
  vary: {skip: [], include: []}
pkgrepo.managed:
  base: {name: vendor, baseurl: $URL}
  vary: {enabled: [], disabled: [], repo: [], key_url: [salt://plain.txt], keyid: [], key_text: []}
pip.installed:
  base: {name: flask}
  vary: {name: [flask==2.0, flask=2.0, 'flask>=2,<3'], pkgs: [[flask=2.0], [{flask: '2.0'}]], requirements: [$S/work/text.conf], version: []}
service.running:
  base: {name: relay}
  vary: {enable: ['yes'], enabled: [], reload: [], sig: []}
service.dead:
  base: {name: relay}
  vary: {enable: [], enabled: []}
cmd.run:
  base: {name: 'true'}
  vary: {env: [A=b, [A=b], [{A: b}]], cwd: [$S/work], stateful: [], timeout: ['10', 10s], prepend_path: []}
cmd.script:
  base: {name: salt://true.sh}
  vary: {name: [salt://absent.sh], env: [A=b], context: [], defaults: [], timeout: []}
user.present:
  base: {name: courier}
  vary: {fullname: ['Last, First'], workphone: ['1,2'], other: ['a,b'], groups: [[root]], optional_groups: [[root]], uid: [], shell: []}
group.present:
  base: {name: couriers}
  vary: {gid: [], members: [[root]], addusers: [[root]], delusers: [[root]]}
cron.present:
  base: {name: 'true'}
  vary: {minute: [61, '*/5', random], special: ['@daily', daily], identifier: []}
mount.mounted:
  base: {name: $S/work/folder, device: tmpfs, fstype: tmpfs, config: $S/work/fstab}
  vary: {device: [], fstype: [], opts: [], persist: []}
sysctl.present:
  base: {name: vm.swappiness, value: 10, config: $S/work/text.conf}
  vary: {value: []}
ssh_auth.present:
  base: {name: AAAAC3NzaC1lZDI1NTE5AAAAIA, user: root, config: $S/work/authorized_keys}
  vary: {enc: [ssh-ed25519, ed2551], options: [[no-pty]], comment: []}
host.present:
  base: {name: relay, ip: 192.0.2.1}
  vary: {ip: [[192.0.2.1, '2001:db8::1'], 192.0.2.300], clean: []}
host.only:
  base: {name: 192.0.2.1, hostnames: relay}
  vary: {hostnames: []}
schedule.present:
  base: {name: job, function: test.ping, seconds: 60, offline: true}
  vary: {function: [test.pign], seconds: [], cron: ['* * * * *'], job_args: [], job_kwargs: [], splay: [{start: 1, end: 2}]}
module.run:
  base: {name: test.echo, text: hello}
  vary: {name: [test.ping, test.ecco, tset.echo, echo], text: [], test.ping: []}
module.run in the new style:
  base: {name: call, test.echo: [hello]}
  vary: {test.echo: [[{text: hello}], [{txet: hello}], [a, b]], test.ecco: [], test.ping: [], text: []}
test.succeed_without_changes:
  base: {name: any}
  vary:
    onlyif: &guards
      - 'true'
      - [{fun: test.ping}]
      - [{fun: test.pign}]
      - {fun: file.exists, name: $S}
      - [{fun: file.file_exists, path: $S}]
      - [{fun: file.file_exists, name: $S}]
      - [{fun: file.file_exists, args: [$S]}]
      - [{fun: file.file_exists}]
    creates: [$S/work/absent, [null], [[a]]]
    retry: [{attempts: 2}]
    comment:
      - __slot__:salt:test.echo(a)
      - __slot__:salt:test.echo('')
      - __slot__:salt:test.echo("a b")
      - __slot__:salt:test.echo(it's)
      - __slot__:salt:test.echo(a''b)
      - __slot__:salt:test.echo([a)
      - __slot__:salt:test.ecco(a)
      - __slot__:test.echo('')
      - __slot__:salt:test.echo(a) ~ ''
test.nop:
  base: {name: any}
  vary: {unless: *guards}
