// How groups stand with what is outside the fleet: the source that they copy, a former one, and their standbys.
import { Link } from "wouter";
import { useGroup, useGroupPages } from "../../api/fleet";
import type { Cluster, Following, FormerSource, Group, StandbyGroup } from "../../api/types";
import { Card } from "../../components/Layout";
import { ShowMore } from "../../components/Loaded";
import { Status, Tag, type Tone } from "../../components/Status";
import { Table, type Column } from "../../components/Table";
import { clusterPath, groupPath } from "../../lib/fleet";
import { bytes, duration, NONE, plural, seconds, sentence } from "../../lib/format";
import { CutOver, CutoverOutcome, Follow, ForgetSource, HandBack, sideOfGroup, type Side } from "./actions";

const GROUPS_PER_PAGE = 50;

const LINKS: Record<Following["state"], [Tone, string]> = {
  connecting: ["busy", "Connecting"],
  copying: ["busy", "Copying"],
  following: ["good", "Following"],
  down: ["critical", "Link down"],
  cutting_over: ["busy", "Cutting over"],
  handing_back: ["busy", "Handing back"],
  held: ["warning", "Writes held"],
};

const FORMER: Record<FormerSource["state"], [Tone, string, string]> = {
  settling: ["busy", "Settling", "It is fenced, and has yet to be told what comes next."],
  following: ["good", "Following", "It copies this side, so the writes can be handed back at once."],
  fenced: ["neutral", "Fenced", "It refuses writes, and its data is out of date."],
  unfenced: ["warning", "Not fenced", "Nothing keeps it from taking writes."],
};

const describeFormer = ({ state, connected }: FormerSource): [Tone, string, string] =>
  state === "following" && !connected
    ? ["warning", "Not connected", "It has been told to copy this side, but does not."]
    : FORMER[state];

const badge = ([tone, label]: [Tone, string, string?]) => <Status tone={tone}>{label}</Status>;

export function RelationTags({ group: { source, following, standbys } }: { group: Group }) {
  const lag = following?.lag_ms ?? null;
  const behind = following?.state === "down" ? ", link down" : lag !== null && `, ${duration(lag)} behind`;
  return (
    <>
      {source && (
        <Tag>
          copying {source}
          {behind}
        </Tag>
      )}
      {standbys && <Tag>{plural(standbys.length, "standby")}</Tag>}
    </>
  );
}

function detailOf(following: Following) {
  if (following.cause) return sentence(following.cause);
  if (following.state === "copying") {
    return `${bytes(following.copied_bytes)} received. The source uses ${bytes(following.source_memory)}.`;
  }
  return following.state === "held" && "The other side is taking the writes over.";
}

const OWNER: Column<{ owner: string }> = {
  title: "Group",
  cell: ({ owner }) => <Link href={groupPath(owner)}>{owner}</Link>,
};
const ADDRESS: Column<{ address?: string }> = { title: "Address", cell: ({ address }) => <code>{address}</code> };

const SOURCE_COLUMNS: Column<Following & { address?: string }>[] = [
  ADDRESS,
  { title: "State", cell: ({ state }) => badge(LINKS[state]) },
  { title: "Lag", kind: "number", cell: ({ lag_ms }) => (lag_ms === null ? NONE : duration(lag_ms)) },
  { title: "Behind by", kind: "number", cell: ({ lag_bytes }) => bytes(lag_bytes) },
  { title: "Detail", kind: "data", cell: (following) => detailOf(following) || NONE },
];

const FORMER_COLUMNS: Column<FormerSource>[] = [
  ADDRESS,
  { title: "State", cell: (former) => badge(describeFormer(former)) },
  { title: "Detail", kind: "prose", cell: (former) => describeFormer(former)[2] },
];

const STANDBY_COLUMNS: Column<StandbyGroup>[] = [
  { title: "Standby", kind: "data", cell: ({ group }) => group },
  ADDRESS,
  { title: "State", cell: ({ state }) => badge(LINKS[state]) },
  { title: "Lag, at most", kind: "number", cell: ({ lag_bytes }) => bytes(lag_bytes) },
  { title: "Silent for", kind: "number", cell: ({ silent_seconds }) => seconds(silent_seconds) },
];

/** Without a `side` there are no actions. With `named`, each row names its group. */
function Relations({ groups, side, named }: { groups: Group[]; side?: Side; named?: boolean }) {
  const sources = groups.flatMap(({ name, source, following }) =>
    following ? { ...following, owner: name, address: source } : [],
  );
  const formers = groups.flatMap(({ name, former_source }) => (former_source ? { ...former_source, owner: name } : []));
  const standbys = groups.flatMap(({ name, standbys = [] }) => standbys.map((each) => ({ ...each, owner: name })));
  const table = <Row extends { owner: string }>(label: string, rows: Row[], columns: Column<Row>[]) => (
    <Table label={label} rows={rows} rowKey={(_, index) => index} columns={named ? [OWNER, ...columns] : columns} />
  );
  const [first] = sources;
  const sourceActions = side && (
    <>
      <Follow side={side} look="small" />
      <CutOver side={side} />
    </>
  );
  const formerActions = side && (
    <>
      {formers.every(({ state }) => state !== "unfenced") && <HandBack side={side} />}
      <ForgetSource side={side} />
    </>
  );
  return (
    <>
      {!first && <CutoverOutcome />}
      {first && (
        <Card title="Source" actions={sourceActions}>
          <p className="muted">
            This side copies its source, and takes no writes until {side ? "its" : "its cluster’s"} cut-over.{" "}
            {first.sentinels.length > 0 && (
              <>
                The sentinels <code>{first.sentinels.join(", ")}</code> know the source as <code>{first.name}</code>
                .{" "}
              </>
            )}
            {first.replaces && (
              <>
                It then replaces the stock group <Link href={groupPath(first.replaces)}>{first.replaces}</Link>, and
                takes that name.{" "}
              </>
            )}
            {first.leave_behind && "Keys of types that Redoubt lacks are left behind."}
          </p>
          {table("Source", sources, SOURCE_COLUMNS)}
        </Card>
      )}
      {formers.length > 0 && (
        <Card title="Former source" actions={formerActions}>
          {table("Former source", formers, FORMER_COLUMNS)}
        </Card>
      )}
      {standbys.length > 0 && (
        <Card title="Standbys">
          <p className="muted">These copy this side. To switch sides, cut over in the standby’s own fleet.</p>
          {table("Standbys", standbys, STANDBY_COLUMNS)}
        </Card>
      )}
    </>
  );
}

export function GroupRelations({ group }: { group: Group }) {
  return <Relations groups={[group]} side={group.cluster ? undefined : sideOfGroup(group)} />;
}

export function ClusterRelations({ cluster }: { cluster: Cluster }) {
  // Most clusters have none, which one group is enough to tell.
  const sample = useGroup({ name: cluster.slots[0]?.group ?? "" }).data?.items[0];
  const hasAny = Boolean(cluster.source ?? sample?.former_source ?? sample?.standbys);
  const query = useGroupPages({ cluster: cluster.name, limit: GROUPS_PER_PAGE }, hasAny);
  const groups = (hasAny && query.data?.items) || [];
  const side = { name: cluster.name, pathOf: clusterPath, group: groups.find((group) => group.source) };
  return (
    <>
      <Relations groups={groups} side={side} named />
      {hasAny && <ShowMore query={query} />}
    </>
  );
}
