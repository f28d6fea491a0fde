import { useState, type ReactNode } from "react";
import { useLocation } from "wouter";
import { url, withQuery, type Call } from "../../api/client";
import type { Cluster, Job, Plan } from "../../api/types";
import { Action, Confirm, effects } from "../../components/Action";
import { Checkbox, Input, Select } from "../../components/Fields";
import { useGroupChoices } from "../../components/GroupPicker";
import { Notice } from "../../components/Status";
import { Table, type Column } from "../../components/Table";
import { clusterPath } from "../../lib/fleet";
import { bytes, count, plural, sum } from "../../lib/format";
import { formatSlots, ownerOf, type Span } from "../../lib/slots";
import { SizeField, SparesOr } from "../fleet/Source";
import { useOptionalSource } from "../sources/SourceFields";

export function NewCluster({ look }: { look?: "primary" }) {
  return (
    <Action label="Create a cluster" title="Create a cluster" look={look}>
      <SparesOr otherwise="From groups">
        {(fromSpares, choice) =>
          fromSpares ? <SizedClusterForm>{choice}</SizedClusterForm> : <ClusterForm>{choice}</ClusterForm>
        }
      </SparesOr>
    </Action>
  );
}

function SizedClusterForm({ children }: { children: ReactNode }) {
  const [, navigate] = useLocation();
  const [name, setName] = useState("");
  const [shards, setShards] = useState("3");
  const [size, setSize] = useState("3");
  const { fields, source, isSettled } = useOptionalSource("cluster");
  const body = { name: name.trim(), shards: Number(shards), size: Number(size), source };
  return (
    <Confirm<Cluster>
      call={{ method: "POST", path: "/clusters", body }}
      preview={body.name && shards && size && isSettled ? effects : undefined}
      ready={() => isSettled}
      submit="Create cluster"
      done="Cluster created"
      then={(cluster) => navigate(clusterPath(cluster.name))}
    >
      {children}
      <Input label="Name" autoFocus required value={name} onChange={setName} />
      <Input
        label="Shards"
        hint="Each is a group, with an even share of the slots."
        type="number"
        min={1}
        required
        value={shards}
        onChange={setShards}
      />
      <SizeField required value={size} onChange={setSize} />
      {fields}
    </Confirm>
  );
}

function ClusterForm({ children }: { children: ReactNode }) {
  const [, navigate] = useLocation();
  const [name, setName] = useState("");
  const [groups, setGroups] = useState<string[]>([]);
  const { names, searchField } = useGroupChoices({ standalone: true });
  const { fields, source, isSettled } = useOptionalSource("cluster");
  // A chosen group stays in view whatever is searched for.
  const candidates = [...groups.filter((group) => !names.includes(group)), ...names];
  return (
    <Confirm<Cluster>
      call={{ method: "POST", path: "/clusters", body: { name: name.trim(), groups, source } }}
      ready={() => groups.length > 0 && isSettled}
      submit="Create cluster"
      done="Cluster created"
      then={(cluster) => navigate(clusterPath(cluster.name))}
    >
      {children}
      <Input label="Name" autoFocus required value={name} onChange={setName} />
      {searchField}
      <fieldset>
        <legend>Groups</legend>
        {candidates.map((group) => (
          <Checkbox
            key={group}
            label={group}
            checked={groups.includes(group)}
            onChange={(on) => setGroups(on ? [...groups, group] : groups.filter((each) => each !== group))}
          />
        ))}
      </fieldset>
      {source ? (
        <p>The groups must be empty, with one for each shard of the source.</p>
      ) : (
        <p>
          Empty groups share the slots evenly. If one group holds data, it gets them all until you rebalance. Once slots
          spread, clients must use cluster mode.
        </p>
      )}
      {fields}
    </Confirm>
  );
}

export function AddGroup({ cluster }: { cluster: Cluster }) {
  return (
    <Action label="Add a group" title={`Add a group to ${cluster.name}`} look="small">
      <SparesOr otherwise="An existing group">
        {(fromSpares, choice) =>
          fromSpares ? (
            <ShardForm cluster={cluster}>{choice}</ShardForm>
          ) : (
            <MemberForm cluster={cluster}>{choice}</MemberForm>
          )
        }
      </SparesOr>
    </Action>
  );
}

function ShardForm({ cluster, children }: { cluster: Cluster; children: ReactNode }) {
  const [size, setSize] = useState("");
  const body = { size: size ? Number(size) : undefined };
  return (
    <Confirm
      call={{ method: "POST", path: `${clusterPath(cluster.name)}/groups`, body }}
      preview={effects}
      submit="Add group"
      done="Group added"
    >
      {children}
      <SizeField value={size} onChange={setSize} />
    </Confirm>
  );
}

function MemberForm({ cluster, children }: { cluster: Cluster; children: ReactNode }) {
  const { names, isEmpty, searchField } = useGroupChoices({ standalone: true });
  const [group, setGroup] = useState("");
  // Once offered, a group stays the choice, even if someone else takes it meanwhile.
  if (group === "" && names[0]) setGroup(names[0]);
  const call = { method: "POST", path: `${clusterPath(cluster.name)}/groups`, body: { group } } as const;
  return (
    <Confirm call={call} ready={() => group !== ""} submit="Add group" done="Group added">
      {children}
      {searchField}
      {group || !isEmpty ? (
        <Select
          label="Group"
          hint="It must be empty. It joins with no slots; rebalance to give it some."
          options={names.includes(group) ? names : [group, ...names]}
          value={group}
          onChange={setGroup}
        />
      ) : (
        <p>Every group is in a cluster already. Create another on the Topology page first.</p>
      )}
    </Confirm>
  );
}

