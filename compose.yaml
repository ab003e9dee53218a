# A team's install on one machine. docs/running.md says how to make the .env that it needs.
name: labelapp

x-environment: &environment
  DATABASE_URL: postgresql://labelapp:${POSTGRES_PASSWORD:?set it in .env}@postgres/labelapp
  CELERY_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
  LABELAPP_S3_BUCKET: labelapp
  LABELAPP_S3_ENDPOINT_URL: http://s3:8333
  AWS_ACCESS_KEY_ID: labelapp
  AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?set it in .env}
  AWS_DEFAULT_REGION: us-east-1

x-app: &app
  build: {context: ., args: {TORCH_INDEX: "${TORCH_CPU_INDEX:-}"}}
  env_file: [{path: .env, required: false}]
  environment: *environment
  volumes: ["data:/data", "backups:/backups"]
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
    s3: {condition: service_healthy}

x-worker: &worker
  <<: *app
  healthcheck: # A worker of this container has sent its heartbeat.
    test:
      - CMD
      - labelapp
      - shell
      - --no-imports
      - --command
      - |
        import socket
        from labelapp.core.jobs import models, presence
        names = " ".join(sum(map(presence.live_names, models.Lane.values), []))
        raise SystemExit(f"@{socket.gethostname()}-" not in names)
    interval: 1m
    start_period: 5m

services:
  web: # It also migrates, and runs Celery's beat. Its health check is the image's.
    <<: *app
    command: [serve, --host, 0.0.0.0, --no-demo, --no-workers]
    ports: ["127.0.0.1:8000:8000"]

  inference:
    <<: *worker
    command: [worker, inference]

  ranking:
    <<: *worker
    command: [worker, ranking]

  verifying:
    <<: *worker
    command: [worker, verifying]

  inference-gpu:
    <<: *worker
    profiles: [gpu]
    build: {context: ., args: {ONNX_GPU: "true"}}
    command: [worker, inference]
    environment:
      <<: *environment
      LABELAPP_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, device_ids: ["0"], capabilities: [gpu]}]

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: labelapp
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256m
    restart: unless-stopped
    healthcheck: # Over TCP, which the server that sets up a new database does not answer.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, labelapp]
      interval: 5s
      start_period: 5m

  redis:
    image: redis:7
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    restart: unless-stopped
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

  s3:
    image: chrislusf/seaweedfs:4.18
    entrypoint: [sh, -c]
    # Its other servers ask for no password, so only S3 listens beyond loopback. It must flush
    # each write, which it does not by default: a committed row may never name a lost file.
    command:
      - |
        configure() { echo "$$1" | weed shell -master=127.0.0.1:9333; }
        until configure s3.bucket.list | grep -qw labelapp; do
          sleep 2
          configure "fs.configure -locationPrefix=/buckets/ -fsync -apply" | grep -q fsync &&
            configure "s3.bucket.create -name labelapp"
        done &
        exec weed server -dir=/data -ip=127.0.0.1 -volume.max=0 -master.volumeSizeLimitMB=1024 \
          -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: labelapp
      AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?set it in .env}
    volumes: ["s3:/data"]
    restart: unless-stopped
    healthcheck:
      test:
        - CMD-SHELL
        - >-
          wget -qO /dev/null http://127.0.0.1:8333/healthz &&
          wget -qO /dev/null http://127.0.0.1:8888/buckets/labelapp/
      interval: 5s
      start_period: 5m

volumes:
  backups:
  data:
  postgres:
  s3:
