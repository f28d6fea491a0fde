// Generated from the API's OpenAPI document by openapi-typescript. To refresh it:
//   REDOUBT_UPDATE_DOCS=1 scripts/test tests/e2e/console/test_types.py
export type paths = Record<string, never>;
export type webhooks = Record<string, never>;
export interface components {
  schemas: {
    Archive: {
      /** @description How it is backed up. A cluster's groups show the cluster's. */
      backup: components["schemas"]["BackupPolicy"] | null;
      cluster: string | null;
      /** @description Why it is not being backed up now. */
      error: string | null;
      group: string | null;
      /** @description Give it as `from` where several archives have one name. */
      id: string;
      /** @description How far a continuous backup is behind. */
      lag_ms: number | null;
      last_backup_at: number | null;
      /** @description False if it was deleted, or is another fleet's. */
      present: boolean;
      /** @description The first objects that cannot be read. */
      problems: string[];
      /** @description The moments that can be restored, in order, with both ends included. */
      restorable: components["schemas"]["Span"][];
      /** @description When all of it was last read back. */
      verified_at: number | null;
    };
    AuditEntry: {
      /** @description The name of the token. */
      actor: string;
      at: number;
      client: string;
      /** @description If it was repeated: how many times it happened, last at `at`. */
      count?: number;
      /** @description If it was repeated: when it first happened. */
      first_at?: number;
      /** @description The groups that the call named. */
      groups?: string[];
      id: number;
      /** @description The route's operationId. Entries of release 0.1.0 have none. */
      kind?: string;
      method: string;
      path: string;
      /** @description The request's fields as JSON, shortened. */
      request: string;
      role: components["schemas"]["Role"];
      status: number;
    };
    Backup: {
      archive: string;
      /** @description When its last snapshot was taken. */
      at: number;
      /** @description Before compression. */
      bytes: number;
      cluster: string | null;
      /** @description Why it could not be read back. */
      damage: string | null;
      group: string | null;
      /** @description Give it as `backup` to restore exactly this. */
      id: string;
      keys: number;
      shards: number;
      /** @description How much earlier its first one was. */
      spread_ms: number;
    };
    BackupPolicy: {
      continuous: boolean;
      every_ms: number;
      keep_ms: number;
    };
    Backups: {
      /** @description One for each group or cluster. */
      archives: components["schemas"]["Archive"][];
      /** @description null if this daemon has no backup-to. */
      destination: string | null;
      /** @description Whether new objects are. */
      encrypted: boolean;
      items: components["schemas"]["Backup"][];
      /** @description Pass it as cursor to get the next page; null on the last. */
      next_cursor: string | null;
    };
    BigKey: {
      bytes: number;
      database: number;
      group: string;
      /** @description Control characters and bytes that are not UTF-8 are written as \xNN. */
      key: string;
      slot: number;
      /** @description Empty until the scan ends. */
      type: string;
    };
    Client: {
      address: string;
      age_seconds: number;
      database: number;
      id: number;
      idle_seconds: number;
      /** @enum {string} */
      kind: "client" | "replica" | "primary";
      last_command: string;
      library: string;
      memory: number;
      name: string;
      user: string;
    };
    Cluster: {
      /** @description How it is backed up. A cluster's groups show the cluster's. */
      backup: components["schemas"]["BackupPolicy"] | null;
      /** @description Rises whenever slots change owner. */
      epoch: number;
      groups: string[];
      moves: {
        from: string;
        /** @description As "0-99,200". */
        slots: string;
        to: string;
      }[];
      name: string;
      /** @description In slot order, covering all 16,384. */
      slots: {
        first: number;
        group: string;
        last: number;
      }[];
      /** @description A server of the cluster that it copies. Its groups say more. */
      source?: string;
      /** @description False while one group has had every slot since the cluster was made. */
      spread: boolean;
    };
    ClusterSummary: {
      groups: number;
      name: string;
    };
    Comparison: {
      /** @description Those that were written too often to be compared. */
      changing: number;
      different: {
        database: number;
        key: string;
      }[];
      left_behind: number;
      /** @description Null once every key has been seen. */
      next: string | null;
      same: number;
    };
    Cutover: {
      /** @description After force: what it may lack. */
      may_lose: string | null;
      notes: string[];
      /** @description For how long neither side took writes. Null if the source was not fenced. */
      paused_ms: number | null;
    };
    DryRun: {
      dry_run: boolean;
      /** @description What the call would do, in words. */
      effects: string[];
    };
    /** @enum {string} */
    EventKind:
      | "backup_configured"
      | "backup_damaged"
      | "backup_failed"
      | "backup_gap"
      | "backup_taken"
      | "cluster_created"
      | "cluster_deleted"
      | "cut_over"
      | "cutover_aborted"
      | "failover"
      | "failover_blocked"
      | "flushed"
      | "format_raised"
      | "group_configured"
      | "group_created"
      | "group_deleted"
      | "handed_back"
      | "history_forked"
      | "host_configured"
      | "job_cancelled"
      | "job_failed"
      | "job_paused"
      | "job_resumed"
      | "job_started"
      | "job_succeeded"
      | "loss_acknowledged"
      | "move_aborted"
      | "node_added"
      | "node_configured"
      | "node_moved"
      | "node_recovered"
      | "node_removed"
      | "node_replaced"
      | "node_restarted"
      | "node_settings_changed"
      | "node_stuck"
      | "node_suspected"
      | "quorum_lost"
      | "quorum_restored"
      | "replica_in_sync"
      | "replica_out_of_sync"
      | "sentinel_added"
      | "sentinel_down"
      | "sentinel_moved"
      | "sentinel_removed"
      | "sentinel_replaced"
      | "sentinel_up"
      | "sentinels_recovered"
      | "shard_added"
      | "shard_removed"
      | "slots_moved"
      | "source_lost"
      | "source_moved"
      | "source_restored"
      | "source_set"
      | "switchover"
      | "switchover_aborted"
      | "writes_held";
    Failover: {
      /** @description Who asked for it, if anyone did. */
      actor: string | null;
      /** @description What the operator can do, if the failover was blocked. */
      advice: string | null;
      at: number;
      candidates: {
        address: string;
        chosen: boolean;
        node: string;
        /** @description Null if it did not answer, and in a switchover. */
        offset: number | null;
        reason: string;
      }[];
      /** @description What kept an old primary that still answered from serving. */
      cause: string | null;
      duration_ms: number;
      epoch: number;
      evidence: {
        at: number;
        reason: string;
        sentinel: string;
      }[];
      group: string;
      id: string;
      /** @description The job of a switchover that was asked for through this API. */
      job: string | null;
      /** @enum {string} */
      kind: "failover" | "switchover" | "forced";
      /** @description Null if no acknowledged write can have been lost. */
      may_lose: string | null;
      new_primary: string | null;
      old_primary: string;
      /** @enum {string} */
      outcome: "promoted" | "blocked";
      steps: {
        elapsed_ms: number;
        name: string;
      }[];
      summary: string;
      /** @description The timeout that applied, if the old primary was silent. */
      timeout: {
        length_ms: number;
        /** @description Why it was that long. */
        reason: string;
      } | null;
    };
    Finding: {
      /** @description What to do next. */
      action: string;
      code: string;
      /** @description What Redoubt did about it, and why. */
      detail: string;
      /** @description The id of the failover that explains it. */
      failover: string | null;
      /** @description The name of what the node has set aside. */
      file: string | null;
      group: string | null;
      host: string | null;
      node: string | null;
      severity: components["schemas"]["Severity"];
      /** @description What is wrong. */
      summary: string;
      zone: string | null;
    };
    FleetEvent: {
      /** @description Who asked for it, if anyone did. */
      actor: string | null;
      at: number;
      /** @description The values that it changed. */
      changes: {
        field: string;
        /** @description Null if it was not set, or is a secret. So is `to`. */
        from: string | null;
        to: string | null;
      }[];
      cluster: string | null;
      /** @description If it was repeated: how many times it happened, last at `at`. */
      count?: number;
      /** @description The id of the failover that explains it. */
      failover: string | null;
      /** @description If it was repeated: when it first happened. */
      first_at?: number;
      group: string | null;
      /** @description Rises by one with each event. Repeats have the id of the latest. */
      id: number;
      job: string | null;
      message: string;
      node: string | null;
      severity: components["schemas"]["Severity"];
      /** @description A later release may add kinds. */
      type: components["schemas"]["EventKind"];
    };
    FleetSummary: {
      clusters: number;
      fleet_id: string;
      groups: number;
      health: {
        /** @description How many findings are critical. */
        critical: number;
        /** @enum {string} */
        status: "ok" | "warning" | "critical";
        summary: string;
        /** @description How many are warnings. */
        warning: number;
      };
      healthy_groups: number;
      /** @description Of the primaries. */
      keys: number;
      nodes: number;
      /** @description Those that are up or syncing. */
      nodes_up: number;
      /** @description Of the nodes that are up. */
      ops_per_second: number;
      sentinels: components["schemas"]["Sentinel"][];
      /** @description The quorum is lost, and this is the last known topology. */
      stale: boolean;
      stale_reason: string | null;
      /** @description Those in no cluster. */
      standalone_groups: number;
      /** @description Of the primaries. */
      used_memory: number;
      version: number;
    };
    Following: {
      /** @description Why it is down. */
      cause: string | null;
      /** @description Of a full copy under way. */
      copied_bytes: number;
      /** @description Servers of the source whose fence has yet to be lifted. */
      fenced: string[];
      /** @description When the source last answered. */
      lag_bytes: number | null;
      /** @description For how long the group may have lacked a write. */
      lag_ms: number | null;
      leave_behind: boolean;
      /** @description What the sentinels call the source. */
      name: string | null;
      /** @description The stock group whose name it takes at the cut-over. */
      replaces: string | null;
      sentinels: string[];
      /** @description What the source uses, which is more than a copy of it takes. */
      source_memory: number;
      /** @enum {string} */
      state: "connecting" | "copying" | "following" | "down" | "cutting_over" | "handing_back" | "held";
      /** @description Those whose fence is lifted, but may still be in their config file. */
      unsaved: string[];
      /** @description Which are copied, if that was given. */
      users: ("all" | "missing" | "none") | null;
    };
    ForeignKeys: {
      count: number;
      examined: number;
      /** @description The first hundred. */
      keys: {
        database: number;
        key: string;
        type: string;
      }[];
      /** @description Null once every key has been seen. */
      next: string | null;
    };
    FormerSource: {
      address: string;
      /** @description It takes the primary's stream now. */
      connected: boolean;
      /** @description What the sentinels called it. */
      name: string | null;
      /** @description It was a stock group of this fleet, whose name this group has taken. */
      replaced: boolean;
      sentinels: string[];
      /** @description Its primary and replicas at the cut-over. */
      servers: string[];
      /** @enum {string} */
      state: "settling" | "following" | "fenced" | "unfenced";
    };
    Group: {
      /** @description How it is backed up. A cluster's groups show the cluster's. */
      backup: components["schemas"]["BackupPolicy"] | null;
      cluster: string | null;
      /** @description The settings that were never set, and so follow the number of nodes or sentinels. */
      defaults: string[];
      /**
       * @description adaptive acts on silence sooner than down_after_ms. It is the default of a sync group without one.
       * @enum {string}
       */
      detection: "fixed" | "adaptive";
      /** @description How long a node may be silent, 1000 by default. Given without detection, it makes that fixed. */
      down_after_ms: number;
      /**
       * @description sync, the default, loses no acknowledged write in a failover.
       * @enum {string}
       */
      durability: "sync" | "async";
      /** @description Rises with each change of primary. */
      epoch: number;
      /** @description How it stands with that source. */
      following?: components["schemas"]["Following"];
      /** @description What it copied until its cut-over. */
      former_source?: components["schemas"]["FormerSource"];
      /** @description Never the same for two groups, even of one name. */
      id: string;
      /** @description While set, the group is not failed over. */
      maintenance: boolean;
      /** @description Nodes that must hold a write: by default 2 of three or more, else 1. */
      min_in_sync: number;
      name: string;
      nodes: components["schemas"]["Node"][];
      /** @description The primary's host:port. */
      primary: string;
      primary_id: string;
      /** @description The zone that is preferred for the primary. Empty, the default, prefers none. */
      primary_zone: string;
      /** @description The proxies that its nodes see. Only if the group was asked for by name. */
      proxies?: components["schemas"]["ProxyLink"][];
      /** @description Sentinels that must suspect the primary. The default is a majority. */
      quorum: number;
      /**
       * @description leased answers most reads without a round trip to the replicas. The default is confirmed.
       * @enum {string}
       */
      reads: "confirmed" | "leased";
      /** @description How long a node may be down before a spare replaces it, 600000 by default. 0 is never. */
      replace_after_ms: number;
      /** @description Its number of nodes. One that is being replaced and its replacement count as one. */
      size: number;
      /** @description The outside server that the group copies until its cut-over. */
      source?: string;
      /** @description The groups that copy this one. */
      standbys?: components["schemas"]["StandbyGroup"][];
      /** @enum {string} */
      state: "healthy" | "degraded" | "down" | "unknown";
      /** @description The id of the node that a switchover under way will promote. */
      switching_to: string | null;
    };
    GroupImpact: {
      fails_over: boolean;
      /** @description No live node would be left with all its data. */
      loses_data: boolean;
      /** @description The latest, since it is async and would fail over. */
      may_lose_writes: boolean;
      name: string;
      reason: string;
      stops_writes: boolean;
    };
    GroupSettings: {
      /** @description What it leaves out stays as it is. null stops the backups, and keeps them. */
      backup?: {
        /** @description Store every write too. The default is true. */
        continuous?: boolean;
        /** @description The time between snapshots. The default is a day. */
        every_ms?: number;
        /** @description How far back restores can go. The default is a week. */
        keep_ms?: number;
      } | null;
      /**
       * @description adaptive acts on silence sooner than down_after_ms. It is the default of a sync group without one.
       * @enum {string}
       */
      detection?: "fixed" | "adaptive";
      /** @description How long a node may be silent, 1000 by default. Given without detection, it makes that fixed. */
      down_after_ms?: number;
      /** @description Say what would happen, and change nothing. */
      dry_run?: boolean;
      /**
       * @description sync, the default, loses no acknowledged write in a failover.
       * @enum {string}
       */
      durability?: "sync" | "async";
      /** @description While set, the group is not failed over. */
      maintenance?: boolean;
      /** @description Nodes that must hold a write: by default 2 of three or more, else 1. */
      min_in_sync?: number;
      /** @description The zone that is preferred for the primary. Empty, the default, prefers none. */
      primary_zone?: string;
      /** @description Sentinels that must suspect the primary. The default is a majority. */
      quorum?: number;
      /**
       * @description leased answers most reads without a round trip to the replicas. The default is confirmed.
       * @enum {string}
       */
      reads?: "confirmed" | "leased";
      /** @description How long a node may be down before a spare replaces it, 600000 by default. 0 is never. */
      replace_after_ms?: number;
    };
    GroupSummary: {
      cluster: string | null;
      /** @enum {string} */
      durability: "sync" | "async";
      /** @description Of the primary. */
      keys: number | null;
      name: string;
      nodes: number;
      nodes_in_sync: number;
      /** @description Of the nodes that are up. */
      ops_per_second: number;
      /** @description The primary's host:port. */
      primary: string;
      /** @enum {string} */
      state: "healthy" | "degraded" | "down" | "unknown";
      /** @description Of the primary. */
      used_memory: number | null;
    };
    Health: {
      /** @description Worst first. */
      findings: components["schemas"]["Finding"][];
      /** @enum {string} */
      status: "ok" | "warning" | "critical";
      summary: string;
      /** @description How many findings there would be without the limit. */
      total: number;
    };
    Host: {
      /** @description Nothing is placed on it. */
      drained: boolean;
      /** @description What its loss would do now. */
      if_lost: components["schemas"]["Impact"];
      /** @description What is down there is not replaced, and it is given nothing new. */
      maintenance: boolean;
      /** @description The machine's, in bytes. */
      memory: number | null;
      name: string;
      /** @description Of nodes that are in groups. */
      node_count: number;
      /** @description Those that are down or behind first, then primaries. */
      nodes: components["schemas"]["HostedNode"][];
      primary_count: number;
      /** @description To its nodes in groups: each one's maxmemory, or its data if that is more. */
      promised_memory: number;
      sentinels: components["schemas"]["HostedSentinel"][];
      spare_count: number;
      spares: components["schemas"]["HostedSpare"][];
      /**
       * @description Down if nothing on it answers, and degraded if only some of it does.
       * @enum {string}
       */
      state: "up" | "degraded" | "down";
      /** @description By those of them that are up. */
      used_memory: number;
      /** @description Null if what runs there names none, or several. */
      zone: string | null;
    };
    HostedNode: {
      address: string;
      group: string;
      id: string;
      in_sync: boolean;
      /** @enum {string} */
      role: "primary" | "replica";
      run_id: string | null;
      /** @enum {string} */
      state: "up" | "syncing" | "down" | "unknown";
    };
    HostedSentinel: {
      address: string;
      id: string;
      /** @enum {string} */
      state: "up" | "down";
      /** @description It is one of the voters. */
      votes: boolean;
    };
    HostedSpare: {
      address: string;
      id: string;
      /** @enum {string} */
      state: "up" | "down";
    };
    HostImpact: {
      /** @description How many groups would. One may count here and in the next too. */
      fail_over: number;
      /** @description Those that would fail over or come to harm, worst first. */
      groups: components["schemas"]["GroupImpact"][];
      /** @description How many of those would have no live node left with all their data. */
      lose_data: number;
      name: string;
      /** @description A majority of the voters would be left. */
      quorum_holds: boolean;
      /** @description The quorum would hold, and no group would stop taking writes or lose data. */
      safe: boolean;
      /** @description The voters that are up, and are elsewhere. */
      sentinels_left: number;
      /** @enum {string} */
      state: "up" | "degraded" | "down";
      /** @description How many groups would take no writes afterwards. */
      stop_writes: number;
      summary: string;
      zone: string | null;
    };
    HotKey: {
      cpu_us: number;
      group: string;
      /** @description Control characters and bytes that are not UTF-8 are written as \xNN. */
      key: string;
      network_bytes: number;
      slot: number;
    };
    Impact: {
      /** @description How many groups would. One may count here and in the next too. */
      fail_over: number;
      /** @description How many of those would have no live node left with all their data. */
      lose_data: number;
      /** @description A majority of the voters would be left. */
      quorum_holds: boolean;
      /** @description The quorum would hold, and no group would stop taking writes or lose data. */
      safe: boolean;
      /** @description The voters that are up, and are elsewhere. */
      sentinels_left: number;
      /** @description How many groups would take no writes afterwards. */
      stop_writes: number;
      summary: string;
    };
    Job: {
      /** @description Who asked for it. */
      actor: string | null;
      cluster: string | null;
      created_at: number;
      /** @description Why the job, or its latest attempt at a move, failed. */
      error: string | null;
      finished_at: number | null;
      group: string | null;
      /** @description The one that is drained. */
      host: string | null;
      id: string;
      /** @enum {string} */
      kind:
        "switchover" | "migration" | "rebalance" | "drain" | "repair" | "host_drain" | "balance" | "backup" | "restore";
      /** @description 0 is no limit. */
      max_bytes_per_second: number;
      moves: {
        from: string;
        /** @description As "0-99,200". */
        slots: string;
        /** @enum {string} */
        state: "pending" | "running" | "done";
        to: string;
      }[];
      /** @description Of a backup or a restore that has succeeded. */
      outcome?: {
        /** @description The id of the backup that was taken. */
        backup: string | null;
        /** @description Keys that the target had, and kept. */
        existing: number;
        /** @description Keys left out, since their time has passed. */
        expired: number;
        /** @description Backed up, or written. */
        keys: number;
      };
      /** @description Of a job that moves slots, a backup or a restore. */
      progress: {
        bytes_done: number;
        bytes_per_second: number;
        /** @description An estimate. */
        bytes_total: number;
        seconds_left: number | null;
        slots_done: number;
        slots_total: number;
      } | null;
      /** @description What a restore puts back. */
      restore?: {
        archive: string;
        at: number;
        backup: string | null;
        from: string;
        match: string | null;
        replace: boolean;
        /** @description Whether the target gets the backup's users. */
        users: boolean;
      };
      /** @enum {string} */
      state: "pending" | "running" | "paused" | "succeeded" | "failed" | "cancelled";
      /** @description Of a repair, a host's drain or a balance. */
      steps: components["schemas"]["PlacementStep"][];
      summary: string;
    };
    KeyScan: {
      big_keys: components["schemas"]["BigKey"][];
      error: string | null;
      finished_at: number | null;
      group: string;
      hot_keys: components["schemas"]["HotKey"][];
      keys_scanned: number;
      keys_total: number;
      /** @description A replica, if one is in sync. */
      scanned_node: string | null;
      started_at: number | null;
      /** @enum {string} */
      state: "none" | "running" | "succeeded" | "failed";
    };
    NewGroup: {
      /** @description What it leaves out stays as it is. null stops the backups, and keeps them. */
      backup?: {
        /** @description Store every write too. The default is true. */
        continuous?: boolean;
        /** @description The time between snapshots. The default is a day. */
        every_ms?: number;
        /** @description How far back restores can go. The default is a week. */
        keep_ms?: number;
      } | null;
      /**
       * @description adaptive acts on silence sooner than down_after_ms. It is the default of a sync group without one.
       * @enum {string}
       */
      detection?: "fixed" | "adaptive";
      /** @description How long a node may be silent, 1000 by default. Given without detection, it makes that fixed. */
      down_after_ms?: number;
      /** @description Say what would happen, and change nothing. */
      dry_run?: boolean;
      /**
       * @description sync, the default, loses no acknowledged write in a failover.
       * @enum {string}
       */
      durability?: "sync" | "async";
      /** @description Adopt replicas that hold data, which they lose. */
      force?: boolean;
      /** @description Nodes that must hold a write: by default 2 of three or more, else 1. */
      min_in_sync?: number;
      name: string;
      /** @description The first is the primary. */
      nodes?: string[];
      /** @description The zone that is preferred for the primary. Empty, the default, prefers none. */
      primary_zone?: string;
      /** @description Sentinels that must suspect the primary. The default is a majority. */
      quorum?: number;
      /**
       * @description leased answers most reads without a round trip to the replicas. The default is confirmed.
       * @enum {string}
       */
      reads?: "confirmed" | "leased";
      /** @description How long a node may be down before a spare replaces it, 600000 by default. 0 is never. */
      replace_after_ms?: number;
      /** @description Settings for every node, which an admin may give. */
      settings?: {
        [key: string]: string;
      };
      /** @description In place of nodes: how many spares to choose. */
      size?: number;
      /** @description What to copy until the cut-over. */
      source?: components["schemas"]["Source"];
    };
    NewToken: {
      created_at: number;
      created_by: string;
      name: string;
      role: components["schemas"]["Role"];
      /** @description The secret. It is shown this once. */
      token: string;
    };
    Node: {
      address: string;
      /** @description It seeks out the sentinels by itself, so the fleet can place it. */
      announces: boolean;
      clients: number | null;
      group: string;
      /** @description The host of its address, unless it has a host-name. */
      host: string;
      id: string;
      /** @description Under sync: in the recorded set. Under async: following the primary. */
      in_sync: boolean;
      keys: number | null;
      lag_bytes: number | null;
      maintenance: boolean;
      /** @description 0 means no limit. */
      max_memory: number | null;
      offset: number | null;
      ops_per_second: number | null;
      /** @description 0 is never promoted; otherwise lower goes first. */
      priority: number;
      /** @description Whether a failover could promote it now. */
      promotion: components["schemas"]["Promotion"];
      /** @enum {string} */
      role: "primary" | "replica";
      /** @description New at each start. */
      run_id: string | null;
      /** @description When the figures were read. */
      seen_at: number | null;
      /** @enum {string} */
      state: "up" | "syncing" | "down" | "unknown";
      uptime_seconds: number | null;
      used_memory: number | null;
      /** @description Its availability-zone. */
      zone: string | null;
    };
    NodeSettings: {
      /** @description Where another node differs from it. */
      differences: {
        name: string;
        node: string;
        value: string;
      }[];
      /** @description Those that the group's cluster keeps, which `stored` outranks. */
      inherited: {
        [key: string]: string;
      };
      /** @description Those of the first node that answers, primary first. Secrets are left out. */
      settings: {
        [key: string]: string;
      };
      /** @description Those that the group or cluster keeps. Null for stock servers. */
      stored: {
        [key: string]: string;
      } | null;
      /** @description Nodes that did not answer. They take what is stored when they return. */
      unreachable: string[];
    };
    PlacementPlan: {
      dry_run: boolean;
      steps: components["schemas"]["PlacementStep"][];
      /** @description What cannot be done, and what is lacking for it. */
      unmet: string[];
    };
    PlacementStep: {
      error: string | null;
      /** @description The member that gives up its place or role. */
      from: {
        address: string;
        host: string;
        zone: string | null;
      } | null;
      group: string | null;
      /** @enum {string} */
      kind: "replace_node" | "switchover" | "add_sentinel" | "replace_sentinel" | "remove_sentinel";
      /** @description Why the planner chose this. */
      reason: string;
      /** @enum {string} */
      state: "pending" | "running" | "done" | "failed";
      summary: string;
      /** @description The one that takes it. */
      to: {
        address: string;
        host: string;
        zone: string | null;
      } | null;
    };
    Plan: {
      dry_run: boolean;
      /** @description By all the groups together. */
      evicted_bytes: number;
      groups: {
        /** @description What it will evict to make room, as an estimate. */
        evicted_bytes: number;
        /** @description Its maxmemory, or else its machine's memory. */
        max_memory: number;
        memory_after: number;
        memory_before: number;
        name: string;
        slots_after: number;
        slots_before: number;
      }[];
      /** @description Give it as `plan` to run exactly these moves. */
      id: string;
      moves: {
        /** @description Estimated memory. */
        bytes: number;
        from: string;
        keys: number;
        slot_count: number;
        /** @description As "0-99,200". */
        slots: string;
        to: string;
      }[];
    };
    Problem: {
      detail: string;
      /** @description The body field or query parameter at fault. */
      field?: string;
      status: number;
      title: string;
      type: string;
    };
    Promotion: {
      eligible: boolean;
      /** @description Its place among the eligible nodes. 1 goes first. */
      rank: number | null;
      /** @description Why it is not eligible. */
      reason: string | null;
    };
    ProxyLink: {
      /** @description The host:port that its link comes from. */
      address: string;
      /** @description The connections that it carries on that link. */
      channels: number;
      /** @description What it calls itself: its host's name, and where it listens. */
      name: string;
      /** @description The host:port of the node that it links to. */
      node: string;
    };
    Readiness: {
      cross_slot_commands: {
        client: string;
        command: string;
        count: number;
        sample: string;
      }[];
      /** @description A hint: these hosts may not run cluster clients. */
      hosts_without_slot_map: string[];
      other_databases: {
        database: number;
        keys: number;
      }[];
      /** @description No keys in other databases, and no cross-slot commands seen. */
      ready: boolean;
    };
    Resilience: {
      hosts: components["schemas"]["HostImpact"][];
      /** @description The quorum is lost, and this follows from the last known state. */
      stale: boolean;
      zones: components["schemas"]["ZoneImpact"][];
    };
    RestoreRequest: {
      /** @description The moment, in Unix milliseconds. The default is the latest. */
      at?: number;
      /** @description In place of at: a backup's id. */
      backup?: string;
      /** @description Say what would happen, and change nothing. */
      dry_run?: boolean;
      /** @description What was backed up: NAME, group/NAME, cluster/NAME or an archive's id. */
      from?: string;
      /** @description NAME, group/NAME or cluster/NAME. One that does not exist is made of spares. */
      into: string;
      /** @description Only the keys that match this pattern, into a target that may hold data. */
      match?: string;
      /** @description With match: replace the keys that exist. */
      replace?: boolean;
      /** @description Of a cluster that is made. The default is as many as were backed up. */
      shards?: number;
      /** @description The nodes of each group that is made. */
      size?: number;
      /** @description Restore the users too. The default is to do so unless the target has set up its own. */
      users?: boolean;
    };
    /** @enum {string} */
    Role: "viewer" | "operator" | "admin";
    Sample: {
      at: number;
      clients: number;
      evictions_per_second: number;
      /** @description From 0 to 1; null when nothing was looked up. */
      hit_rate: number | null;
      keys: number;
      /** @description For a group, that of its furthest replica. */
      lag_bytes: number;
      /** @description The round trip of a request from the daemon. */
      latency_ms: number;
      max_memory: number;
      /** @description For a group, that of its busiest node. */
      ops_per_second: number;
      used_memory: number;
    };
    Samples: {
      /** @description The usual time between samples. While they are being read, it is a second. */
      interval_ms: number;
      /** @description Oldest first. */
      samples: components["schemas"]["Sample"][];
    };
    Sentinel: {
      address: string;
      host: string;
      id: string;
      /** @enum {string} */
      state: "up" | "down";
      /** @description The newest topology version that it has announced. */
      version: number | null;
      zone: string | null;
    };
    Session: {
      name: string;
      role: components["schemas"]["Role"];
      server_version: string;
    };
    /** @enum {string} */
    Severity: "critical" | "warning" | "info";
    SlotStats: {
      /** @description Estimated memory. */
      bytes: number[];
      /** @description Indexed by slot, as are the others. */
      keys: number[];
      /** @description Recent commands. */
      load: number[];
    };
    SlowCommand: {
      at: number;
      client_address: string;
      client_name: string;
      command: string[];
      duration_us: number;
      id: number;
    };
    Source: {
      /** @description A server, or any server of a cluster. */
      address?: string;
      /** @description Pass over keys of types that Redoubt lacks. */
      leave_behind?: boolean;
      /** @description What those sentinels call it. Alone, it is a stock group of this fleet. */
      name?: string;
      password?: string;
      /** @description If the sentinels' login is not that of the servers. */
      sentinel_password?: string;
      sentinel_user?: string;
      /** @description In place of address, with name. */
      sentinels?: string[];
      user?: string;
      /**
       * @description Which to copy. The default is all, but missing for a lone stock server.
       * @enum {string}
       */
      users?: "all" | "missing" | "none";
    };
    SourceInspection: {
      databases: {
        database: number;
        keys: number;
      }[];
      indexes: string[];
      is_cluster: boolean;
      is_redoubt: boolean;
      /** @description Those that it has run, and that Redoubt lacks. */
      lacking_commands: string[];
      modules: string[];
      /** @description What would stop the copy or the cut-over. */
      obstacles: string[];
      product: string;
      remarks: string[];
      rights: {
        command: string;
        /** @description Null if the login may not run ACL DRYRUN. */
        granted: boolean | null;
        /** @description Otherwise only a convenience depends on it. */
        needed: boolean;
        purpose: string;
      }[];
      /** @description Those that are copied. */
      settings: {
        [key: string]: string;
      };
      shards: {
        keys: number;
        primary: string;
        replicas: number;
        slots: number;
        used_memory: number;
      }[];
      users: string[] | null;
    };
    Span: {
      from: number;
      to: number;
    };
    Spare: {
      address: string;
      host: string;
      id: string;
      /** @description Its own maxmemory. 0 is no limit. */
      max_memory: number;
      /** @description Why it is not ready. */
      reason: string | null;
      /**
       * @description Only one that is ready is placed.
       * @enum {string}
       */
      state: "ready" | "down" | "holds_data" | "excluded";
      zone: string | null;
    };
    StandbyGroup: {
      /** @description That of its primary. */
      address: string;
      /** @description Its name in its own fleet. */
      group: string;
      /** @description It reports once a second, so this is an upper bound. */
      lag_bytes: number;
      silent_seconds: number;
      /** @enum {string} */
      state: "copying" | "following";
    };
    Token: {
      created_at: number;
      created_by: string;
      name: string;
      role: components["schemas"]["Role"];
    };
    Topology: {
      clusters: components["schemas"]["Cluster"][];
      fleet_id: string;
      groups: components["schemas"]["Group"][];
      sentinels: components["schemas"]["Sentinel"][];
      /** @description The quorum is lost, and this is the last known topology. */
      stale: boolean;
      stale_reason: string | null;
      version: number;
    };
    WholeBackup: {
      archive: string;
      /** @description When its last snapshot was taken. */
      at: number;
      /** @description Before compression. */
      bytes: number;
      cluster: string | null;
      /** @description Why it could not be read back. */
      damage: string | null;
      /** @description Its topology, hosts, group_settings and cluster_settings. */
      fleet: Record<string, never>;
      group: string | null;
      /** @description Give it as `backup` to restore exactly this. */
      id: string;
      keys: number;
      shards: number;
      /** @description How much earlier its first one was. */
      spread_ms: number;
    };
    ZoneImpact: {
      /** @description How many groups would. One may count here and in the next too. */
      fail_over: number;
      /** @description Those that would fail over or come to harm, worst first. */
      groups: components["schemas"]["GroupImpact"][];
      host_count: number;
      /** @description How many of those would have no live node left with all their data. */
      lose_data: number;
      name: string;
      /** @description A majority of the voters would be left. */
      quorum_holds: boolean;
      /** @description The quorum would hold, and no group would stop taking writes or lose data. */
      safe: boolean;
      /** @description The voters that are up, and are elsewhere. */
      sentinels_left: number;
      /** @enum {string} */
      state: "up" | "degraded" | "down";
      /** @description How many groups would take no writes afterwards. */
      stop_writes: number;
      summary: string;
    };
  };
  responses: never;
  parameters: never;
  requestBodies: never;
  headers: never;
  pathItems: never;
}
export type Archive = components["schemas"]["Archive"];
export type AuditEntry = components["schemas"]["AuditEntry"];
export type Backup = components["schemas"]["Backup"];
export type BackupPolicy = components["schemas"]["BackupPolicy"];
export type Backups = components["schemas"]["Backups"];
export type BigKey = components["schemas"]["BigKey"];
export type Client = components["schemas"]["Client"];
export type Cluster = components["schemas"]["Cluster"];
export type ClusterSummary = components["schemas"]["ClusterSummary"];
export type Comparison = components["schemas"]["Comparison"];
export type Cutover = components["schemas"]["Cutover"];
export type DryRun = components["schemas"]["DryRun"];
export type EventKind = components["schemas"]["EventKind"];
export type Failover = components["schemas"]["Failover"];
export type Finding = components["schemas"]["Finding"];
export type FleetEvent = components["schemas"]["FleetEvent"];
export type FleetSummary = components["schemas"]["FleetSummary"];
export type Following = components["schemas"]["Following"];
export type ForeignKeys = components["schemas"]["ForeignKeys"];
export type FormerSource = components["schemas"]["FormerSource"];
export type Group = components["schemas"]["Group"];
export type GroupImpact = components["schemas"]["GroupImpact"];
export type GroupSettings = components["schemas"]["GroupSettings"];
export type GroupSummary = components["schemas"]["GroupSummary"];
export type Health = components["schemas"]["Health"];
export type Host = components["schemas"]["Host"];
export type HostedNode = components["schemas"]["HostedNode"];
export type HostedSentinel = components["schemas"]["HostedSentinel"];
export type HostedSpare = components["schemas"]["HostedSpare"];
export type HostImpact = components["schemas"]["HostImpact"];
export type HotKey = components["schemas"]["HotKey"];
export type Impact = components["schemas"]["Impact"];
export type Job = components["schemas"]["Job"];
export type KeyScan = components["schemas"]["KeyScan"];
export type NewGroup = components["schemas"]["NewGroup"];
export type NewToken = components["schemas"]["NewToken"];
export type Node = components["schemas"]["Node"];
export type NodeSettings = components["schemas"]["NodeSettings"];
export type PlacementPlan = components["schemas"]["PlacementPlan"];
export type PlacementStep = components["schemas"]["PlacementStep"];
export type Plan = components["schemas"]["Plan"];
export type Problem = components["schemas"]["Problem"];
export type Promotion = components["schemas"]["Promotion"];
export type ProxyLink = components["schemas"]["ProxyLink"];
export type Readiness = components["schemas"]["Readiness"];
export type Resilience = components["schemas"]["Resilience"];
export type RestoreRequest = components["schemas"]["RestoreRequest"];
export type Role = components["schemas"]["Role"];
export type Sample = components["schemas"]["Sample"];
export type Samples = components["schemas"]["Samples"];
export type Sentinel = components["schemas"]["Sentinel"];
export type Session = components["schemas"]["Session"];
export type Severity = components["schemas"]["Severity"];
export type SlotStats = components["schemas"]["SlotStats"];
export type SlowCommand = components["schemas"]["SlowCommand"];
export type Source = components["schemas"]["Source"];
export type SourceInspection = components["schemas"]["SourceInspection"];
export type Span = components["schemas"]["Span"];
export type Spare = components["schemas"]["Spare"];
export type StandbyGroup = components["schemas"]["StandbyGroup"];
export type Token = components["schemas"]["Token"];
export type Topology = components["schemas"]["Topology"];
export type WholeBackup = components["schemas"]["WholeBackup"];
export type ZoneImpact = components["schemas"]["ZoneImpact"];
export type $defs = Record<string, never>;
export type operations = Record<string, never>;
