import { useState } from "react";
import { useFigures } from "../../api/queries";
import type { Durability, Group, GroupSettings as Settings, NodeSettings } from "../../api/types";
import { Action, Confirm } from "../../components/Action";
import { Input } from "../../components/Fields";
import { Card, Empty, Figures } from "../../components/Layout";
import { Loaded } from "../../components/Loaded";
import { Status } from "../../components/Status";
import { Table, type Column } from "../../components/Table";
import { useUrlState } from "../../lib/address";
import { groupPath } from "../../lib/fleet";
import { duration, plural } from "../../lib/format";
import { DurabilityField } from "../fleet/NewGroup";
import { DeleteGroup, ForcePromotion } from "./actions";

export function GroupSettings({ group }: { group: Group }) {
  const edit = (
    <Action label="Edit" title={`Failover settings of ${group.name}`} look="small">
      <FailoverForm group={group} />
    </Action>
  );
  const figures = {
    Durability: group.durability,
    Quorum: plural(group.quorum, "sentinel"),
    "Down after": duration(group.down_after_ms),
    "Minimum in sync": plural(group.min_in_sync, "node"),
  };
  return (
    <>
      <Card title="Failover" actions={edit}>
        <Figures of={figures} />
      </Card>
      <NodeSettingsCard of={groupPath(group.name)} editable />
      <Card title="Last resorts">
        <p className="muted">
          Force a promotion only when a failover is blocked and the missing nodes will not be back.
        </p>
        <div className="row">
          <ForcePromotion group={group} />
          <DeleteGroup group={group} />
        </div>
      </Card>
    </>
  );
}

const NUMBERS = [
  { field: "quorum", label: "Quorum", hint: "How many sentinels must find the primary down." },
  { field: "down_after_ms", label: "Down after (ms)", hint: "How long a node may be silent. A crash is seen at once." },
  { field: "min_in_sync", label: "Minimum in sync", hint: "With fewer in sync, primary included, writes are refused." },
] as const;

function FailoverForm({ group }: { group: Group }) {
  const [durability, setDurability] = useState<Durability>();
  const [typed, setTyped] = useState<Record<string, string>>({});
  // Only what was edited is sent, so that a default stays a default and another operator's change stands.
  const body: Settings = {
    ...Object.fromEntries(Object.entries(typed).map(([field, text]) => [field, Number(text)])),
    ...(durability && { durability }),
  };
  return (
    <Confirm
      call={{ method: "PATCH", path: groupPath(group.name), body }}
      ready={() => Object.keys(body).length > 0}
      submit="Save"
      done="Settings saved"
    >
      <DurabilityField value={durability ?? group.durability} onChange={setDurability} />
      {NUMBERS.map(({ field, ...text }) => (
        <Input
          key={field}
          {...text}
          type="number"
          min={1}
          required
          value={typed[field] ?? String(group[field])}
          onChange={(value) => setTyped({ ...typed, [field]: value })}
        />
      ))}
    </Confirm>
  );
}

/** `of` is the path of a group or a node. */
export function NodeSettingsCard({ of, editable }: { of: string; editable?: boolean }) {
  const path = `${of}/settings`;
  const [filter, setFilter] = useUrlState("q");
  const search = (
    <input
      type="search"
      aria-label="Search settings"
      placeholder="Search settings"
      value={filter}
      onChange={(event) => setFilter(event.target.value)}
    />
  );
  return (
    <Card title="Node settings" actions={search}>
      <Loaded query={useFigures<NodeSettings>(path, false)}>
        {(data) => <SettingsTable {...data} filter={filter} editAt={editable ? path : undefined} />}
      </Loaded>
    </Card>
  );
}

function SettingsTable({ settings, differences, filter, editAt }: NodeSettings & { filter: string; editAt?: string }) {
  const differing = (name: string) => differences.filter((difference) => difference.name === name);
  const names = Object.keys(settings)
    .filter((name) => name.includes(filter.trim().toLowerCase()))
    .toSorted((a, b) => differing(b).length - differing(a).length || a.localeCompare(b));
  const columns: Column<string>[] = [
    { title: "Setting", cell: (name) => <code>{name}</code> },
    {
      title: "Value",
      kind: "data",
      cell: (name) => (
        <div className="row">
          <code>{settings[name] || '""'}</code>
          {differing(name).map(({ node, value }) => (
            <Status key={node} tone="warning">
              {node} has {value || '""'}
            </Status>
          ))}
        </div>
      ),
    },
  ];
  if (editAt) {
    columns.push({
      title: "Actions",
      kind: "actions",
      cell: (name) => (
        <Action label="Change" title={`Change ${name}`} needs="admin" look="small">
          <SettingForm path={editAt} name={name} present={settings[name] ?? ""} />
        </Action>
      ),
    });
  }
  const empty = <Empty title="No setting matches" />;
  return (
    <div className="limited">
      <Table label="Settings" rows={names} rowKey={(name) => name} columns={columns} empty={empty} />
    </div>
  );
}

function SettingForm({ path, name, present }: { path: string; name: string; present: string }) {
  const [value, setValue] = useState(present);
  return (
    <Confirm
      call={{ method: "PATCH", path, body: { settings: { [name]: value } } }}
      submit="Apply"
      done="Setting applied"
    >
      <Input
        label="Value"
        hint="It takes effect at once, on every node of the group, and lasts until a node restarts. Put it in their config files too."
        value={value}
        onChange={setValue}
      />
    </Confirm>
  );
}
