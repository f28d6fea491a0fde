import { memo } from "react";
import { Link } from "wouter";
import { useTopology } from "../../api/queries";
import type { Cluster, Group, Node, Topology } from "../../api/types";
import { Checkbox, Choice } from "../../components/Fields";
import { Card, Empty, Page } from "../../components/Layout";
import { Loaded } from "../../components/Loaded";
import { NodeState, State, Tag } from "../../components/Status";
import { useUrlState } from "../../lib/address";
import { clusterPath, groupPath, nodePath, primaryOf, replicasOf, worstFirst } from "../../lib/fleet";
import { bytes, compact, plural } from "../../lib/format";
import { countSlots, slotsOf } from "../../lib/slots";
import { SlotBar } from "../slots/SlotMap";
import { FirstGroup, NewGroup } from "./NewGroup";
import { Sentinels } from "./Sentinels";

/** Above this many groups, the view opens as tiles. */
const MANY_GROUPS = 24;

export function TopologyView() {
  const topology = useTopology();
  return (
    <Page
      title="Topology"
      summary={topology.data && `Version ${topology.data.version}`}
      actions={topology.data?.groups.length !== 0 && <NewGroup />}
    >
      <Loaded query={topology}>
        {(data) => (
          <>
            <Sentinels sentinels={data.sentinels} />
            {data.groups.length ? <Groups topology={data} /> : <FirstGroup />}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function matches(group: Group, search: string): boolean {
  const texts = [group.name, group.cluster ?? "", ...group.nodes.map((node) => node.address)];
  return texts.some((text) => text.toLowerCase().includes(search.trim().toLowerCase()));
}

function Groups({ topology }: { topology: Topology }) {
  const [search, setSearch] = useUrlState("q");
  const [only, setOnly] = useUrlState("only");
  const [chosenLayout, setLayout] = useUrlState("layout");
  const groups = worstFirst(
    topology.groups.filter((group) => matches(group, search) && !(only && group.state === "healthy")),
  );
  // Sections come in the order of their worst group.
  const sections = Map.groupBy(groups, (group) => group.cluster);
  const layout = chosenLayout || (groups.length > MANY_GROUPS ? "tiles" : "links");
  return (
    <>
      <div className="row toolbar">
        <input
          type="search"
          aria-label="Search groups"
          placeholder="Search by group, cluster or address"
          value={search}
          onChange={(event) => setSearch(event.target.value)}
        />
        <Checkbox label="Only unhealthy" checked={only !== ""} onChange={(on) => setOnly(on ? "unhealthy" : "")} />
        <Choice
          label="Layout"
          value={layout}
          onChange={setLayout}
          options={[
            ["links", "Links"],
            ["tiles", "Tiles"],
          ]}
        />
      </div>
      {groups.length === 0 && (
        <Card>
          <Empty title="No group matches" />
        </Card>
      )}
      {[...sections].map(([name, members]) => (
        <Section
          key={name ?? ""}
          cluster={topology.clusters.find((cluster) => cluster.name === name)}
          groups={members}
          tiles={layout === "tiles"}
        />
      ))}
    </>
  );
}

function Section({ cluster, groups, tiles }: { cluster?: Cluster; groups: Group[]; tiles: boolean }) {
  return (
    <section className="stack">
      <div className="row">
        <h2>{cluster ? <Link href={clusterPath(cluster.name)}>Cluster {cluster.name}</Link> : "Standalone groups"}</h2>
        <span className="muted">{plural(groups.length, "group")}</span>
      </div>
      {cluster && <SlotBar cluster={cluster} />}
      <div className={tiles ? "tiles" : "groups"}>
        {groups.map((group) =>
          tiles ? (
            <GroupTile key={group.name} group={group} />
          ) : (
            <GroupCard key={group.name} group={group} slots={cluster && countSlots(slotsOf(cluster, group.name))} />
          ),
        )}
      </div>
    </section>
  );
}

const GroupTile = memo(function GroupTile({ group }: { group: Group }) {
  return (
    <Link className={`tile ${group.state}`} href={groupPath(group.name)}>
      <strong>{group.name}</strong>
      <State of={group.state} />
      <small>
        {group.nodes.filter((node) => node.in_sync).length} of {group.nodes.length} in sync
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
        {group.source && <Tag>copying {group.source}</Tag>}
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
          {node.role === "primary" ? "Primary" : "Replica"}
          {node.maintenance && ", in maintenance"}
        </small>
        <small>{node.state !== "down" && figure}</small>
      </Link>
    </li>
  );
}
