// The part of a form that names an outside source, and the report on what it holds.
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { send } from "../../api/client";
import type { Group, Source, SourceInspection } from "../../api/types";
import { Checkbox, Choice, Input, Select, type Option } from "../../components/Fields";
import { Notice } from "../../components/Status";
import { bytes, plural, sentence, sum } from "../../lib/format";

const WAYS: [string, string][] = [
  ["address", "At an address"],
  ["sentinels", "Through sentinels"],
];
const USERS: Option[] = [
  ["", "The default"],
  ["all", "All"],
  ["missing", "Those that are missing here"],
  ["none", "None"],
];

function draftOf(group?: Group) {
  const following = group?.following;
  return {
    way: following?.name ? "sentinels" : "address",
    address: group?.source ?? group?.former_source?.address ?? "",
    sentinels: following?.sentinels.join(", ") ?? "",
    name: following?.name ?? "",
    user: "",
    password: "",
    sentinelUser: "",
    sentinelPassword: "",
    users: following?.users ?? "",
    leaveBehind: following?.leave_behind ?? false,
  };
}

type Draft = ReturnType<typeof draftOf>;

function sourceOf(draft: Draft): Source {
  const sentinels = draft.sentinels.split(/[\s,]+/).filter(Boolean);
  const throughSentinels = {
    sentinels: sentinels.length > 0 ? sentinels : undefined,
    name: draft.name.trim(),
    sentinel_user: draft.sentinelUser || undefined,
    sentinel_password: draft.sentinelPassword || undefined,
  };
  return {
    ...(draft.way === "address" ? { address: draft.address.trim() } : throughSentinels),
    user: draft.user || undefined,
    password: draft.password || undefined,
    users: (draft.users || undefined) as Source["users"],
    leave_behind: draft.leaveBehind,
  };
}

/**
 * Starts from the source that `group` has. A dry run logs in to the source, so a form makes none until `isSettled`:
 * the password would go to each half-typed address.
 */
export function useSource(group?: Group) {
  const [draft, setDraft] = useState(() => draftOf(group));
  const inspection = useMutation({
    mutationFn: (source: Source) =>
      send<SourceInspection>({ method: "POST", path: "/sources/inspection", body: { source } }),
    gcTime: 0,
  });
  function edit(change: Partial<Draft>) {
    setDraft({ ...draft, ...change });
    inspection.reset();
  }
  return { draft, edit, inspection, source: sourceOf(draft), isSettled: inspection.isSuccess || inspection.isError };
}

export function SourceFields({ draft, edit, inspection, source }: ReturnType<typeof useSource>) {
  const field = (key: Exclude<keyof Draft, "leaveBehind">) => ({
    value: draft[key],
    onChange: (value: string) => edit({ [key]: value }),
  });
  const secret = { type: "password", autoComplete: "new-password" };
  return (
    <>
      <div>
        <Choice label="How to find the source" options={WAYS} {...field("way")} />
      </div>
      {draft.way === "address" ? (
        <Input
          label="Source’s address"
          hint="The host:port of a server, or of any server of a cluster."
          required
          {...field("address")}
        />
      ) : (
        <>
          <Input
            label="Source’s sentinels"
            hint="host:port, with commas between. Empty means a stock group of this fleet."
            {...field("sentinels")}
          />
          <Input label="Source’s name" hint="What those sentinels call it." required {...field("name")} />
        </>
      )}
      <div className="pair">
        <Input label="User" placeholder="default" {...field("user")} />
        <Input label="Password" {...secret} {...field("password")} />
        {draft.way === "sentinels" && (
          <>
            <Input label="Sentinels’ user" placeholder="default" {...field("sentinelUser")} />
            <Input label="Sentinels’ password" placeholder="If it differs" {...secret} {...field("sentinelPassword")} />
          </>
        )}
      </div>
      <Select
        label="Users to copy"
        hint="The default is all, but only the missing ones from a lone stock server."
        options={USERS}
        {...field("users")}
      />
      <Checkbox
        label="Leave behind keys of types that Redoubt lacks"
        checked={draft.leaveBehind}
        onChange={(leaveBehind) => edit({ leaveBehind })}
      />
      <div className="row">
        <button
          type="button"
          disabled={inspection.isPending || !(source.address ?? source.name)}
          onClick={() => inspection.mutate(source)}
        >
          Inspect the source
        </button>
        {inspection.isIdle && <span className="muted">Do this first. It changes nothing.</span>}
      </div>
      {inspection.error && <Notice tone="warning">{sentence(inspection.error.message)}</Notice>}
      {inspection.data && <Report found={inspection.data} />}
    </>
  );
}

/** For a form that creates something, which need not have a source. */
export function useOptionalSource(what: string) {
  const [wanted, setWanted] = useState(false);
  const form = useSource();
  const label = `Copy another ${what} until a cut-over, to move in or as a standby`;
  const fields = (
    <>
      <Checkbox label={label} checked={wanted} onChange={setWanted} />
      {wanted && <SourceFields {...form} />}
    </>
  );
  return { fields, source: wanted ? form.source : undefined, isSettled: !wanted || form.isSettled };
}

function Report({ found }: { found: SourceInspection }) {
  const keys = sum(found.shards, (shard) => shard.keys);
  const memory = sum(found.shards, (shard) => shard.used_memory);
  const lists = {
    Databases: found.databases.map(({ database }) => database),
    Users: found.users ?? [],
    "Settings to copy": Object.entries(found.settings).map(([name, value]) => `${name} ${value || '""'}`),
    Modules: found.modules,
    Indexes: found.indexes,
    "Commands that it has run, and Redoubt lacks": found.lacking_commands,
    "Refused to this login": found.rights.filter((right) => right.granted === false).map((right) => right.command),
  };
  return (
    <>
      <div className="effects">
        <h3>What the source holds</h3>
        <ul>
          <li>
            {found.product}
            {found.is_cluster && `, a cluster of ${plural(found.shards.length, "shard")}`}: {plural(keys, "key")} in{" "}
            {bytes(memory)}.
          </li>
          {Object.entries(lists).map(
            ([title, items]) => items.length > 0 && <li key={title}>{`${title}: ${items.join(", ")}.`}</li>,
          )}
          {found.remarks.map((remark) => (
            <li key={remark}>{sentence(remark)}</li>
          ))}
        </ul>
      </div>
      {found.obstacles.map((obstacle) => (
        <Notice key={obstacle} tone="critical">
          {sentence(obstacle)}
        </Notice>
      ))}
    </>
  );
}
