import { Link } from "wouter";
import { useGroupPages, useGroupSummaries, useHealth, useSummary } from "../../api/fleet";
import { useResource, type Page as List } from "../../api/queries";
import type { FleetEvent, FleetSummary, Group, GroupSummary } from "../../api/types";
import { Icon } from "../../components/Icon";
import { Card, Figures, Page } from "../../components/Layout";
import { Loaded } from "../../components/Loaded";
import { State } from "../../components/Status";
import { Table, type Column } from "../../components/Table";
import { useUrlState } from "../../lib/address";
import { groupPath } from "../../lib/fleet";
import { bytes, capitalise, compact, count, plural } from "../../lib/format";
import { EventList } from "../history/Events";
import { RelationTags } from "../sources/Relations";
import { Findings } from "./Findings";
import { FirstGroup, NewGroup } from "./NewGroup";

const FINDINGS_SHOWN = 5;
const MOST_FINDINGS = 200;
const GROUPS_SHOWN = 8;

export function Overview() {
  const summary = useSummary();
  const events = useResource<List<FleetEvent>>("/events?limit=6");
  return (
    <Page title="Overview" actions={summary.data?.groups !== 0 && <NewGroup />}>
      <HealthReport />
      <Loaded query={summary}>{(data) => (data.groups ? <Fleet summary={data} /> : <FirstGroup />)}</Loaded>
      <Card title="Recent events" actions={<Link href="/events">All events</Link>}>
        <Loaded query={events}>{({ items }) => <EventList events={items} />}</Loaded>
      </Card>
    </Page>
  );
}

function HealthReport() {
  const [shown, setShown] = useUrlState("findings");
  const query = useHealth({ limit: shown === "all" ? MOST_FINDINGS : FINDINGS_SHOWN });
  return (
    <Loaded query={query}>
      {({ status, summary, findings, total }) => {
        const tone = status === "ok" ? "good" : status;
        return (
          <section className={`health tone-${tone}`} aria-label="Health">
            <h2 aria-live="polite">
              <Icon name={tone} />
              {capitalise(summary)}
            </h2>
            <Findings findings={findings} />
            {findings.length < Math.min(total, MOST_FINDINGS) ? (
              <button className="more" onClick={() => setShown("all")}>
                {total > MOST_FINDINGS ? `Show the worst ${MOST_FINDINGS} of ${count(total)}` : `Show all ${total}`}
              </button>
            ) : (
              findings.length < total && (
                <p className="more muted">
                  These are the worst {findings.length} of {count(total)}. <code>redoubt doctor --all</code> lists every
                  one.
                </p>
              )
            )}
          </section>
        );
      }}
    </Loaded>
  );
}

const groupColumns = (whole: Group[]): Column<GroupSummary>[] => [
  {
    title: "Group",
    cell({ name }) {
      const group = whole.find((each) => each.name === name);
      return (
        <span>
          <Link href={groupPath(name)}>{name}</Link> {group && <RelationTags group={group} />}
        </span>
      );
    },
  },
  { title: "State", cell: (group) => <State of={group.state} /> },
  { title: "Primary", cell: (group) => <code>{group.primary}</code> },
  { title: "In sync", cell: (group) => `${group.nodes_in_sync} of ${group.nodes}` },
  { title: "Durability", cell: (group) => group.durability },
  { title: "Keys", kind: "number", cell: (group) => count(group.keys) },
  { title: "Memory", kind: "number", cell: (group) => bytes(group.used_memory) },
  { title: "Ops/s", kind: "number", cell: (group) => count(group.ops_per_second) },
];

function Fleet({ summary }: { summary: FleetSummary }) {
  const worst = useGroupSummaries({ order: "worst", limit: GROUPS_SHOWN });
  // A summary says nothing of sources and standbys.
  const columns = groupColumns(useGroupPages({ order: "worst", limit: GROUPS_SHOWN }).data?.items ?? []);
  const { groups, sentinels } = summary;
  const share = (good: number, all: number) => `${count(good)} of ${count(all)}`;
  const figures = {
    "Groups healthy": share(summary.healthy_groups, groups),
    "Nodes up": share(summary.nodes_up, summary.nodes),
    "Sentinels up": share(sentinels.filter(({ state }) => state === "up").length, sentinels.length),
    "Operations/s": compact(summary.ops_per_second),
    Keys: compact(summary.keys),
    "Memory of primaries": bytes(summary.used_memory),
  };
  const more = groups > GROUPS_SHOWN ? `All ${plural(groups, "group")}` : "See the topology";
  return (
    <>
      <Figures of={figures} />
      <Card title="Groups" actions={<Link href="/topology">{more}</Link>}>
        <Loaded query={worst}>
          {({ items }) => (
            <Table label="Groups, worst first" rows={items} rowKey={(group) => group.name} columns={columns} />
          )}
        </Loaded>
      </Card>
    </>
  );
}
