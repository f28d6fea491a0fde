import { useGroup } from "../../api/fleet";
import type { Node } from "../../api/types";
import { Figures, NotFound, Page, Tabs, Time } from "../../components/Layout";
import { Loaded } from "../../components/Loaded";
import { Place } from "../../components/Place";
import { NodeState, Notice, Tag } from "../../components/Status";
import { groupPath, nodePath } from "../../lib/fleet";
import { bytes, count, seconds } from "../../lib/format";
import { NodeMaintenance, NodePriority } from "./actions";
import { Charts } from "./Charts";
import { Clients, SlowLog } from "./Inspect";
import { NodeSettingsCard } from "./Settings";

export function NodeView({ id, tab }: { id: string; tab?: string }) {
  return (
    <Loaded query={useGroup({ node: id })}>
      {({ items: [group] }) => {
        const node = group?.nodes.find((each) => each.id === id);
        return node ? <NodePage node={node} tab={tab} /> : <NotFound what={`node ${id}`} />;
      }}
    </Loaded>
  );
}

function NodePage({ node, tab }: { node: Node; tab?: string }) {
  const path = nodePath(node.id);
  const summary = (
    <>
      <NodeState node={node} />
      <Tag>{node.role}</Tag>
      {node.maintenance && <Tag>maintenance</Tag>}
      <Place of={node} />
      <code>{node.id}</code>
    </>
  );
  const actions = (
    <>
      <NodePriority node={node} />
      <NodeMaintenance node={node} />
    </>
  );
  const tabs = {
    Summary: path,
    Clients: `${path}/clients`,
    "Slow log": `${path}/slowlog`,
    Settings: `${path}/settings`,
  };
  const parent = { label: node.group, href: groupPath(node.group) };
  return (
    <Page title={node.address} parent={parent} summary={summary} actions={actions}>
      <Tabs label="Node" tabs={tabs} />
      {tab === "clients" ? (
        <Clients node={node.id} title="Clients" />
      ) : tab === "slowlog" ? (
        <SlowLog node={node.id} title="Slow log" />
      ) : tab === "settings" ? (
        <NodeSettingsCard of={path} />
      ) : (
        <Summary node={node} />
      )}
    </Page>
  );
}

function Summary({ node }: { node: Node }) {
  const figures = {
    Keys: count(node.keys),
    Clients: count(node.clients),
    "Memory limit": node.max_memory === 0 ? "None" : bytes(node.max_memory),
    "Stream offset": count(node.offset),
    Priority: node.priority,
    "Up for": seconds(node.uptime_seconds),
  };
  return (
    <>
      {node.state === "down" && node.seen_at !== null && (
        <Notice tone="warning">
          These figures are stale. The node last answered at <Time at={node.seen_at} />.
        </Notice>
      )}
      <Figures of={figures} />
      <Charts of={nodePath(node.id)} />
    </>
  );
}
