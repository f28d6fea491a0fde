// The JSON of the REST API under /api/v1. Times named `at` or `*_at` are Unix milliseconds.
// A route's least role is in brackets; a route without one is open to viewers.

export type Role = "viewer" | "operator" | "admin";
export type Durability = "sync" | "async";
export type Severity = "critical" | "warning" | "info";

/** Every error, as application/problem+json (RFC 9457). */
export interface Problem {
  type: string;
  title: string;
  status: number;
  detail: string;
  /** The body field or query parameter at fault, such as "nodes[1]". */
  field?: string;
}

/** Lists take `?limit=` (100 unless given) and `?cursor=`. Histories come newest first. */
export interface Page<Item> {
  items: Item[];
  next_cursor: string | null;
}

/** What a disruptive call answers, with status 200, when given `?dry_run=true`. A refusal is the usual Problem. */
export interface DryRun {
  dry_run: true;
  effects: string[];
}

/** POST /session with `Authorization: Bearer TOKEN` sets the cookie, GET /session describes it, DELETE /session ends it.
 * The login link is `/#token=TOKEN`. A cookie call other than GET must carry the header `X-Redoubt-Request: 1`. */
export interface Session {
  name: string;
  role: Role;
  server_version: string;
}

/** GET /topology. 503 until the quorum has first formed; after a loss, the last known one with `stale` set. */
export interface Topology {
  version: number;
  fleet_id: string;
  stale: boolean;
  stale_reason: string | null;
  sentinels: Sentinel[];
  groups: Group[];
  clusters: Cluster[];
}

/** GET /sentinels (a Page). POST /sentinels {address, replaces?} and DELETE /sentinels/{id} [admin]. */
export interface Sentinel {
  id: string;
  address: string;
  state: "up" | "down";
  /** The newest topology version that it has announced. */
  version: number | null;
}

/** GET /groups (a Page); GET, PATCH (GroupSettings) [operator] and DELETE [admin] /groups/{name};
 * POST /groups (NewGroup), POST /groups/{name}/nodes {address, force?}, DELETE /groups/{name}/nodes/{id} [operator];
 * POST /groups/{name}/switchover {to?} gives a Job [operator]; POST /groups/{name}/promote {to} forces one [admin]. */
export interface Group {
  name: string;
  /** Never the same for two groups, even of one name. */
  id: string;
  epoch: number;
  /** The primary's "host:port". */
  primary: string;
  primary_id: string;
  state: "healthy" | "degraded" | "down" | "unknown";
  durability: Durability;
  quorum: number;
  down_after_ms: number;
  min_in_sync: number;
  maintenance: boolean;
  cluster: string | null;
  /** The id of the node that a switchover under way will promote. */
  switching_to: string | null;
  /** The outside server that it copies, until POST /groups/{name}/cutover. */
  source?: string;
  nodes: Node[];
}

export interface GroupSettings {
  durability?: Durability;
  quorum?: number;
  down_after_ms?: number;
  min_in_sync?: number;
  maintenance?: boolean;
}

export interface NewGroup extends Omit<GroupSettings, "maintenance"> {
  name: string;
  /** "host:port"; the first is the primary. */
  nodes: string[];
  /** Adopt replicas that hold data, which they lose. */
  force?: boolean;
  source?: { address: string; user?: string; password?: string };
}

/** GET /nodes (a Page); GET and PATCH {priority?, maintenance?} [operator] /nodes/{id}. An address serves as {id}. */
export interface Node {
  id: string;
  address: string;
  group: string;
  role: "primary" | "replica";
  state: "up" | "syncing" | "down" | "unknown";
  in_sync: boolean;
  /** 0 is never promoted; otherwise lower goes first. */
  priority: number;
  maintenance: boolean;
  /** Whether a failover could promote it now. */
  promotion: { eligible: boolean; rank: number | null; reason: string | null };
  /** The rest is what the node last reported: null if it never has. Lag is null for a primary. */
  run_id: string | null;
  offset: number | null;
  lag_bytes: number | null;
  keys: number | null;
  used_memory: number | null;
  /** 0 means no limit. */
  max_memory: number | null;
  ops_per_second: number | null;
  clients: number | null;
  uptime_seconds: number | null;
  seen_at: number | null;
}

