import { useState } from "react";
import { Link } from "wouter";
import { useGroupSummaries } from "../../api/fleet";
import { useFigures } from "../../api/queries";
import type { BigKey, HotKey, KeyScan } from "../../api/types";
import { Action, Confirm } from "../../components/Action";
import { Input } from "../../components/Fields";
import { GroupPicker } from "../../components/GroupPicker";
import { Card, Empty, Page, Time } from "../../components/Layout";
import { Loaded } from "../../components/Loaded";
import { Notice, Tag } from "../../components/Status";
import { Table, type Column } from "../../components/Table";
import { useUrlState } from "../../lib/address";
import { groupPath } from "../../lib/fleet";
import { bytes, capitalise, count, duration, plural } from "../../lib/format";
import { FirstGroup } from "../fleet/NewGroup";

export function Keys() {
  const [chosen, choose] = useUrlState("group");
  // With no name given, both ask for the first group, in one request.
  const named = useGroupSummaries({ name: chosen, limit: 1 });
  const first = useGroupSummaries({ limit: 1 });
  const query = named.data?.total === 0 ? first : named;
  const group = query.data?.items[0]?.name;
  return (
    <Page
      title="Big and hot keys"
      summary="The keys that take the most memory, and the most work."
      actions={group && <GroupPicker value={group} onChange={choose} />}
    >
      <Loaded query={query}>{() => (group ? <KeyFinder key={group} group={group} /> : <FirstGroup />)}</Loaded>
    </Page>
  );
}

export function KeyFinder({ group }: { group: string }) {
  const path = `${groupPath(group)}/key-scan`;
  return (
    <Loaded query={useFigures<KeyScan>(path, 1000)}>
      {(scan) => (
        <>
          <Card
            title={`Scan of ${group}`}
            actions={
              <Action label="Find keys" title={`Scan ${group}`} look="primary" disabled={scan.state === "running"}>
                <ScanForm path={path} />
              </Action>
            }
          >
            <ScanState scan={scan} />
          </Card>
          {scan.state !== "none" && <Results scan={scan} />}
        </>
      )}
    </Loaded>
  );
}

function ScanForm({ path }: { path: string }) {
  const [period, setPeriod] = useState("5");
  const call = { method: "POST", path, body: { sample_seconds: Number(period) } } as const;
  return (
    <Confirm call={call} submit="Start scan" done="Scan started">
      <p>
        A throttled scan measures every key, on a replica if one is up. Meanwhile the primary samples its traffic, which
        costs it a little CPU.
      </p>
      <Input label="Seconds to sample" type="number" min={1} required value={period} onChange={setPeriod} />
    </Confirm>
  );
}

function ScanState({ scan }: { scan: KeyScan }) {
  switch (scan.state) {
    case "none":
      return <p className="muted">This group has not been scanned yet.</p>;
    case "failed":
      return <Notice tone="critical">The scan failed. {capitalise(scan.error ?? "")}</Notice>;
    case "running":
      return (
        <>
          <p role="status">
            Sampling traffic. Scanned {count(scan.keys_scanned)} of {plural(scan.keys_total, "key")}.
          </p>
          <progress aria-label="Scan" value={scan.keys_scanned} max={Math.max(scan.keys_total, 1)} />
        </>
      );
    case "succeeded":
      return (
        <p role="status">
          Scanned {plural(scan.keys_scanned, "key")} on <code>{scan.scanned_node}</code>, ending at{" "}
          <Time at={scan.finished_at ?? 0} />.
        </p>
      );
  }
}

const KEY: Column<BigKey | HotKey> = { title: "Key", kind: "data", cell: ({ key }) => <code>{key}</code> };
const PLACE: Column<BigKey | HotKey>[] = [
  { title: "Slot", kind: "number", cell: ({ slot }) => slot },
  { title: "Group", cell: ({ group }) => <Link href={groupPath(group)}>{group}</Link> },
];

function Share({ value, most, text }: { value: number; most: number; text: string }) {
  return (
    <span className="share">
      {text}
      <progress aria-hidden value={value} max={Math.max(most, 1)} />
    </span>
  );
}

function Results({ scan }: { scan: KeyScan }) {
  const biggest = Math.max(...scan.big_keys.map((key) => key.bytes));
  const hottest = Math.max(...scan.hot_keys.map((key) => key.cpu_us));
  const big: Column<BigKey>[] = [
    KEY,
    { title: "Type", cell: (key) => <Tag>{key.type}</Tag> },
    {
      title: "Memory",
      kind: "number",
      cell: (key) => <Share value={key.bytes} most={biggest} text={bytes(key.bytes)} />,
    },
    { title: "Database", kind: "number", cell: (key) => key.database },
    ...PLACE,
  ];
  const hot: Column<HotKey>[] = [
    KEY,
    {
      title: "CPU time",
      kind: "number",
      cell: (key) => <Share value={key.cpu_us} most={hottest} text={duration(key.cpu_us / 1000)} />,
    },
    { title: "Traffic", kind: "number", cell: (key) => bytes(key.network_bytes) },
    ...PLACE,
  ];
  const none = (title: string) => <Empty title={scan.state === "running" ? "Looking…" : title} />;
  return (
    <>
      <Card title="Hot keys">
        <Table
          label="Hottest first"
          rows={scan.hot_keys}
          rowKey={(_, rank) => rank}
          columns={hot}
          empty={none("No key was used while sampling")}
        />
      </Card>
      <Card title="Big keys">
        <Table
          label="Biggest first"
          rows={scan.big_keys}
          rowKey={(_, rank) => rank}
          columns={big}
          empty={none("No keys were found")}
        />
      </Card>
    </>
  );
}
