# saltern with a Gitea that holds the example site. docs/install.md has the commands.
name: saltern

x-saltern: &saltern
  # It names no image, so each service builds a tag of its own. Builds that run at once cannot share one.
  build: .
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    SALTERN_ADMIN_TOKEN: ${SALTERN_ADMIN_TOKEN:?choose a token for saltern}
    NATS_PASSWORD: ${EXAMPLE_PASSWORD:?choose a password for Gitea and NATS}

x-replica: &replica
  <<: *saltern
  profiles: [cluster]
  depends_on:
    gitea: {condition: service_healthy}
    nats1: {condition: service_started}
    nats2: {condition: service_started}
    nats3: {condition: service_started}

x-nats: &nats
  image: nats:2.15
  profiles: [cluster]
  restart: unless-stopped
  environment:
    # NATS reads a variable as configuration, so the quotes keep it text.
    NATS_PASSWORD: '"${EXAMPLE_PASSWORD:?choose a password for Gitea and NATS}"'

services:
  gitea:
    image: gitea/gitea:1.25.5-rootless
    restart: unless-stopped
    entrypoint: [sh, /compose/gitea.sh]
    environment:
      EXAMPLE_PASSWORD: ${EXAMPLE_PASSWORD:?choose a password for Gitea and NATS}
    healthcheck:
      test: [CMD, sh, -c, "test -e /var/lib/gitea/seeded && curl -fs http://gitea:3000/api/healthz"]
      interval: 3s
      start_period: 2m
    ports: ["127.0.0.1:3000:3000"]
    volumes: ["./deploy/compose:/compose:ro", "./internal/demo/site:/example:ro", "gitea:/var/lib/gitea", "secrets:/etc/gitea"]

  saltern:
    <<: *saltern
    depends_on:
      gitea: {condition: service_healthy}
    ports: ["127.0.0.1:4580:4580"]
    volumes: ["./deploy/compose/single.yaml:/etc/saltern/saltern.yaml:ro", "./internal/demo/site:/example:ro", "secrets:/run/example:ro", "saltern:/var/lib/saltern"]

  saltern-a:
    <<: *replica
    hostname: saltern-a
    ports: ["127.0.0.1:4581:4580"]
    volumes: ["./deploy/compose/replica.yaml:/etc/saltern/saltern.yaml:ro", "./internal/demo/site:/example:ro", "secrets:/run/example:ro", "saltern-a:/var/lib/saltern"]

  saltern-b:
    <<: *replica
    hostname: saltern-b
    ports: ["127.0.0.1:4582:4580"]
    volumes: ["./deploy/compose/replica.yaml:/etc/saltern/saltern.yaml:ro", "./internal/demo/site:/example:ro", "secrets:/run/example:ro", "saltern-b:/var/lib/saltern"]

  nats1:
    <<: *nats
    command: [--config, /compose/nats.conf, --name, first]
    volumes: ["./deploy/compose:/compose:ro", "nats1:/data"]

  nats2:
    <<: *nats
    command: [--config, /compose/nats.conf, --name, second]
    volumes: ["./deploy/compose:/compose:ro", "nats2:/data"]

  nats3:
    <<: *nats
    command: [--config, /compose/nats.conf, --name, third]
    volumes: ["./deploy/compose:/compose:ro", "nats3:/data"]

volumes:
  gitea:
  secrets:
  saltern:
  saltern-a:
  saltern-b:
  nats1:
  nats2:
  nats3:
