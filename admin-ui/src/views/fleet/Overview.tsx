import { Link } from "wouter";
import { useHealth, useResource, useTopology, type Page as List } from "../../api/queries";
import type { FleetEvent, Group, Health, Topology } from "../../api/types";
import { Icon } from "../../components/Icon";
import { Card, Figures, Page } from "../../components/Layout";
import { Loaded } from "../../components/Loaded";
import { State } from "../../components/Status";
import { Table, type Column } from "../../components/Table";
import { useUrlState } from "../../lib/address";
import { groupPath, primaryOf, worstFirst } from "../../lib/fleet";
import { bytes, capitalise, compact, count, plural, sum } from "../../lib/format";
import { EventList } from "../history/Events";
import { Findings } from "./Findings";
import { FirstGroup, NewGroup } from "./NewGroup";

const FINDINGS_SHOWN = 5;
const GROUPS_SHOWN = 8;

export function Overview() {
  const topology = useTopology();
  const events = useResource<List<FleetEvent>>("/events?limit=6");
  return (
    <Page title="Overview" actions={topology.data?.groups.length !== 0 && <NewGroup />}>
      <Loaded query={useHealth()}>{(health) => <HealthReport health={health} />}</Loaded>
      <Loaded query={topology}>{(data) => (data.groups.length ? <Fleet topology={data} /> : <FirstGroup />)}</Loaded>
      <Card title="Recent events" actions={<Link href="/events">All events</Link>}>
        <Loaded query={events}>{({ items }) => <EventList events={items} />}</Loaded>
      </Card>
    </Page>
  );
}

function HealthReport({ health }: { health: Health }) {
  const [shown, setShown] = useUrlState("findings");
  const tone = health.status === "ok" ? "good" : health.status;
  const findings = shown === "all" ? health.findings : health.findings.slice(0, FINDINGS_SHOWN);
  return (
    <section className={`health tone-${tone}`} aria-label="Health">
      <h2 aria-live="polite">
        <Icon name={tone} />
        {capitalise(health.summary)}
      </h2>
      <Findings findings={findings} />
      {findings.length < health.findings.length && (
        <button className="more" onClick={() => setShown("all")}>
          Show all {health.findings.length}
        </button>
      )}
    </section>
  );
}

const operations = (group: Group) => sum(group.nodes, (node) => (node.state === "up" ? node.ops_per_second : 0));

const GROUP_COLUMNS: Column<Group>[] = [
  { title: "Group", cell: ({ name }) => <Link href={groupPath(name)}>{name}</Link> },
  { title: "State", cell: (group) => <State of={group.state} /> },
  { title: "Primary", cell: (group) => <code>{group.primary}</code> },
  { title: "In sync", cell: ({ nodes }) => `${nodes.filter((node) => node.in_sync).length} of ${nodes.length}` },
  { title: "Durability", cell: (group) => group.durability },
  { title: "Keys", kind: "number", cell: (group) => count(primaryOf(group)?.keys ?? null) },
  { title: "Memory", kind: "number", cell: (group) => bytes(primaryOf(group)?.used_memory ?? null) },
  { title: "Ops/s", kind: "number", cell: (group) => count(operations(group)) },
];

function Fleet({ topology: { groups, sentinels } }: { topology: Topology }) {
  const nodes = groups.flatMap((group) => group.nodes);
  const share = (items: { state: string }[], ...good: string[]) =>
    `${count(items.filter((item) => good.includes(item.state)).length)} of ${count(items.length)}`;
  const figures = {
    "Groups healthy": share(groups, "healthy"),
    "Nodes up": share(nodes, "up", "syncing"),
    "Sentinels up": share(sentinels, "up"),
    "Operations/s": compact(sum(groups, operations)),
    Keys: compact(sum(groups, (group) => primaryOf(group)?.keys)),
    "Memory of primaries": bytes(sum(groups, (group) => primaryOf(group)?.used_memory)),
  };
  const more = groups.length > GROUPS_SHOWN ? `All ${plural(groups.length, "group")}` : "See the topology";
  return (
    <>
      <Figures of={figures} />
      <Card title="Groups" actions={<Link href="/topology">{more}</Link>}>
        <Table
          label="Groups, worst first"
          rows={worstFirst(groups).slice(0, GROUPS_SHOWN)}
          rowKey={(group) => group.name}
          columns={GROUP_COLUMNS}
        />
      </Card>
    </>
  );
}
