# Prometheus alert rules for the /metrics of the cluster daemon and of proxies.
groups:
  - name: redoubt
    rules:
      - alert: RedoubtDaemonDown
        expr: up{job="redoubt"} == 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "The cluster daemon does not answer. Failover goes on without it, but these alerts do not."
      - alert: RedoubtQuorumLost
        expr: redoubt_quorum_up == 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "The sentinels have no quorum, so no group can fail over."
      - alert: RedoubtStoreFault
        expr: redoubt_store_fault == 1
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "The topology's store takes no writes, or has gone back. Run redoubt doctor."
      - alert: RedoubtSentinelDown
        expr: redoubt_sentinel_up == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "Sentinel {{ $labels.sentinel }} is down."
      - alert: RedoubtHostDown
        # A host that holds only spares, or that is in maintenance, wakes nobody.
        expr: redoubt_host_up == 0 and redoubt_host_nodes + redoubt_host_voters > 0 unless redoubt_host_maintenance == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "Nothing answers on host {{ $labels.host }}. Run redoubt doctor."
      - alert: RedoubtGroupDown
        expr: redoubt_group_up == 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "Group {{ $labels.group }} has no working primary."
      - alert: RedoubtWritesRefused
        expr: redoubt_group_in_sync_nodes < redoubt_group_min_in_sync_nodes
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "Group {{ $labels.group }} has too few nodes in sync to take writes."
      - alert: RedoubtPrimaryCutOff
        expr: redoubt_group_cut_off == 1
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "The primary of group {{ $labels.group }} cannot reach the replicas that its writes need."
      - alert: RedoubtDiskFault
        expr: redoubt_node_disk_fault == 1
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "The disk of node {{ $labels.node }} of group {{ $labels.group }} fails or hangs."
      - alert: RedoubtLinkBroken
        expr: redoubt_node_broken_links > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "Node {{ $labels.node }} cannot reach a live node of group {{ $labels.group }}."
      - alert: RedoubtReplicaKeptOut
        # Such a replica is let back in from time to time, which would restart a plain wait.
        expr: avg_over_time(redoubt_node_kept_out[10m]) > 0.5
        labels: { severity: warning }
        annotations:
          summary: "Replica {{ $labels.node }} is too slow to stay in sync with group {{ $labels.group }}."
      - alert: RedoubtNoFailoverCandidate
        expr: redoubt_group_failover_candidates == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Group {{ $labels.group }} could not survive the loss of its primary."
      - alert: RedoubtNodeDown
        expr: redoubt_node_up == 0 unless redoubt_node_maintenance == 1
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "Node {{ $labels.node }} of group {{ $labels.group }} is down."
      - alert: RedoubtReplicaLagging
        expr: redoubt_node_lag_bytes > 64 * 1024 * 1024
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Replica {{ $labels.node }} is more than 64 MiB behind."
      - alert: RedoubtSourceDown
        expr: redoubt_source_up == 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "Group {{ $labels.group }} is not following its outside source. Run redoubt doctor."
      - alert: RedoubtSourceLagging
        expr: redoubt_source_lag_seconds > 60 and redoubt_source_up == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Group {{ $labels.group }} is more than a minute behind its outside source."
      - alert: RedoubtFormerSourceWritable
        expr: redoubt_former_source_writable == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Both group {{ $labels.group }} and its former source take writes."
      - alert: RedoubtMemoryNearLimit
        expr: redoubt_node_memory_counted_bytes / (redoubt_node_memory_limit_bytes > 0) > 0.9
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Node {{ $labels.node }} uses more than 90% of its memory limit."
      - alert: RedoubtBackupOverdue
        # A backup's series has either a group or a cluster.
        expr: redoubt_backup_age_seconds > redoubt_backup_overdue_after_seconds
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "The backup of {{ $labels.group }}{{ $labels.cluster }} is overdue. Run redoubt doctor."
      - alert: RedoubtBackupLagging
        expr: redoubt_backup_lag_seconds > 60
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The continuous backup of {{ $labels.group }}{{ $labels.cluster }} is more than a minute behind."
      - alert: RedoubtBackupFailing
        expr: redoubt_backup_up == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Backups of {{ $labels.group }}{{ $labels.cluster }} fail, or no daemon takes them. Run redoubt doctor."
      - alert: RedoubtBackupDamaged
        expr: redoubt_backup_damaged_objects > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "A backup of {{ $labels.group }}{{ $labels.cluster }} cannot be read back. Run redoubt backups list."
      - alert: RedoubtFailedOver
        expr: increase(redoubt_events_total{type="failover"}[10m]) > 0
        labels: { severity: info }
        annotations:
          summary: "A group failed over. Run redoubt explain."
  - name: redoubt-proxy
    rules:
      - alert: RedoubtProxyCannotServe
        expr: up{job="redoubt-proxy"} == 0 or redoubt_proxy_healthy == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Proxy {{ $labels.instance }} is down, or cannot reach a primary. Its /healthz says why."
      - alert: RedoubtProxyWithoutSentinels
        expr: redoubt_proxy_sentinels_reached == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "Proxy {{ $labels.instance }} gets routes from no sentinel, so it may miss a failover."
      - alert: RedoubtProxyOutcomeUnknown
        expr: increase(redoubt_proxy_clients_closed_total{cause=~"unknown_outcome|partial_write"}[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Proxy {{ $labels.instance }} closed a client whose write may have run, or run in part."
