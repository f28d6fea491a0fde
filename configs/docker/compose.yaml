# Three sentinels, four nodes and the console, on one machine. docs/installing.md has the commands.
# Nodes and sentinels ask for no password, so only the console's port is published. Clients join this network.

name: redoubt

x-program: &program
  image: redoubt
  pull_policy: never
  restart: unless-stopped
  environment:
    REDOUBT_FLEET_SECRET: ${REDOUBT_FLEET_SECRET:?set it to a long random string}

x-node: &node
  <<: *program
  healthcheck: {test: [CMD, redoubt, ready, "127.0.0.1:6379"], interval: 5s}
  stop_grace_period: 5m

services:
  sentinel-1:
    <<: *program
    command: >-
      redoubt-sentinel --bind sentinel-1 --protected-mode no
      --peers sentinel-1:26379,sentinel-2:26379,sentinel-3:26379
    healthcheck: {test: [CMD, redoubt, ready, "sentinel-1:26379"], interval: 5s}
    volumes: ["sentinel-1:/data"]
  sentinel-2:
    <<: *program
    command: >-
      redoubt-sentinel --bind sentinel-2 --protected-mode no
      --peers sentinel-1:26379,sentinel-2:26379,sentinel-3:26379
    healthcheck: {test: [CMD, redoubt, ready, "sentinel-2:26379"], interval: 5s}
    volumes: ["sentinel-2:/data"]
  sentinel-3:
    <<: *program
    command: >-
      redoubt-sentinel --bind sentinel-3 --protected-mode no
      --peers sentinel-1:26379,sentinel-2:26379,sentinel-3:26379
    healthcheck: {test: [CMD, redoubt, ready, "sentinel-3:26379"], interval: 5s}
    volumes: ["sentinel-3:/data"]

  node-1:
    <<: *node
    command: >-
      redoubt-server --bind 0.0.0.0 --protected-mode no --managed yes --appendonly yes
      --replica-announce-ip node-1 --sentinels sentinel-1:26379,sentinel-2:26379,sentinel-3:26379
    volumes: ["node-1:/data"]
  node-2:
    <<: *node
    command: >-
      redoubt-server --bind 0.0.0.0 --protected-mode no --managed yes --appendonly yes
      --replica-announce-ip node-2 --sentinels sentinel-1:26379,sentinel-2:26379,sentinel-3:26379
    volumes: ["node-2:/data"]
  node-3:
    <<: *node
    command: >-
      redoubt-server --bind 0.0.0.0 --protected-mode no --managed yes --appendonly yes
      --replica-announce-ip node-3 --sentinels sentinel-1:26379,sentinel-2:26379,sentinel-3:26379
    volumes: ["node-3:/data"]
  node-4:
    <<: *node
    command: >-
      redoubt-server --bind 0.0.0.0 --protected-mode no --managed yes --appendonly yes
      --replica-announce-ip node-4 --sentinels sentinel-1:26379,sentinel-2:26379,sentinel-3:26379
    volumes: ["node-4:/data"]

  clusterd:
    <<: *program
    command: redoubt-clusterd --listen 0.0.0.0:8080 --sentinels sentinel-1:26379,sentinel-2:26379,sentinel-3:26379
    environment:
      REDOUBT_FLEET_SECRET: ${REDOUBT_FLEET_SECRET:?set it to a long random string}
      REDOUBT_ADMIN_TOKEN: ${REDOUBT_ADMIN_TOKEN:?set it to another long random string}
      # For backups, add --backup-to s3://BUCKET/PREFIX to the command, and pass these on:
      # AWS_ACCESS_KEY_ID:
      # AWS_SECRET_ACCESS_KEY:
      # AWS_REGION:
      # REDOUBT_BACKUP_KEY:
    ports: ["127.0.0.1:8080:8080"]

volumes:
  sentinel-1:
  sentinel-2:
  sentinel-3:
  node-1:
  node-2:
  node-3:
  node-4:
