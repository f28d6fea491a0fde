import { memo, type ReactNode } from "react";
import { Link } from "wouter";
import { useCluster, useGroupPages, useGroupSummaryPages, useSummary, type GroupQuery } from "../../api/fleet";
import type { Cluster, Group, GroupSummary, Node } from "../../api/types";
import { Checkbox, Choice, SearchBox } from "../../components/Fields";
import { Card, Empty, Page } from "../../components/Layout";
import { Loaded, ShowMore } from "../../components/Loaded";
import { NodeState, State, Tag } from "../../components/Status";
import { useUrlState } from "../../lib/address";
import { clusterPath, groupPath, nodePath, placeOf, primaryOf, replicasOf } from "../../lib/fleet";
import { bytes, compact, count, plural } from "../../lib/format";
import { countSlots, slotsOf } from "../../lib/slots";
import { RelationTags } from "../sources/Relations";
import { SlotBar } from "../slots/SlotMap";
import { FirstGroup, NewGroup } from "./NewGroup";
import { Sentinels } from "./Sentinels";

/** Above this many groups, the view opens as tiles. */
const MANY_GROUPS = 24;
const TILES_PER_PAGE = 200;
/** Each cluster's slots take a request of their own, so only the first sections show them. */
const MOST_SLOT_BARS = 24;

export function TopologyView() {
  const summary = useSummary();
  return (
    <Page
      title="Topology"
      summary={summary.data && `Version ${summary.data.version}`}
      actions={summary.data?.groups !== 0 && <NewGroup />}
    >
      <Loaded query={summary}>
        {(data) => (
          <>
            <Sentinels sentinels={data.sentinels} />
            {data.groups ? <Groups inFleet={data.groups} /> : <FirstGroup />}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Groups({ inFleet }: { inFleet: number }) {
  const [search, setSearch] = useUrlState("q");
  const [only, setOnly] = useUrlState("only");
  const [chosenLayout, setLayout] = useUrlState("layout");
  const query: GroupQuery = { search, healthy: only ? false : undefined, order: "worst" };
  // The tiles also tell how many groups match, which decides the layout unless one was chosen.
  const mayTile = chosenLayout ? chosenLayout === "tiles" : inFleet > MANY_GROUPS;
  const tiles = useGroupSummaryPages({ ...query, limit: TILES_PER_PAGE }, mayTile);
  const tiled = mayTile && (chosenLayout !== "" || (tiles.data?.total ?? inFleet) > MANY_GROUPS);
  const cards = useGroupPages({ ...query, limit: MANY_GROUPS }, !tiled);
  return (
    <>
      <div className="row toolbar">
        <SearchBox what="groups" by="group, cluster or address" value={search} onChange={setSearch} />
        <Checkbox label="Only unhealthy" checked={only !== ""} onChange={(on) => setOnly(on ? "unhealthy" : "")} />
        <Choice
          label="Layout"
          value={tiled ? "tiles" : "links"}
          onChange={setLayout}
          options={[
            ["links", "Links"],
            ["tiles", "Tiles"],
          ]}
        />
      </div>
      {tiled ? (
        <Loaded query={tiles}>
          {(list) => (
            <Sections {...list} className="tiles" draw={(group) => <GroupTile key={group.name} group={group} />} />
          )}
        </Loaded>
      ) : (
        <Loaded query={cards}>
          {(list) => (
            <Sections
              {...list}
              className="groups"
              draw={(group, cluster) => (
                <GroupCard key={group.name} group={group} slots={cluster && countSlots(slotsOf(cluster, group.name))} />
              )}
            />
          )}
        </Loaded>
      )}
      <ShowMore query={tiled ? tiles : cards} />
    </>
  );
}

interface SectionsProps<Item> {
  items: Item[];
  total: number;
  className: string;
  draw: (group: Item, cluster?: Cluster) => ReactNode;
}

function Sections<Item extends { cluster: string | null }>({ items, total, className, draw }: SectionsProps<Item>) {
  if (total === 0) {
    return (
      <Card>
        <Empty title="No group matches" />
      </Card>
    );
  }
  const partial = items.length < total;
  // Sections come in the order of their worst group.
  const sections = [...Map.groupBy(items, (group) => group.cluster)].map(([name, groups], place) => {
    const members = (cluster?: Cluster) => (
      <div className={className}>{groups.map((group) => draw(group, cluster))}</div>
    );
    return (
      <section key={name ?? ""} className="stack">
        <div className="row">
          <h2>{name ? <Link href={clusterPath(name)}>Cluster {name}</Link> : "Standalone groups"}</h2>
          <span className="muted">
            {plural(groups.length, "group")}
            {partial && " shown"}
          </span>
        </div>
        {name && place < MOST_SLOT_BARS ? <WithSlots name={name}>{members}</WithSlots> : members()}
      </section>
    );
  });
  return (
    <>
      {sections}
      {partial && (
        <p className="muted">
          Showing {count(items.length)} of {plural(total, "group")}, worst first.
        </p>
      )}
    </>
  );
}

function WithSlots({ name, children }: { name: string; children: (cluster?: Cluster) => ReactNode }) {
  const cluster = useCluster(name).data;
  return (
    <>
      {cluster ? <SlotBar cluster={cluster} /> : <div className="slot-bar" />}
      {children(cluster)}
    </>
  );
}

const GroupTile = memo(function GroupTile({ group }: { group: GroupSummary }) {
  return (
    <Link className={`tile ${group.state}`} href={groupPath(group.name)}>
      <strong>{group.name}</strong>
      <State of={group.state} />
      <small>
        {group.nodes_in_sync} of {group.nodes} in sync
      </small>
    </Link>
  );
});

const GroupCard = memo(function GroupCard({ group, slots }: { group: Group; slots?: number }) {
  const primary = primaryOf(group);
  return (
    <article className={`card group ${group.state}`} aria-label={`Group ${group.name}`}>
      <div className="card-head">
        <h3>
          <Link href={groupPath(group.name)}>{group.name}</Link>
        </h3>
        <State of={group.state} />
      </div>
      <div className="row">
        <Tag>{group.durability}</Tag>
        <Tag>epoch {group.epoch}</Tag>
        {slots !== undefined && <Tag>{plural(slots, "slot")}</Tag>}
        {group.maintenance && <Tag>maintenance</Tag>}
        <RelationTags group={group} />
        {group.switching_to && <Tag>switching over</Tag>}
      </div>
      <ul className="tree">
        {/* Keyed by epoch, so that a new primary flashes as it arrives. */}
        {primary && <NodeBox key={group.epoch} node={primary} />}
        {replicasOf(group).map((node) => (
          <NodeBox key={node.id} node={node} />
        ))}
      </ul>
    </article>
  );
});

function NodeBox({ node }: { node: Node }) {
  const link = node.state === "up" && node.in_sync ? "linked" : "unlinked";
  const figure = node.role === "primary" ? `${compact(node.ops_per_second)} ops/s` : `lag ${bytes(node.lag_bytes)}`;
  return (
    <li className={`${node.role} ${link}`} aria-label={`${node.role} ${node.address}`}>
      <Link className="node" href={nodePath(node.id)}>
        <code>{node.address}</code>
        <NodeState node={node} />
        <small>
          {node.role === "primary" ? "Primary" : "Replica"} on {placeOf(node)}
          {node.maintenance && ", in maintenance"}
        </small>
        <small>{node.state !== "down" && figure}</small>
      </Link>
    </li>
  );
}
