# redoubt apply configs/fleet.yaml --dry-run
#
# The nodes must be running, with --managed yes and the fleet secret. Sizes and shards are filled from the spares: the
# nodes that also have --sentinels.

x-eager: &eager # Keys that begin with x- only hold anchors.
  detection: adaptive # Without this line, down_after_ms would make it fixed.
  down_after_ms: 500
  reads: leased

groups:
  - name: queue
    <<: *eager
    size: 3
    replace_after_ms: 300000

  - name: sessions
    durability: async
    nodes:
      - 127.0.0.1:7001
      - 127.0.0.1:7002
      - address: 127.0.0.1:7003
        priority: 0
    settings:
      maxmemory: 1gb
      maxmemory-policy: allkeys-lru

clusters:
  - name: orders
    <<: *eager
    shards: 2
    size: 3
    settings:
      maxmemory: 512mb
