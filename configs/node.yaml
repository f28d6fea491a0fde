# A node for a group. It serves once the sentinels give it a role. Start it with: redoubt-server configs/node.yaml
# The fleet's secret comes from REDOUBT_FLEET_SECRET, or from the file that fleet-secret-file names.

managed: true
port: 7001
bind: [127.0.0.1]
dir: data/node-7001

appendonly: true
appendfsync: everysec
save: [3600 1, 300 100]

maxmemory: 2gb