/** GET /clusters (a Page), GET /clusters/{name}, POST /clusters {name, groups}, POST /clusters/{name}/groups {group}. */
export interface Cluster {
  name: string;
  /** Rises whenever slots change owner. */
  epoch: number;
  groups: string[];
  /** More than one group owns slots, or once did. */
  spread: boolean;
  /** In slot order, covering all 16,384. */
  slots: SlotRange[];
  moves: Move[];
}

export interface SlotRange {
  first: number;
  last: number;
  group: string;
}

export interface Move {
  /** As "0-99,200". */
  slots: string;
  from: string;
  to: string;
}

/** GET /clusters/{name}/slots. Each array has 16,384 entries, indexed by slot. */
export interface SlotStats {
  keys: number[];
  bytes: number[];
  /** In the unit that a rebalance by load weighs. */
  load: number[];
}

/** What POST /clusters/{name}/migrations {slots, to, force?}, POST /clusters/{name}/rebalance {by?, weights?, force?}
 * and DELETE /clusters/{name}/groups/{group} answer to a dry run. Otherwise they give a Job. [operator] */
export interface Plan {
  dry_run: true;
  moves: (Move & { slot_count: number; keys: number; bytes: number })[];
  groups: {
    name: string;
    slots_before: number;
    slots_after: number;
    memory_before: number;
    memory_after: number;
    max_memory: number;
  }[];
}

/** GET /clusters/{name}/readiness: what would break once slots spread. */
export interface Readiness {
  ready: boolean;
  other_databases: { database: number; keys: number }[];
  cross_slot_commands: { command: string; count: number; sample: string; client: string }[];
  hosts_without_slot_map: string[];
}

export type JobState = "pending" | "running" | "paused" | "succeeded" | "failed" | "cancelled";

/** GET /jobs (a Page); GET /jobs/{id}, where `?wait=SECONDS` holds the answer until the job ends;
 * POST /jobs/{id}/pause, /resume and /cancel [operator]. */
export interface Job {
  id: string;
  kind: "switchover" | "migration" | "rebalance" | "drain";
  state: JobState;
  summary: string;
  cluster: string | null;
  group: string | null;
  created_at: number;
  finished_at: number | null;
  error: string | null;
  /** 0 is no limit. PATCH /jobs/{id} changes it. */
  max_bytes_per_second: number;
  moves: (Move & { state: "pending" | "running" | "done" })[];
  progress: JobProgress | null;
}

export interface JobProgress {
  slots_done: number;
  slots_total: number;
  bytes_done: number;
  bytes_total: number;
  bytes_per_second: number;
  seconds_left: number | null;
}

/** GET /health. Findings come worst first. */
export interface Health {
  status: "ok" | "warning" | "critical";
  summary: string;
  findings: Finding[];
}

export interface Finding {
  /** Stable, such as "primary_down", "no_failover_candidate", "single_host", "quorum_at_risk", "memory_near_limit". */
  code: string;
  severity: Severity;
  group: string | null;
  node: string | null;
  /** The name of what the node has set aside. */
  file: string | null;
  /** What is wrong. */
  summary: string;
  /** What Redoubt did or is doing about it, and why. */
  detail: string;
  /** The one thing to do next. */
  action: string;
  failover: string | null;
}

/** GET /events (a Page; `?group=`). With `Accept: text/event-stream` it streams:
 * - unnamed messages, each a FleetEvent with its `id:`, resumed by Last-Event-ID or `?after=`;
 * - with `?changes=true`, also `event: change` (data: Change), at once and whenever a GET would answer differently,
 *   figures aside: poll for those;
 * - `event: sighting`, a FleetEvent with id 0 that is not stored, such as a node coming under suspicion. */
export interface FleetEvent {
  id: number;
  at: number;
  /** Such as "failover", "failover_blocked", "switchover", "group_created". */
  type: string;
  severity: Severity;
  group: string | null;
  message: string;
  job: string | null;
  /** The id of the Failover that explains it. */
  failover: string | null;
}

