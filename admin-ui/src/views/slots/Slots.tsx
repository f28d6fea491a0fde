import { useState } from "react";
import { Link, Redirect } from "wouter";
import { ApiError } from "../../api/client";
import { useCluster, useGroupSummaryPages } from "../../api/fleet";
import { useFigures, useResource, type Page as List } from "../../api/queries";
import type { Cluster, ClusterSummary, GroupSummary, Job, Readiness, SlotStats } from "../../api/types";
import { Choice, Input, SearchBox } from "../../components/Fields";
import { Card, Empty, NotFound, Page, Tabs } from "../../components/Layout";
import { Loaded, Loading, ShowMore } from "../../components/Loaded";
import { State, Status } from "../../components/Status";
import { Table, type Column } from "../../components/Table";
import { useUrlState } from "../../lib/address";
import { clusterPath, groupPath } from "../../lib/fleet";
import { bytes, compact, count, NONE, plural } from "../../lib/format";
import { countSlots, formatSlots, ownerClass, ownerOf, parseSlots, slotsOf } from "../../lib/slots";
import { BackupsOf } from "../backups/Backups";
import { NodeSettingsCard } from "../group/Settings";
import { isActive, JobCard } from "../history/JobCard";
import { Follow } from "../sources/actions";
import { ClusterRelations } from "../sources/Relations";
import { AddGroup, DrainGroup, MoveSlots, NewCluster, Rebalance } from "./actions";
import { SlotMap } from "./SlotMap";

const MEMBERS_PER_PAGE = 50;

const useClusters = () => useResource<List<ClusterSummary>>("/summary/clusters");

export function Slots({ name }: { name?: string }) {
  return name === undefined ? <FirstCluster /> : <NamedCluster key={name} name={name} />;
}

function FirstCluster() {
  const query = useClusters();
  // A list from an earlier visit may begin with a cluster that has gone.
  if (query.isFetching && !query.isFetchedAfterMount) return <Loading />;
  return (
    <Loaded query={query}>
      {({ items: [first] }) => (first ? <Redirect href={clusterPath(first.name)} replace /> : <NoCluster />)}
    </Loaded>
  );
}

function NamedCluster({ name }: { name: string }) {
  const query = useCluster(name);
  if (query.error instanceof ApiError && query.error.status === 404) return <NotFound what={`cluster named ${name}`} />;
  return <Loaded query={query}>{(cluster) => <ClusterPage cluster={cluster} />}</Loaded>;
}

function NoCluster() {
  return (
    <Page title="Slots">
      <Card>
        <Empty title="No cluster yet">
          <p>
            A cluster spreads 16,384 slots of keys over several groups. Make one from spares. Or turn a group into one
            with its data in place, add more groups, then rebalance.
          </p>
          <NewCluster look="primary" />
        </Empty>
      </Card>
    </Page>
  );
}

function ClusterPage({ cluster }: { cluster: Cluster }) {
  const names = new Set([...(useClusters().data?.items.map(({ name }) => name) ?? []), cluster.name]);
  const jobs = useResource<List<Job>>("/jobs?limit=20").data?.items.filter((job) => job.cluster === cluster.name);
  // The latest job stays in view after it ends, so that its outcome is seen.
  const shownJobs = jobs?.filter((job, index) => index === 0 || isActive(job));
  const actions = (
    <>
      <NewCluster />
      {!cluster.source && <Follow side={{ name: cluster.name, pathOf: clusterPath }} />}
      <Rebalance cluster={cluster} />
    </>
  );
  const tabs = Object.fromEntries([...names].map((name) => [name, clusterPath(name)]));
  return (
    <Page
      title={`Slots of ${cluster.name}`}
      summary={`16,384 slots over ${plural(cluster.groups.length, "group")}`}
      actions={actions}
    >
      {names.size > 1 && <Tabs label="Clusters" tabs={tabs} />}
      <ClusterRelations cluster={cluster} />
      <MapCard cluster={cluster} />
      {shownJobs?.map((job) => (
        <JobCard key={job.id} job={job} />
      ))}
      <MembersCard cluster={cluster} />
      {new Set(cluster.slots.map((span) => span.group)).size === 1 && <ReadinessCard cluster={cluster} />}
      <BackupsOf whole={{ kind: "cluster", name: cluster.name }} policy={cluster.backup} />
      <NodeSettingsCard of={clusterPath(cluster.name)} editable />
    </Page>
  );
}

function MembersCard({ cluster }: { cluster: Cluster }) {
  const [search, setSearch] = useUrlState("q");
  const many = cluster.groups.length > MEMBERS_PER_PAGE;
  const order = many ? "worst" : "name";
  const query = useGroupSummaryPages({ cluster: cluster.name, search, order, limit: MEMBERS_PER_PAGE });
  const actions = (
    <>
      {(many || search) && <SearchBox what="groups" by="group or address" value={search} onChange={setSearch} />}
      <AddGroup cluster={cluster} />
    </>
  );
  return (
    <Card title="Groups" actions={actions}>
      <Loaded query={query}>
        {({ items }) => (
          <Table
            label="Slot owners"
            rows={items}
            rowKey={(group) => group.name}
            columns={memberColumns(cluster)}
            empty={<Empty title="No group matches" />}
          />
        )}
      </Loaded>
      <ShowMore query={query} />
    </Card>
  );
}

function MapCard({ cluster }: { cluster: Cluster }) {
  const [by, setBy] = useUrlState("by", "owner");
  const [text, setText] = useState("");
  const weighed = by === "memory" || by === "load";
  // Each reading asks every primary, so a large cluster is read less often.
  const everyMs = Math.max(5000, 30 * cluster.groups.length);
  const stats = useFigures<SlotStats>(`${clusterPath(cluster.name)}/slots`, everyMs, weighed);
  const heat = weighed ? stats.data?.[by === "memory" ? "bytes" : "load"] : undefined;
  const selection = parseSlots(text);
  const hint = selection
    ? `${plural(countSlots(selection), "slot")} selected`
    : `${text.trim() && "Not a range of slots. "}Use numbers from 0 to 16383, such as 0-999,5000.`;
  const options: [string, string][] = [
    ["owner", "Owner"],
    ["memory", "Memory"],
    ["load", "Load"],
  ];
  return (
    <Card title="Slot map" actions={<Choice label="Colour by" options={options} value={by} onChange={setBy} />}>
      <SlotMap
        cluster={cluster}
        stats={weighed ? stats.data : undefined}
        heat={heat}
        selection={selection}
        onSelect={(span) => setText(formatSlots([span]))}
      />
      {weighed && (
        <Loaded query={stats}>
          {() => <Heaviest cluster={cluster} weights={heat ?? []} format={by === "memory" ? bytes : compact} />}
        </Loaded>
      )}
      {cluster.moves.map((move) => (
        <p key={move.slots}>
          <Status tone="busy">Moving</Status> {plural(countSlots(parseSlots(move.slots) ?? []), "slot")} from{" "}
          {move.from} to {move.to}
        </p>
      ))}
      <div className="selection">
        <Input label="Selected slots" hint={hint} value={text} onChange={setText} />
        <MoveSlots cluster={cluster} selection={selection} onStarted={() => setText("")} />
      </div>
    </Card>
  );
}

function Heaviest(props: { cluster: Cluster; weights: number[]; format: (weight: number) => string }) {
  const heaviest = [...props.weights.entries()]
    .filter(([, weight]) => weight > 0)
    .sort(([, a], [, b]) => b - a)
    .slice(0, 3);
  if (!heaviest[0]) return <p>No slot has any yet.</p>;
  const named = heaviest.map(
    ([slot, weight]) => `${slot} on ${ownerOf(props.cluster, slot)} (${props.format(weight)})`,
  );
  return (
    <div className="row">
      <span className="row muted">
        0 <span className="heat-scale" /> {props.format(heaviest[0][1])}
      </span>
      <span>Heaviest slots: {named.join(", ")}</span>
    </div>
  );
}

function memberColumns(cluster: Cluster): Column<GroupSummary>[] {
  const ranges = (name: string) => {
    const spans = slotsOf(cluster, name);
    return spans.length > 6 ? `${formatSlots(spans.slice(0, 5))} and ${spans.length - 5} more` : formatSlots(spans);
  };
  return [
    {
      title: "Group",
      cell: ({ name }) => (
        <Link href={groupPath(name)}>
          <span className={`swatch ${ownerClass(cluster, name)}`} />
          {name}
        </Link>
      ),
    },
    { title: "State", cell: (group) => <State of={group.state} /> },
    { title: "Slots", kind: "number", cell: ({ name }) => count(countSlots(slotsOf(cluster, name))) },
    { title: "Ranges", kind: "data", cell: ({ name }) => <code>{ranges(name) || NONE}</code> },
    { title: "Keys", kind: "number", cell: (group) => count(group.keys) },
    { title: "Memory", kind: "number", cell: (group) => bytes(group.used_memory) },
    {
      title: "Actions",
      kind: "actions",
      cell: ({ name }) => cluster.groups.length > 1 && <DrainGroup cluster={cluster} group={name} />,
    },
  ];
}

function ReadinessCard({ cluster }: { cluster: Cluster }) {
  const query = useFigures<Readiness>(`${clusterPath(cluster.name)}/readiness`, 5000);
  const verdict = query.data && (
    <Status tone={query.data.ready ? "good" : "warning"}>{query.data.ready ? "Ready" : "Not ready"}</Status>
  );
  return (
    <Card title="Before slots spread" actions={verdict}>
      <Loaded query={query}>
        {(report) => (
          <ul className="bullets">
            {report.ready && <li>Nothing seen so far would break once the slots are on several groups.</li>}
            {report.other_databases.map(({ database, keys }) => (
              <li key={database}>
                Database {database} holds {plural(keys, "key")}, and a cluster has only database 0.
              </li>
            ))}
            {report.cross_slot_commands.map(({ command, count: times, sample, client }) => (
              <li key={command}>
                <code>{command}</code> used keys of several slots {plural(times, "time")}, as in <code>{sample}</code>{" "}
                from {client}.
              </li>
            ))}
            {report.hosts_without_slot_map.map((host) => (
              <li key={host}>Clients on {host} have not asked for the slot map, so they may not follow redirects.</li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}
