import { Link } from "wouter";
import { ApiError } from "../../api/client";
import { useResilience } from "../../api/hosts";
import { useResource } from "../../api/queries";
import type { Host, HostedNode, HostedSpare } from "../../api/types";
import { Card, Empty, Figures, NotFound, Page } from "../../components/Layout";
import { Loaded } from "../../components/Loaded";
import { NodeState, State, Tag } from "../../components/Status";
import { Table, type Column } from "../../components/Table";
import { groupPath, hostPath, nodePath } from "../../lib/fleet";
import { bytes, capitalise, count } from "../../lib/format";
import { Drain, HostMaintenance } from "./actions";
import { Marks } from "./HostCard";
import { Consequences, Verdict } from "./Impact";

export function HostView({ name }: { name: string }) {
  const query = useResource<Host>(hostPath(name));
  if (query.error instanceof ApiError && query.error.status === 404) return <NotFound what={`host named ${name}`} />;
  return <Loaded query={query}>{(host) => <HostPage host={host} />}</Loaded>;
}

const NODE_COLUMNS: Column<HostedNode>[] = [
  {
    title: "Address",
    cell: (node) => (
      <Link href={nodePath(node.id)}>
        <code>{node.address}</code>
      </Link>
    ),
  },
  { title: "Group", cell: (node) => <Link href={groupPath(node.group)}>{node.group}</Link> },
  { title: "Role", cell: (node) => capitalise(node.role) },
  { title: "State", cell: (node) => <NodeState node={node} /> },
];

const OTHER_COLUMNS: Column<HostedSpare & { duty: string }>[] = [
  { title: "Address", cell: (member) => <code>{member.address}</code> },
  { title: "Duty", cell: (member) => member.duty },
  { title: "State", cell: (member) => <State of={member.state} /> },
];

function HostPage({ host }: { host: Host }) {
  const forecast = useResilience({ kind: "host", name: host.name });
  const summary = (
    <>
      <State of={host.state} />
      {host.zone && <Tag>zone {host.zone}</Tag>}
      <Marks host={host} />
    </>
  );
  const actions = (
    <>
      <HostMaintenance host={host} />
      <Drain host={host} />
    </>
  );
  const figures = {
    Nodes: count(host.node_count),
    Primaries: count(host.primary_count),
    Spares: count(host.spare_count),
    Memory: bytes(host.memory),
    "Promised to nodes": bytes(host.promised_memory),
    "Used by nodes": bytes(host.used_memory),
  };
  const others = [
    ...host.sentinels.map((sentinel) => ({
      ...sentinel,
      duty: sentinel.votes ? "Voting sentinel" : "Standby sentinel",
    })),
    ...host.spares.map((spare) => ({ ...spare, duty: "Spare" })),
  ];
  return (
    <Page title={host.name} parent={{ label: "Hosts", href: "/hosts" }} summary={summary} actions={actions}>
      <Figures of={figures} />
      {host.state !== "down" && (
        <Card title="If this host died now" actions={<Verdict impact={host.if_lost} />}>
          <Loaded query={forecast}>{({ hosts: [impact] }) => impact && <Consequences impact={impact} />}</Loaded>
        </Card>
      )}
      <Card title="Nodes">
        <div className="limited">
          <Table
            label="Nodes"
            rows={host.nodes}
            rowKey={(node) => node.id}
            columns={NODE_COLUMNS}
            empty={<Empty title="No group has a node here" />}
          />
        </div>
      </Card>
      {others.length > 0 && (
        <Card title="Sentinels and spares">
          <div className="limited">
            <Table label="Sentinels and spares" rows={others} rowKey={(member) => member.id} columns={OTHER_COLUMNS} />
          </div>
        </Card>
      )}
    </Page>
  );
}
