# Needs .env and earlyvote.toml beside it: see docs/operations.md.
name: earlyvote

x-logging: &logging
  driver: json-file
  options: { max-size: 20m, max-file: "5" }

x-environment: &environment
  # The password stands apart from the URL, so any character is safe in it.
  EARLYVOTE_DATABASE_URL: postgresql://earlyvote@postgres:5432/earlyvote
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
  EARLYVOTE_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
  EARLYVOTE_CONFIG: /etc/earlyvote.toml
  EARLYVOTE_LOG_LEVEL: ${EARLYVOTE_LOG_LEVEL:-info}
  OPENAI_BASE_URL: ${OPENAI_BASE_URL:-}

x-earlyvote: &earlyvote
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: *logging
  environment: *environment
  volumes:
    - type: bind
      source: ./earlyvote.toml
      target: /etc/earlyvote.toml
      read_only: true
      bind: { create_host_path: false }

x-long-running: &long-running
  <<: *earlyvote
  restart: unless-stopped
  # A worker waits 20 s for its calls in flight, and then needs a few more to record them.
  stop_grace_period: 40s
  depends_on:
    migrate: { condition: service_completed_successfully }
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  postgres:
    image: postgres:17
    user: postgres
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: earlyvote
      POSTGRES_DB: earlyvote
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256m
    healthcheck:
      # Over TCP: while the image sets the database up, it answers on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=earlyvote]
      interval: 5s
      start_period: 60s
    restart: unless-stopped
    stop_grace_period: 60s
    logging: *logging

  redis:
    image: redis:8
    user: redis
    command:
      - sh
      - -c
      - |
        case "$$REDISCLI_AUTH" in *[!A-Za-z0-9._~-]*)
          echo "REDIS_PASSWORD goes into a URL: use only letters, digits and . _ ~ -" >&2; exit 2
        esac
        exec redis-server --port 6379 --requirepass "$$REDISCLI_AUTH" \
          --appendonly yes --save "" --maxmemory-policy noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, redis-cli -p 6379 ping | grep -q PONG]
      interval: 5s
      start_period: 60s
    restart: unless-stopped
    logging: *logging

  migrate:
    <<: *earlyvote
    command: [earlyvote, migrate]
    depends_on:
      postgres: { condition: service_healthy }

  server:
    <<: *long-running
    command: [earlyvote, serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["${EARLYVOTE_BIND:-127.0.0.1}:${EARLYVOTE_PORT:-8000}:8000"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - |
          from http.client import HTTPConnection
          server = HTTPConnection("127.0.0.1", 8000)
          server.request("GET", "/healthz")
          raise SystemExit(server.getresponse().status != 200)
      interval: 10s
      timeout: 10s
      start_period: 30s

  worker:
    <<: *long-running
    command: [earlyvote, worker]
    # Provider keys reach this service alone.
    env_file: [{ path: .env, required: false }]
    environment:
      <<: *environment
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}
      EARLYVOTE_HEALTH_FILE: /tmp/earlyvote-health
    healthcheck:
      test: [CMD-SHELL, 'find "$$EARLYVOTE_HEALTH_FILE" -newermt "15 seconds ago" | grep -q .']
      interval: 10s
      start_period: 30s

volumes:
  postgres:
  redis:
