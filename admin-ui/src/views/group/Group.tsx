import { Link } from "wouter";
import { wholeOf } from "../../api/backups";
import { useGroup, useHealth, useSummary } from "../../api/fleet";
import type { Group, Node, ProxyLink } from "../../api/types";
import { Card, NotFound, Page, Tabs } from "../../components/Layout";
import { Loaded } from "../../components/Loaded";
import { Place } from "../../components/Place";
import { NodeState, State, Tag } from "../../components/Status";
import { Table, type Column } from "../../components/Table";
import { clusterPath, groupPath, nodePath, primaryOf, replicasOf } from "../../lib/fleet";
import { bytes, capitalise, count } from "../../lib/format";
import { BackupsOf } from "../backups/Backups";
import { Findings } from "../fleet/Findings";
import { EventHistory } from "../history/Events";
import { GroupRelations, RelationTags } from "../sources/Relations";
import { AddReplica, GroupMaintenance, RemoveNode, Switchover } from "./actions";
import { Charts } from "./Charts";
import { Clients, SlowLog } from "./Inspect";
import { KeyFinder } from "./Keys";
import { GroupSettings } from "./Settings";

export function GroupView({ name, tab }: { name: string; tab?: string }) {
  return (
    <Loaded query={useGroup({ name })}>
      {({ items: [group] }) =>
        group ? <GroupPage group={group} tab={tab} /> : <NotFound what={`group named ${name}`} />
      }
    </Loaded>
  );
}

function GroupPage({ group, tab }: { group: Group; tab?: string }) {
  const path = groupPath(group.name);
  const summary = (
    <>
      <State of={group.state} />
      <Tag>{group.durability}</Tag>
      <Tag>{group.detection} detection</Tag>
      {group.reads === "leased" && <Tag>leased reads</Tag>}
      <Tag>epoch {group.epoch}</Tag>
      {group.maintenance && <Tag>maintenance</Tag>}
      <RelationTags group={group} />
      {group.switching_to && <Tag>switching over</Tag>}
      {group.cluster && <Link href={clusterPath(group.cluster)}>Cluster {group.cluster}</Link>}
    </>
  );
  const actions = (
    <>
      <GroupMaintenance group={group} />
      <Switchover group={group} />
    </>
  );
  const tabs = {
    Summary: path,
    Clients: `${path}/clients`,
    "Slow log": `${path}/slowlog`,
    Keys: `${path}/keys`,
    Backups: `${path}/backups`,
    Events: `${path}/events`,
    Settings: `${path}/settings`,
  };
  return (
    <Page title={group.name} parent={{ label: "Topology", href: "/topology" }} summary={summary} actions={actions}>
      <Tabs label="Group" tabs={tabs} />
      {tab === "clients" ? (
        <Clients node={group.primary_id} title={`Clients of the primary, ${group.primary}`} />
      ) : tab === "slowlog" ? (
        <SlowLog node={group.primary_id} title={`Slow log of the primary, ${group.primary}`} />
      ) : tab === "keys" ? (
        <KeyFinder group={group.name} />
      ) : tab === "backups" ? (
        <BackupsOf
          policy={group.backup}
          whole={wholeOf({ group: group.name, cluster: group.cluster })}
          title={group.cluster ? `Backups of its cluster, ${group.cluster}` : undefined}
        />
      ) : tab === "events" ? (
        <EventHistory group={group.name} />
      ) : tab === "settings" ? (
        <GroupSettings group={group} />
      ) : (
        <Summary group={group} />
      )}
    </Page>
  );
}

const promotionOf = ({ promotion }: Node) =>
  promotion.eligible ? `Rank ${count(promotion.rank)}` : `Ruled out: ${promotion.reason}`;

const NODE_COLUMNS: Column<Node>[] = [
  {
    title: "Address",
    cell: (node) => (
      <Link href={nodePath(node.id)}>
        <code>{node.address}</code>
      </Link>
    ),
  },
  { title: "Host", kind: "prose", cell: (node) => <Place of={node} /> },
  { title: "Role", cell: (node) => capitalise(node.role) + (node.maintenance ? ", in maintenance" : "") },
  { title: "State", cell: (node) => <NodeState node={node} /> },
  { title: "Lag", kind: "number", cell: (node) => bytes(node.lag_bytes) },
  { title: "Keys", kind: "number", cell: (node) => count(node.keys) },
  { title: "Memory", kind: "number", cell: (node) => bytes(node.used_memory) },
  { title: "Priority", kind: "number", cell: (node) => node.priority },
  { title: "Promotion", kind: "prose", cell: (node) => node.role === "replica" && promotionOf(node) },
  { title: "Actions", kind: "actions", cell: (node) => node.role === "replica" && <RemoveNode node={node} /> },
];

const PROXY_COLUMNS: Column<ProxyLink>[] = [
  { title: "Proxy", kind: "data", cell: (proxy) => <code>{proxy.name}</code> },
  { title: "From", cell: (proxy) => <code>{proxy.address}</code> },
  { title: "Node", cell: (proxy) => <code>{proxy.node}</code> },
  { title: "Connections", kind: "number", cell: (proxy) => count(proxy.channels) },
];

function Summary({ group }: { group: Group }) {
  const findings = useHealth({ group: group.name }).data?.findings ?? [];
  const sentinels = useSummary().data?.sentinels ?? [];
  const nodes = [primaryOf(group) ?? [], replicasOf(group)].flat();
  const proxies = group.proxies ?? [];
  return (
    <>
      {findings.length > 0 && (
        <section className="health">
          <h2 className="unseen">Needs attention</h2>
          <Findings findings={findings.map((finding) => ({ ...finding, group: null }))} />
        </section>
      )}
      <GroupRelations group={group} />
      <Card title="Nodes" actions={<AddReplica group={group} />}>
        <Table label="Nodes" rows={nodes} rowKey={(node) => node.id} columns={NODE_COLUMNS} />
      </Card>
      {proxies.length > 0 && (
        <Card title="Proxies">
          <Table
            label="Proxies"
            rows={proxies}
            rowKey={(proxy) => `${proxy.node} ${proxy.address}`}
            columns={PROXY_COLUMNS}
          />
        </Card>
      )}
      <Charts of={groupPath(group.name)} />
      <Card title="Connect">
        {group.cluster ? (
          <p>
            Use a Redis client in cluster mode, with <code>{group.primary}</code> as a seed.
          </p>
        ) : (
          <p>
            Use a Redis client in Sentinel mode, with the name <code>{group.name}</code> and the sentinels{" "}
            <code>{sentinels.map((sentinel) => sentinel.address).join(", ")}</code>.
          </p>
        )}
      </Card>
    </>
  );
}
