import type { Client, SlowCommand } from "../../api/types";
import { Card, Empty, Time } from "../../components/Layout";
import { Paged, Restricted } from "../../components/Loaded";
import { Tag } from "../../components/Status";
import { Table, type Column } from "../../components/Table";
import { nodePath } from "../../lib/fleet";
import { bytes, duration, NONE, seconds } from "../../lib/format";

interface InspectProps {
  node: string;
  title: string;
}

const CLIENT_COLUMNS: Column<Client>[] = [
  { title: "Address", cell: (client) => <code>{client.address}</code> },
  { title: "Name", kind: "data", cell: (client) => <bdi>{client.name || NONE}</bdi> },
  { title: "User", cell: ({ kind, user }) => (kind === "client" ? user : <Tag>{kind} link</Tag>) },
  { title: "Library", cell: (client) => client.library || NONE },
  {
    title: "Last command",
    cell: (client) => <code>{client.last_command === "NULL" ? NONE : client.last_command}</code>,
  },
  { title: "Age", kind: "number", cell: (client) => seconds(client.age_seconds) },
  { title: "Idle", kind: "number", cell: (client) => seconds(client.idle_seconds) },
  { title: "Memory", kind: "number", cell: (client) => bytes(client.memory) },
];

export function Clients({ node, title }: InspectProps) {
  const empty = <Empty title="No client is connected" />;
  return (
    <Card title={title}>
      <Paged<Client> path={`${nodePath(node)}/clients`}>
        {(rows) => (
          <Table label="Clients" rows={rows} rowKey={(row) => row.id} columns={CLIENT_COLUMNS} empty={empty} />
        )}
      </Paged>
    </Card>
  );
}

const SLOW_COLUMNS: Column<SlowCommand>[] = [
  { title: "Time", cell: (entry) => <Time at={entry.at} /> },
  { title: "Took", kind: "number", cell: (entry) => duration(entry.duration_us / 1000) },
  { title: "Command", kind: "data", cell: (entry) => <code>{entry.command.join(" ")}</code> },
  { title: "Client", cell: (entry) => <code>{`${entry.client_address} ${entry.client_name}`}</code> },
];

export function SlowLog({ node, title }: InspectProps) {
  const empty = (
    <Empty title="No slow commands">
      <span>
        Commands that outlast <code>slowlog-log-slower-than</code> appear here.
      </span>
    </Empty>
  );
  return (
    <Restricted to="operator">
      <Card title={title}>
        <Paged<SlowCommand> path={`${nodePath(node)}/slowlog`}>
          {(rows) => (
            <Table label="Slow log" rows={rows} rowKey={(row) => row.id} columns={SLOW_COLUMNS} empty={empty} />
          )}
        </Paged>
      </Card>
    </Restricted>
  );
}
