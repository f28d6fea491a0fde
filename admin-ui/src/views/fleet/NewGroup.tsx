import { useState, type ReactNode } from "react";
import { useLocation } from "wouter";
import type { Group, NewGroup as NewGroupBody } from "../../api/types";
import { Action, Confirm, effects } from "../../components/Action";
import { Checkbox, Input, TextArea } from "../../components/Fields";
import { Card } from "../../components/Layout";
import { groupPath } from "../../lib/fleet";
import { useOptionalSource } from "../sources/SourceFields";
import { ModeFields, useModes, type Modes } from "./Modes";
import { SizeField, SparesOr } from "./Source";

const DEFAULTS: Modes = { durability: "sync", detection: "adaptive", reads: "confirmed" };

export function NewGroup() {
  return (
    <Action label="Create a group" title="Create a group" look="primary">
      <SparesOr otherwise="By address">
        {(fromSpares, choice) => <GroupForm fromSpares={fromSpares}>{choice}</GroupForm>}
      </SparesOr>
    </Action>
  );
}

function GroupForm({ fromSpares, children }: { fromSpares: boolean; children: ReactNode }) {
  const [, navigate] = useLocation();
  const [name, setName] = useState("");
  const [nodes, setNodes] = useState("");
  const [size, setSize] = useState("3");
  const modes = useModes(DEFAULTS);
  const [force, setForce] = useState(false);
  const { fields, source, isSettled } = useOptionalSource("server or group");
  const body: NewGroupBody = {
    name: name.trim(),
    ...(fromSpares ? { size: Number(size) } : { nodes: nodes.split(/[\s,]+/).filter(Boolean), force }),
    ...modes.chosen,
    source,
  };
  return (
    <Confirm<Group>
      call={{ method: "POST", path: "/groups", body }}
      preview={fromSpares && body.name && size && isSettled ? effects : undefined}
      ready={() => isSettled}
      submit="Create group"
      done="Group created"
      then={(group) => navigate(groupPath(group.name))}
    >
      <Input
        label="Name"
        hint="Clients ask the sentinels for this name."
        autoFocus
        required
        value={name}
        onChange={setName}
      />
      {children}
      {fromSpares ? (
        <SizeField required value={size} onChange={setSize} />
      ) : (
        <TextArea
          label="Nodes"
          hint={
            <>
              One host:port a line, each running <code>redoubt-server --managed yes</code>. The first becomes the
              primary{source ? "." : " and keeps its data."}
            </>
          }
          placeholder={"127.0.0.1:7001\n127.0.0.1:7002\n127.0.0.1:7003"}
          value={nodes}
          onChange={setNodes}
        />
      )}
      <ModeFields {...modes} />
      {!fromSpares && (
        <Checkbox
          label={`Erase any data that the ${source ? "nodes" : "replicas"} hold`}
          checked={force}
          onChange={setForce}
        />
      )}
      {fields}
    </Confirm>
  );
}

export function FirstGroup() {
  return (
    <Card title="Set up your first group">
      <p className="muted">A group is a primary and its replicas. When the primary fails, a replica takes over.</p>
      <ol className="steps">
        <li>
          <p>
            Start three nodes, each with its own port and directory, and with the <code>REDOUBT_FLEET_SECRET</code> that
            the sentinels have.
          </p>
          <pre>redoubt-server --managed yes --port 7001 --dir /var/lib/redoubt/7001 --sentinels HOST:PORT,…</pre>
        </li>
        <li>
          <p>Name the group, and give its size or list its nodes.</p>
          <NewGroup />
        </li>
        <li>
          <p>Point a Redis client, in its Sentinel mode, at the sentinels and the group’s name.</p>
        </li>
      </ol>
    </Card>
  );
}
