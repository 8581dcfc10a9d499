# The production shape on one machine: a catalog service and two workers that
# share no disk, Postgres, Temporal, and a warehouse on S3 (SeaweedFS).
#
# There is no default password. Make them once, and keep the file:
#   (umask 077; for name in POSTGRES_PASSWORD TEMPORAL_PASSWORD S3_SECRET SLUICE_ADMIN_TOKEN; do
#     echo "$name=$(openssl rand -hex 24)"; done > .env; echo "SLUICE_SECRET_KEY=$(openssl rand -base64 32)" >> .env)
#   docker compose up --build --wait
#   export SLUICE_URL=http://127.0.0.1:8484 SLUICE_TOKEN=$(sed -n 's/^SLUICE_ADMIN_TOKEN=//p' .env)
name: sluice

x-health: &health
  interval: 5s
  timeout: 5s
  retries: 30

x-environment: &environment
  SLUICE_DATABASE_URL: postgres://sluice:${POSTGRES_PASSWORD:?see the top of docker-compose.yml}@postgres/sluice?sslmode=disable
  SLUICE_WAREHOUSE: s3://sluice/warehouse
  SLUICE_SECRET_KEY: ${SLUICE_SECRET_KEY:?see the top of docker-compose.yml}
  TEMPORAL_ADDRESS: temporal:7233
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_REGION: us-east-1
  AWS_ACCESS_KEY_ID: sluice
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?see the top of docker-compose.yml}
  AWS_EC2_METADATA_DISABLED: "true"

x-sluice: &sluice
  build: .
  restart: unless-stopped
  stop_grace_period: 20s
  depends_on:
    postgres: {condition: service_healthy}
    temporal: {condition: service_healthy}
    s3: {condition: service_healthy}

services:
  serve:
    <<: *sluice
    # Only loopback reaches these ports. Put a proxy that ends TLS in front to open them further.
    command: [serve, --listen, ":8484", --listen-postgres, ":5433", --behind-proxy]
    environment:
      <<: *environment
      SLUICE_ADMIN_TOKEN: ${SLUICE_ADMIN_TOKEN:?see the top of docker-compose.yml}
      # A language model for `sluice ask`, if you want one. See docs/ask.md.
      SLUICE_ASK_URL: ${SLUICE_ASK_URL:-}
      SLUICE_ASK_MODEL: ${SLUICE_ASK_MODEL:-}
      SLUICE_ASK_API_KEY: ${SLUICE_ASK_API_KEY:-}
      SLUICE_ASK_SHARE_ROWS: ${SLUICE_ASK_SHARE_ROWS:-}
      SLUICE_ASK_TIMEOUT: ${SLUICE_ASK_TIMEOUT:-}
    ports: ["127.0.0.1:8484:8484", "127.0.0.1:5433:5433"]
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8484/readyz"]

  worker:
    <<: *sluice
    command: [worker, --health-listen, "127.0.0.1:8485"]
    environment: *environment
    deploy: {replicas: 2}
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8485/readyz"]

  postgres:
    image: postgres:17.5-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: sluice
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see the top of docker-compose.yml}
    volumes: ["catalog:/var/lib/postgresql/data"]
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sluice]

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 port asks for credentials, so the others stay inside the container.
    command: [server, -dir=/data, -ip=127.0.0.1, -ip.bind=127.0.0.1, -s3, -s3.ip.bind=0.0.0.0, -s3.port.iceberg=0]
    environment:
      AWS_ACCESS_KEY_ID: sluice
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?see the top of docker-compose.yml}
    volumes: ["warehouse:/data"]
    ports: ["127.0.0.1:8333:8333"]
    healthcheck:
      <<: *health
      # It also makes the bucket, the first time.
      test:
        - CMD-SHELL
        - >-
          wget -qO- http://127.0.0.1:8333/healthz &&
          { wget -qO/dev/null http://127.0.0.1:8888/buckets/sluice/ ||
          { echo 's3.bucket.create -name sluice' | weed shell -master 127.0.0.1:9333; false; }; }

  temporal:
    image: temporalio/auto-setup:1.28.0
    restart: unless-stopped
    depends_on:
      temporal-postgres: {condition: service_healthy}
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: temporal-postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${TEMPORAL_PASSWORD:?see the top of docker-compose.yml}
    ports: ["127.0.0.1:7233:7233"]
    healthcheck:
      <<: *health
      test: [CMD, temporal, operator, namespace, describe, --namespace, default, --address, "temporal:7233"]

  temporal-postgres:
    image: postgres:17.5-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: ${TEMPORAL_PASSWORD:?see the top of docker-compose.yml}
    volumes: ["temporal:/var/lib/postgresql/data"]
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]

  temporal-ui:
    image: temporalio/ui:2.34.0
    restart: unless-stopped
    depends_on:
      temporal: {condition: service_healthy}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["127.0.0.1:8233:8080"]

volumes:
  catalog:
  temporal:
  warehouse:
