import { useState, type ReactNode } from "react";
import { useLocation } from "wouter";
import { url } from "../../api/client";
import type { Group, Job, Node } from "../../api/types";
import { Action, Confirm, effects } from "../../components/Action";
import { DialogButtons } from "../../components/Dialog";
import { Checkbox, Input, Select, type Option } from "../../components/Fields";
import { Notice } from "../../components/Status";
import { groupPath, jobPath, nodePath, replicasOf } from "../../lib/fleet";
import { count } from "../../lib/format";
import { SparesOr } from "../fleet/Source";

export function Switchover({ group }: { group: Group }) {
  return (
    <Action label="Switch over" title={`Switch over ${group.name}`} look="primary" disabled={group.nodes.length < 2}>
      <SwitchoverForm group={group} />
    </Action>
  );
}

function SwitchoverForm({ group }: { group: Group }) {
  const [, navigate] = useLocation();
  const [to, setTo] = useState("");
  const replicas = replicasOf(group).map((node): Option => [
    node.id,
    node.promotion.eligible ? node.address : `${node.address} (${node.promotion.reason})`,
  ]);
  return (
    <Confirm<Job>
      call={{ method: "POST", path: `${groupPath(group.name)}/switchover`, body: { to: to || undefined } }}
      preview={effects}
      submit="Switch over"
      done="Switchover started"
      then={(job) => navigate(jobPath(job.id))}
    >
      <Select label="New primary" options={[["", "The best replica"], ...replicas]} value={to} onChange={setTo} />
    </Confirm>
  );
}

export function ForcePromotion({ group }: { group: Group }) {
  return (
    <Action label="Force a promotion" title={`Force a promotion in ${group.name}`} needs="admin" look="danger">
      <PromotionForm group={group} />
    </Action>
  );
}

function PromotionForm({ group }: { group: Group }) {
  const nodes = group.nodes
    .filter((node) => node.state !== "down")
    .toSorted((a, b) => (b.offset ?? 0) - (a.offset ?? 0));
  const [to, setTo] = useState((nodes.find((node) => node.role === "replica") ?? nodes[0])?.id ?? "");
  const [accepted, setAccepted] = useState(false);
  const options = nodes.map((node): Option => [node.id, `${node.address} (offset ${count(node.offset)})`]);
  if (!to) {
    return (
      <>
        <Notice tone="critical">No node of this group answers. Start one first.</Notice>
        <DialogButtons dismiss="Close" />
      </>
    );
  }
  return (
    <Confirm
      call={{ method: "POST", path: `${groupPath(group.name)}/promote`, body: { to } }}
      preview={effects}
      ready={() => accepted}
      submit="Promote"
      done="Node promoted"
      danger
    >
      <Select label="New primary" options={options} value={to} onChange={setTo} />
      <Checkbox label="I accept that acknowledged writes may be lost" checked={accepted} onChange={setAccepted} />
    </Confirm>
  );
}

export function DeleteGroup({ group }: { group: Group }) {
  return (
    <Action label="Delete the group" title={`Delete ${group.name}`} needs="admin" look="danger">
      <DeletionForm name={group.name} />
    </Action>
  );
}

function DeletionForm({ name }: { name: string }) {
  const [, navigate] = useLocation();
  const [typed, setTyped] = useState("");
  return (
    <Confirm
      call={{ method: "DELETE", path: groupPath(name) }}
      preview={effects}
      ready={() => typed.trim() === name}
      submit="Delete"
      done="Group deleted"
      then={() => navigate("/topology")}
      danger
    >
      <Input label={`Type ${name} to confirm`} value={typed} onChange={setTyped} />
    </Confirm>
  );
}

export function AddReplica({ group }: { group: Group }) {
  return (
    <Action label="Add a replica" title={`Add a replica to ${group.name}`} look="small">
      <SparesOr otherwise="By address">
        {(fromSpares, choice) =>
          fromSpares ? (
            <SpareReplicaForm group={group}>{choice}</SpareReplicaForm>
          ) : (
            <ReplicaForm group={group}>{choice}</ReplicaForm>
          )
        }
      </SparesOr>
    </Action>
  );
}

function SpareReplicaForm({ group, children }: { group: Group; children: ReactNode }) {
  const call = { method: "POST", path: `${groupPath(group.name)}/nodes` } as const;
  return (
    <Confirm call={call} preview={effects} submit="Add replica" done="Replica added">
      {children}
    </Confirm>
  );
}

function ReplicaForm({ group, children }: { group: Group; children: ReactNode }) {
  const [address, setAddress] = useState("");
  const [force, setForce] = useState(false);
  return (
    <Confirm
      call={{ method: "POST", path: `${groupPath(group.name)}/nodes`, body: { address: address.trim(), force } }}
      submit="Add replica"
      done="Replica added"
    >
      {children}
      <p>It copies the data of {group.primary}, and can take over once it is in sync.</p>
      <Input label="Address" hint="The host:port of a managed node." required value={address} onChange={setAddress} />
      <Checkbox label="Erase any data that it holds" checked={force} onChange={setForce} />
    </Confirm>
  );
}

function RemoveNodeForm({ node }: { node: Node }) {
  const [force, setForce] = useState(false);
  const call = { method: "DELETE", path: `${url`/groups/${node.group}/nodes/${node.id}`}?force=${force}` } as const;
  return (
    <Confirm call={call} preview={effects} submit="Remove" done="Replica removed" danger>
      <Checkbox label="Even if it is the last holder of the data" checked={force} onChange={setForce} />
    </Confirm>
  );
}

export function RemoveNode({ node }: { node: Node }) {
  return (
    <Action label="Remove" title={`Remove ${node.address}`} look="small">
      <RemoveNodeForm node={node} />
    </Action>
  );
}

function Maintenance(props: { name: string; path: string; on: boolean; during: string; after: string }) {
  const label = props.on ? "End maintenance" : "Start maintenance";
  return (
    <Action label={label} title={`${label} of ${props.name}`}>
      <Confirm
        call={{ method: "PATCH", path: props.path, body: { maintenance: !props.on } }}
        submit={label}
        done={props.on ? "Maintenance ended" : "Maintenance started"}
      >
        <p>{props.on ? props.after : props.during}</p>
      </Confirm>
    </Action>
  );
}

export function GroupMaintenance({ group }: { group: Group }) {
  return (
    <Maintenance
      name={group.name}
      path={groupPath(group.name)}
      on={group.maintenance}
      during="The group keeps serving, but sentinels will not fail it over until maintenance ends."
      after="Sentinels will fail the group over again when its primary fails, and at once if it is down now."
    />
  );
}

export function NodeMaintenance({ node }: { node: Node }) {
  return (
    <Maintenance
      name={node.address}
      path={nodePath(node.id)}
      on={node.maintenance}
      during="The node keeps running, but until maintenance ends it is not promoted, nor offered to clients as a replica."
      after="The node can be promoted again."
    />
  );
}

export function NodePriority({ node }: { node: Node }) {
  return (
    <Action label="Set priority" title={`Priority of ${node.address}`}>
      <PriorityForm node={node} />
    </Action>
  );
}

function PriorityForm({ node }: { node: Node }) {
  const [priority, setPriority] = useState(String(node.priority));
  const call = { method: "PATCH", path: nodePath(node.id), body: { priority: Number(priority) } } as const;
  return (
    <Confirm call={call} submit="Save" done="Priority saved">
      <Input
        label="Priority"
        hint="Among replicas equally far ahead, the lowest is promoted. A node with 0 never is."
        type="number"
        min={0}
        required
        value={priority}
        onChange={setPriority}
      />
    </Confirm>
  );
}
