# redoubt-clusterd configs/clusterd.yaml
#
# The secrets come from REDOUBT_FLEET_SECRET and REDOUBT_ADMIN_TOKEN, or from the files named here.

listen: 127.0.0.1:8080

# Beyond loopback, use TLS. `https` covers the API and the console, and `tls.cluster` the links to sentinels and nodes.
# https: yes
# tls:
#   cluster: yes
#   cert-file: /etc/redoubt/tls/redoubt.crt
#   key-file: /etc/redoubt/tls/redoubt.key
#   ca-cert-file: /etc/redoubt/tls/ca.crt

sentinels:
  - 127.0.0.1:26379
  - 127.0.0.1:26380
  - 127.0.0.1:26381

# fleet-secret-file: /etc/redoubt/fleet.secret
# admin-token-file: /etc/redoubt/admin.token

# A directory, or a bucket with its credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
# backup:
#   to: s3://example-backups/redoubt
#   endpoint: https://s3.example.com
#   key-file: /etc/redoubt/backup.key

# webhooks:
#   - https://hooks.example.com/redoubt
webhook-events: [failover, failover_blocked, sentinel_down, quorum_lost]
