# `docker compose up` starts the console and a sample portal, and prints the link. See docs/compose.md.

x-build: &build
  context: .
  dockerfile: compose/Dockerfile
  network: host  # A mirror or proxy may be reachable only from this machine's own network.
  args:
    BASE: ${CORDON_COMPOSE_BASE:-debian:trixie-slim}
    PIP_INDEX_URL: ${PIP_INDEX_URL:-}

x-cordon: &cordon
  build: *build
  init: true
  working_dir: /jobs
  stop_grace_period: 30s  # For the runs in hand to end.
  security_opt: [no-new-privileges]
  volumes:
    - state:/var/lib/cordon
    - database-socket:/run/postgresql
    - ${CORDON_JOBS:-./jobs}:/jobs
    # This is root on the engine's machine. Cordon needs it to start the browsers, which never get it.
    - ${CORDON_DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
  environment:
    DEMO_PASSWORD: &demo-password norvik-demo-password
    ANTHROPIC_API_KEY:
    CORDON_AUDIT_KEY:
    CORDON_CEILING:  # A path in the container. If it is not mounted there, no job runs.
    CORDON_OMIT:
    CORDON_REDACT:
    CORDON_CONSOLE_TOKEN:
    CORDON_DEBIAN_MIRROR:
    CORDON_DATABASE_URL: ${CORDON_COMPOSE_DATABASE:-}
    TZ: ${TZ:-UTC}

services:
  console:
    <<: *cordon
    command:
      - sh
      - -ec
      - |
        echo "$$DEMO_PASSWORD" |
          cordon vault set demo --url http://portal.test:8000/login --username purchasing --password-stdin
        exec cordon serve /jobs --host 0.0.0.0 --port ${CORDON_PORT:-8770}
    ports: ["127.0.0.1:${CORDON_PORT:-8770}:${CORDON_PORT:-8770}"]
    restart: on-failure:5  # Postgres may still be starting.
    depends_on: [portal]

  portal:
    build: *build
    init: true
    user: nobody
    command: [/opt/cordon/.venv/bin/python, -m, orchestrator.demo, --host, 0.0.0.0]
    environment: {DEMO_PASSWORD: *demo-password}
    read_only: true
    cap_drop: [ALL]
    networks: {default: {aliases: [portal.test]}}

  postgres:
    profiles: [workers]
    build: {<<: *build, dockerfile: compose/postgres.Dockerfile}
    network_mode: none
    volumes: ["database:/var/lib/postgresql/data", "database-socket:/run/postgresql"]
    healthcheck: {test: [CMD, pg_isready, --username=cordon, --dbname=postgres], interval: 2s, retries: 60}

  worker:
    <<: *cordon
    profiles: [workers]
    command:
      - sh
      - -ec
      - |
        : "$${CORDON_DATABASE_URL:?set CORDON_COMPOSE_DATABASE in .env, as docs/compose.md shows}"
        exec cordon worker
    deploy: {replicas: 2}
    depends_on: {postgres: {condition: service_healthy}}

volumes: {state: {}, database: {}, database-socket: {}}
