import { useState } from "react";
import { useFigures } from "../../api/queries";
import type { Group, GroupSettings as Settings, NodeSettings } from "../../api/types";
import { Action, Confirm, effects } from "../../components/Action";
import { Checkbox, Input, SearchBox } from "../../components/Fields";
import { Card, Empty, Figures } from "../../components/Layout";
import { Loaded } from "../../components/Loaded";
import { Notice, Status } from "../../components/Status";
import { Table, type Column } from "../../components/Table";
import { useUrlState } from "../../lib/address";
import { groupPath } from "../../lib/fleet";
import { duration, plural } from "../../lib/format";
import { ModeFields, useModes } from "../fleet/Modes";
import { Follow, sideOfGroup } from "../sources/actions";
import { DeleteGroup, ForcePromotion } from "./actions";

export function GroupSettings({ group }: { group: Group }) {
  const edit = (
    <Action label="Edit" title={`Failover settings of ${group.name}`} look="small">
      <FailoverForm group={group} />
    </Action>
  );
  const figures = {
    Durability: group.durability,
    Detection: group.detection,
    ...(group.durability === "sync" && { Reads: group.reads }),
    Quorum: plural(group.quorum, "sentinel"),
    "Down after": duration(group.down_after_ms),
    "Minimum in sync": plural(group.min_in_sync, "node"),
    "Replace a node after": group.replace_after_ms === 0 ? "Never" : duration(group.replace_after_ms),
    "Zone of the primary": group.primary_zone || "Any",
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
          {!group.source && !group.cluster && <Follow side={sideOfGroup(group)} look="danger" />}
          <DeleteGroup group={group} />
        </div>
      </Card>
    </>
  );
}

const NUMBERS = [
  { field: "quorum", label: "Quorum", hint: "How many sentinels must find the primary down." },
  {
    field: "down_after_ms",
    label: "Down after (ms)",
    hint: "The longest that a node may be silent. A crash is seen at once.",
  },
  { field: "min_in_sync", label: "Minimum in sync", hint: "With fewer in sync, primary included, writes are refused." },
  {
    field: "replace_after_ms",
    label: "Replace after (ms)",
    hint: "How long a node may be down before a spare takes its place. 0 is never.",
  },
] as const;

function FailoverForm({ group }: { group: Group }) {
  const modes = useModes(group);
  const [typed, setTyped] = useState<Record<string, string>>({});
  const [zone, setZone] = useState<string>();
  // Only what was edited is sent, so that a default stays a default and another operator's change stands.
  const body: Settings = {
    ...Object.fromEntries(Object.entries(typed).map(([field, text]) => [field, Number(text)])),
    ...modes.chosen,
    ...(zone !== undefined && { primary_zone: zone.trim() }),
    // Sent alone, a timeout would make detection fixed.
    ...("down_after_ms" in typed && { detection: modes.shown.detection }),
  };
  return (
    <Confirm
      call={{ method: "PATCH", path: groupPath(group.name), body }}
      ready={() => Object.keys(body).length > 0}
      submit="Save"
      done="Settings saved"
    >
      <ModeFields {...modes} />
      {NUMBERS.map(({ field, ...text }) => (
        <Input
          key={field}
          {...text}
          type="number"
          min={field === "replace_after_ms" ? 0 : 1}
          required
          value={typed[field] ?? String(group[field])}
          onChange={(value) => setTyped({ ...typed, [field]: value })}
        />
      ))}
      <Input
        label="Zone of the primary"
        hint="The zone that is preferred for it. Empty prefers none."
        value={zone ?? group.primary_zone}
        onChange={setZone}
      />
    </Confirm>
  );
}

/** `of` is the path of a cluster, a group or a node. */
export function NodeSettingsCard({ of, editable }: { of: string; editable?: boolean }) {
  const path = `${of}/settings`;
  const [filter, setFilter] = useUrlState("q");
  const search = <SearchBox what="settings" value={filter} onChange={setFilter} />;
  return (
    <Card title="Node settings" actions={search}>
      <Loaded query={useFigures<NodeSettings>(path, false)}>
        {(data) => <SettingsTable {...data} filter={filter} editAt={editable ? path : undefined} />}
      </Loaded>
    </Card>
  );
}

function SettingsTable(props: NodeSettings & { filter: string; editAt?: string }) {
  const { differences, stored, inherited, unreachable, filter, editAt } = props;
  const settings = { ...inherited, ...stored, ...props.settings };
  const isStored = (name: string) => stored !== null && name in stored;
  const rank = (name: string) => 2 * differing(name).length + Number(isStored(name) || name in inherited);
  const differing = (name: string) => differences.filter((difference) => difference.name === name);
  const names = Object.keys(settings)
    .filter((name) => name.includes(filter.trim().toLowerCase()))
    .toSorted((a, b) => rank(b) - rank(a) || a.localeCompare(b));
  const columns: Column<string>[] = [
    { title: "Setting", cell: (name) => <code>{name}</code> },
    {
      title: "Value",
      kind: "data",
      cell: (name) => (
        <div className="row">
          <code>{settings[name] || '""'}</code>
          {isStored(name) && <span className="muted">stored</span>}
          {!isStored(name) && name in inherited && <span className="muted">from the cluster</span>}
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
        <>
          {isStored(name) && (
            <Action label="Remove" title={`Remove ${name}`} needs="admin" look="small">
              <RemovalForm path={editAt} name={name} />
            </Action>
          )}
          <Action label="Change" title={`Change ${name}`} needs="admin" look="small">
            <SettingForm path={editAt} name={name} present={settings[name] ?? ""} lasts={stored !== null} />
          </Action>
        </>
      ),
    });
  }
  const empty = <Empty title="No setting matches" />;
  return (
    <>
      {unreachable.length > 0 && <Notice tone="warning">No answer from {unreachable.join(", ")}.</Notice>}
      <div className="limited">
        <Table label="Settings" rows={names} rowKey={(name) => name} columns={columns} empty={empty} />
      </div>
    </>
  );
}

const FORCE = "Go ahead even if keys are evicted or writes refused";

function SettingForm({ path, name, present, lasts }: { path: string; name: string; present: string; lasts: boolean }) {
  const [value, setValue] = useState(present);
  const [force, setForce] = useState(false);
  const hint = lasts
    ? "It takes effect at once, outranks the nodes' config files, and reaches every node that joins or returns."
    : "It takes effect at once, and lasts until a server restarts. Put it in their config files too.";
  return (
    <Confirm
      call={{ method: "PATCH", path, body: { settings: { [name]: value }, force } }}
      submit="Apply"
      done="Setting applied"
      danger={force}
    >
      <Input label="Value" hint={hint} value={value} onChange={setValue} />
      <Checkbox label={FORCE} checked={force} onChange={setForce} />
    </Confirm>
  );
}

function RemovalForm({ path, name }: { path: string; name: string }) {
  const [force, setForce] = useState(false);
  return (
    <Confirm
      call={{ method: "PATCH", path, body: { settings: { [name]: null }, force } }}
      preview={effects}
      submit="Remove"
      done="Setting removed"
      danger={force}
    >
      <p>Each node returns to the value of its cluster, if that has one, or else of its own config file.</p>
      <Checkbox label={FORCE} checked={force} onChange={setForce} />
    </Confirm>
  );
}
