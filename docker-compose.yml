# `docker compose up` needs nothing else. docs/guide/deployment.md explains the variables and the key.
name: classmark

x-image: &image
  build:
    context: .
    args:
      EXTRAS: ${CLASSMARK_EXTRAS:-}
      WITH_ENCODER: ${CLASSMARK_WITH_ENCODER:-}
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

x-application: &application
  <<: *image
  environment:
    CLASSMARK_SECRETS: /secrets/classmark
    CLASSMARK_URL: http://api:8000
    CLASSMARK_FETCH_ALLOW: ${CLASSMARK_FETCH_ALLOW:-}
    CLASSMARK_PROJECT_MEMORY: ${CLASSMARK_PROJECT_MEMORY:-}
    CLASSMARK_REDIS_PORT: ${CLASSMARK_REDIS_PORT:-6379}
  volumes:
    - data:/data
    - secrets:/secrets/classmark:ro

x-lasting: &lasting
  restart: unless-stopped
  stop_grace_period: 30s
  logging: {driver: local} # unlike the default, it rotates

x-role: &role
  <<: [*application, *lasting]
  init: true
  depends_on:
    migrate: {condition: service_completed_successfully}

x-checked: &checked
  interval: 20s
  timeout: 10s
  start_period: 60s

services:
  api:
    <<: *role
    command: classmark run api --host 0.0.0.0
    ports: ["127.0.0.1:${CLASSMARK_PORT:-8000}:8000"]
    healthcheck:
      <<: *checked
      test: python /opt/classmark/scripts/check_health.py api

  worker:
    <<: *role
    command: classmark run worker --workers 2
    healthcheck:
      <<: *checked
      test: python /opt/classmark/scripts/check_health.py worker

  trainer:
    <<: *role
    command: classmark run trainer
    healthcheck:
      <<: *checked
      test: python /opt/classmark/scripts/check_health.py trainer

  fetcher:
    <<: *role
    command: classmark run fetcher
    healthcheck:
      <<: *checked
      test: python /opt/classmark/scripts/check_health.py fetcher

  scheduler:
    <<: *role
    command: classmark run scheduler
    healthcheck:
      <<: *checked
      test: python /opt/classmark/scripts/check_health.py scheduler

  secrets:
    <<: *image
    command: python /opt/classmark/scripts/write_secrets.py
    volumes:
      - secrets:/secrets/classmark
      - redis-secret:/secrets/redis
      - postgres-secret:/secrets/postgres

  migrate:
    <<: *application
    command: classmark run migrate
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}

  redis:
    <<: *lasting
    image: redis:8
    command: >-
      redis-server /secrets/redis/redis.conf
      --appendonly yes --appendfsync always --save ""
      --auto-aof-rewrite-min-size 1gb --aof-use-rdb-preamble yes --rdbcompression no
      --maxmemory ${CLASSMARK_REDIS_MEMORY:-4gb} --maxmemory-policy noeviction
      --hash-max-listpack-value 512 --loglevel warning
    ports: ["127.0.0.1:${CLASSMARK_REDIS_PORT:-6379}:6379"]
    volumes:
      - redis:/data
      - redis-secret:/secrets/redis:ro
    depends_on:
      secrets: {condition: service_completed_successfully}
    healthcheck:
      <<: *checked
      # Loading may outlast any start period, so it counts as healthy; `migrate` waits for its end.
      test: REDISCLI_AUTH=$$(cut -d' ' -f2 /secrets/redis/redis.conf) redis-cli ping | grep -qE 'PONG|LOADING'

  postgres:
    <<: *lasting
    image: postgres:17
    command: postgres -c max_connections=300
    shm_size: 256mb
    environment:
      POSTGRES_USER: classmark
      POSTGRES_PASSWORD_FILE: /secrets/postgres/password
    volumes:
      - postgres:/var/lib/postgresql/data
      - postgres-secret:/secrets/postgres:ro
    depends_on:
      secrets: {condition: service_completed_successfully}
    healthcheck:
      <<: *checked
      # Over TCP, which the server that initialises the database does not listen on.
      test: pg_isready --quiet --host 127.0.0.1 --username classmark

volumes:
  data:
  postgres:
  postgres-secret:
  redis:
  redis-secret:
  secrets:
