# redoubt apply configs/fleet.yaml --dry-run
#
# The nodes must be running, with --managed yes and the fleet secret.

groups:
  - name: sessions
    durability: async
    nodes:
      - 127.0.0.1:7001
      - 127.0.0.1:7002
    settings:
      maxmemory: 1gb
      maxmemory-policy: allkeys-lru

  - name: orders-1
    detection: adaptive # Without this line, down_after_ms would make it fixed.
    down_after_ms: 500
    reads: leased
    nodes:
      - 127.0.0.1:7003
      - 127.0.0.1:7004
      - address: 127.0.0.1:7005
        priority: 0

  - name: orders-2
    nodes: [127.0.0.1:7006, 127.0.0.1:7007, 127.0.0.1:7008]

clusters:
  - name: orders
    groups: [orders-1, orders-2]
    settings:
      maxmemory: 2gb
