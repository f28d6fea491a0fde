import { useState } from "react";
import { url } from "../../api/client";
import type { Sentinel } from "../../api/types";
import { Action, Confirm } from "../../components/Action";
import { Input, Select, type Option } from "../../components/Fields";
import { Card } from "../../components/Layout";
import { Place } from "../../components/Place";
import { State } from "../../components/Status";

export function Sentinels({ sentinels }: { sentinels: Sentinel[] }) {
  const up = sentinels.filter((sentinel) => sentinel.state === "up").length;
  const majority = Math.floor(sentinels.length / 2) + 1;
  const actions = (
    <>
      <span className="muted">
        {up} of {sentinels.length} up; a majority is {majority}
      </span>
      <Action label="Add" title="Add or replace a sentinel" needs="admin" look="small">
        <AddSentinel sentinels={sentinels} />
      </Action>
      <Action label="Remove" title="Remove a sentinel" needs="admin" look="small" disabled={sentinels.length < 2}>
        <RemoveSentinel sentinels={sentinels} />
      </Action>
    </>
  );
  return (
    <Card title="Sentinels" actions={actions}>
      <ul className="sentinels">
        {sentinels.map((sentinel) => (
          <li key={sentinel.id} className="node">
            <code>{sentinel.address}</code>
            <State of={sentinel.state} />
            <small>
              <Place of={sentinel} />
            </small>
          </li>
        ))}
      </ul>
    </Card>
  );
}

const option = ({ id, address, state }: Sentinel): Option => [id, `${address} (${state})`];

function AddSentinel({ sentinels }: { sentinels: Sentinel[] }) {
  const [address, setAddress] = useState("");
  const [replaces, setReplaces] = useState("");
  const body = { address: address.trim(), replaces: replaces || undefined };
  return (
    <Confirm call={{ method: "POST", path: "/sentinels", body }} submit="Add sentinel" done="Sentinel added">
      <p>It becomes a voter, and counts towards the majority that every failover needs.</p>
      <Input
        label="Address"
        hint="The host:port of a running sentinel."
        required
        value={address}
        onChange={setAddress}
      />
      <Select
        label="In place of"
        hint="A sentinel that lost its disk must be admitted in place of its old self."
        options={[["", "None"], ...sentinels.map(option)]}
        value={replaces}
        onChange={setReplaces}
      />
    </Confirm>
  );
}

function RemoveSentinel({ sentinels }: { sentinels: Sentinel[] }) {
  const [id, setId] = useState((sentinels.find(({ state }) => state === "down") ?? sentinels[0])?.id ?? "");
  const left = sentinels.length - 1;
  return (
    <Confirm call={{ method: "DELETE", path: url`/sentinels/${id}` }} submit="Remove" done="Sentinel removed" danger>
      <Select label="Sentinel" options={sentinels.map(option)} value={id} onChange={setId} />
      <p>
        It stops voting. A failover will then need {Math.floor(left / 2) + 1} of the remaining {left}.
      </p>
    </Confirm>
  );
}
