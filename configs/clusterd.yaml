# redoubt-clusterd configs/clusterd.yaml
#
# The secrets come from REDOUBT_FLEET_SECRET and REDOUBT_ADMIN_TOKEN, or from the files named here.

# It speaks plain HTTP: beyond loopback, put a TLS proxy in front.
listen: 127.0.0.1:8080

sentinels:
  - 127.0.0.1:26379
  - 127.0.0.1:26380
  - 127.0.0.1:26381

# fleet-secret-file: /etc/redoubt/fleet.secret
# admin-token-file: /etc/redoubt/admin.token

# webhooks:
#   - https://hooks.example.com/redoubt
webhook-events: [failover, failover_blocked, sentinel_down, quorum_lost]