/** The slots of a cluster that follows lie as its source's do. */
const canMoveSlots = (cluster: Cluster) => cluster.groups.length > 1 && !cluster.source;

export function Rebalance({ cluster }: { cluster: Cluster }) {
  return (
    <Action label="Rebalance" title={`Rebalance ${cluster.name}`} look="primary" disabled={!canMoveSlots(cluster)}>
      <RebalanceForm cluster={cluster} />
    </Action>
  );
}

function RebalanceForm({ cluster }: { cluster: Cluster }) {
  const [by, setBy] = useState("slots");
  return (
    <PlanForm call={{ method: "POST", path: `${clusterPath(cluster.name)}/rebalance`, body: { by } }}>
      <Select label="Even out" options={["slots", "memory", "load"]} value={by} onChange={setBy} />
    </PlanForm>
  );
}

interface MoveProps {
  cluster: Cluster;
  selection: Span[] | null;
  onStarted: () => void;
}

export function MoveSlots(props: MoveProps) {
  return (
    <Action label="Move…" title="Move slots" disabled={!props.selection || !canMoveSlots(props.cluster)}>
      <MoveForm {...props} />
    </Action>
  );
}

function MoveForm({ cluster, selection, onStarted }: MoveProps) {
  const [slots] = useState(formatSlots(selection ?? []));
  const owner = ownerOf(cluster, selection?.[0]?.first ?? 0);
  const [to, setTo] = useState(cluster.groups.find((group) => group !== owner) ?? "");
  return (
    <PlanForm
      call={{ method: "POST", path: `${clusterPath(cluster.name)}/migrations`, body: { slots, to } }}
      then={onStarted}
    >
      <Select label={`Move ${slots} to`} options={cluster.groups} value={to} onChange={setTo} />
    </PlanForm>
  );
}

export function DrainGroup({ cluster, group }: { cluster: Cluster; group: string }) {
  const [force, setForce] = useState(false);
  const path = url`/clusters/${cluster.name}/groups/${group}`;
  const call = { method: "DELETE", path: force ? `${path}?force=true` : path } as const;
  return (
    <Action label="Remove" title={`Remove ${group} from ${cluster.name}`} look="small">
      <Confirm<Job, Plan>
        call={call}
        preview={(plan) => <PlanView plan={plan} />}
        approve={(plan) => ({ ...call, path: withQuery(call.path, `plan=${encodeURIComponent(plan.id)}`) })}
        submit="Drain and remove"
        done="Job started"
        danger
      >
        <p>Its slots move to the other groups first. It then runs on as an empty, standalone group.</p>
        <Checkbox label="Go ahead even if the safety checks object" checked={force} onChange={setForce} />
      </Confirm>
    </Action>
  );
}

function PlanForm({ call, then, children }: { call: Call; then?: () => void; children: ReactNode }) {
  const [force, setForce] = useState(false);
  return (
    <Confirm<Job, Plan>
      call={{ ...call, body: { ...call.body, force } }}
      preview={(plan) => <PlanView plan={plan} />}
      approve={(plan) => ({ ...call, body: { ...call.body, force, plan: plan.id } })}
      ready={(plan) => plan?.moves.length !== 0}
      submit="Run the plan"
      done="Job started"
      then={then}
    >
      {children}
      <Checkbox label="Go ahead even if the safety checks object" checked={force} onChange={setForce} />
    </Confirm>
  );
}

const PLAN_COLUMNS: Column<Plan["groups"][number]>[] = [
  { title: "Group", cell: (group) => group.name },
  { title: "Slots", kind: "number", cell: (group) => `${count(group.slots_before)} → ${count(group.slots_after)}` },
  { title: "Memory", kind: "number", cell: (group) => `${bytes(group.memory_before)} → ${bytes(group.memory_after)}` },
  { title: "Limit", kind: "number", cell: (group) => (group.max_memory ? bytes(group.max_memory) : "None") },
];

const EVICTED_COLUMN: Column<Plan["groups"][number]> = {
  title: "Evicted",
  kind: "number",
  cell: (group) => bytes(group.evicted_bytes),
};

function PlanView({ plan }: { plan: Plan }) {
  if (plan.moves.length === 0) return <Notice tone="good">No slot needs to move.</Notice>;
  const evicts = plan.evicted_bytes > 0;
  const routes = Map.groupBy(plan.moves, (move) => `from ${move.from} to ${move.to}`);
  return (
    <>
      <div className="effects">
        <h3>What will happen</h3>
        <ul>
          {[...routes].map(([route, moves]) => (
            <li key={route}>
              Move{" "}
              {plural(
                sum(moves, (move) => move.slot_count),
                "slot",
              )}{" "}
              {route}:{" "}
              {plural(
                sum(moves, (move) => move.keys),
                "key",
              )}
              , {bytes(sum(moves, (move) => move.bytes))}.
            </li>
          ))}
          <li>Clients keep working. Commands on moving slots wait briefly at each handover.</li>
        </ul>
      </div>
      {evicts && (
        <Notice tone="warning">About {bytes(plan.evicted_bytes)} of keys will be evicted to make room.</Notice>
      )}
      <Table
        label="Before and after"
        rows={plan.groups}
        rowKey={(group) => group.name}
        columns={evicts ? [...PLAN_COLUMNS, EVICTED_COLUMN] : PLAN_COLUMNS}
      />
    </>
  );
}
