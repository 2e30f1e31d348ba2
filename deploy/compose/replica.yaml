gitfs_remotes:
  - http://gitea:3000/ops/site.git:
      - root: states
      - user: ops
      - password_file: /run/example/forge.token
      - insecure_auth: true
ext_pillar:
  - git:
      - __env__ http://gitea:3000/ops/site.git:
          - root: pillar
saltern:
  listen: 0.0.0.0:4580
  data_dir: /var/lib/saltern
  secret_key: /run/example/secret.key
  inventory: /example/inventory.json
  forges:
    - kind: gitea
      url: http://gitea:3000
      repository: ops/site
      token_file: /run/example/forge.token
      webhook_secret_file: /run/example/webhook.secret
  public_url: http://localhost:4581
  cluster:
    urls: ["nats://nats1:4222", "nats://nats2:4222", "nats://nats3:4222"]
    user: saltern
    password_env: NATS_PASSWORD