export interface Change {
  version: number;
  stale: boolean;
}

/** GET /failovers (a Page; `?group=`), GET /failovers/{id}. */
export interface Failover {
  id: string;
  group: string;
  at: number;
  kind: "failover" | "switchover" | "forced";
  outcome: "promoted" | "blocked";
  epoch: number;
  /** Addresses. */
  old_primary: string;
  new_primary: string | null;
  /** Of a switchover that was asked for through the API. */
  job: string | null;
  summary: string;
  /** Null if no acknowledged write can have been lost. */
  may_lose: string | null;
  /** What the operator can do, when the outcome is "blocked". */
  advice: string | null;
  duration_ms: number;
  evidence: { sentinel: string; reason: string; at: number }[];
  candidates: { node: string; address: string; offset: number | null; chosen: boolean; reason: string }[];
  /** `elapsed_ms` counts from the first step. */
  steps: { name: string; elapsed_ms: number }[];
}

/** GET /nodes/{id}/samples and GET /groups/{name}/samples, oldest first. `?since=` keeps those after that time. */
export interface Samples {
  interval_ms: number;
  samples: Sample[];
}

export interface Sample {
  at: number;
  ops_per_second: number;
  /** The round trip of a request from the cluster daemon. */
  latency_ms: number;
  used_memory: number;
  max_memory: number;
  /** From 0 to 1; null when nothing was looked up. */
  hit_rate: number | null;
  evictions_per_second: number;
  /** For a group, that of its furthest replica. */
  lag_bytes: number;
  clients: number;
  keys: number;
}

/** GET /nodes/{id}/clients (a Page). */
export interface Client {
  id: number;
  address: string;
  name: string;
  user: string;
  library: string;
  database: number;
  age_seconds: number;
  idle_seconds: number;
  kind: "client" | "replica" | "primary";
  last_command: string;
  memory: number;
}

/** GET /nodes/{id}/slowlog (a Page) [operator, as arguments hold data]. */
export interface SlowCommand {
  id: number;
  at: number;
  duration_us: number;
  command: string[];
  client_address: string;
  client_name: string;
}

/** GET /nodes/{id}/settings and /groups/{name}/settings; PATCH /groups/{name}/settings {settings} sets them on
 * every node [admin]. Secrets are left out. For a group, `settings` are the primary's. */
export interface NodeSettings {
  settings: Record<string, string>;
  differences: { name: string; node: string; value: string }[];
  /** What the group or cluster keeps; null for stock servers. */
  stored: Record<string, string> | null;
  inherited: Record<string, string>;
  unreachable: string[];
}

/** POST /groups/{name}/key-scan {sample_seconds?} starts one (202) [operator]; GET reads the latest. */
export interface KeyScan {
  group: string;
  state: "none" | "running" | "succeeded" | "failed";
  started_at: number | null;
  finished_at: number | null;
  error: string | null;
  /** The address of the node scanned for big keys: a replica, if one is up. */
  scanned_node: string | null;
  keys_scanned: number;
  keys_total: number;
  big_keys: BigKey[];
  hot_keys: HotKey[];
}

/** In key and client names, control characters and bytes that are not UTF-8 are written as \xNN. */
export interface BigKey {
  key: string;
  database: number;
  type: string;
  bytes: number;
  slot: number;
  group: string;
}

export interface HotKey {
  key: string;
  /** Over the sampling period. */
  cpu_us: number;
  network_bytes: number;
  slot: number;
  group: string;
}

/** GET /tokens (a Page), POST /tokens {name, role} gives a NewToken, DELETE /tokens/{name} [admin]. */
export interface Token {
  name: string;
  role: Role;
  created_at: number;
  created_by: string;
}

export interface NewToken extends Token {
  /** Shown this once. */
  token: string;
}

/** GET /audit (a Page) [operator]. */
export interface AuditEntry {
  id: number;
  at: number;
  actor: string;
  role: Role;
  client: string;
  method: string;
  path: string;
  /** The request's JSON, shortened and without secrets. */
  request: string;
  status: number;
}
