import type { AuditEntry } from "../../api/types";
import { Card, Empty, Page, Time } from "../../components/Layout";
import { Paged, Restricted } from "../../components/Loaded";
import { Status, Tag } from "../../components/Status";
import { Table, type Column } from "../../components/Table";

const COLUMNS: Column<AuditEntry>[] = [
  { title: "Time", cell: (entry) => <Time at={entry.at} /> },
  {
    title: "Who",
    cell: (entry) => (
      <span>
        {entry.actor} <Tag>{entry.role}</Tag>
      </span>
    ),
  },
  { title: "From", cell: (entry) => <code>{entry.client}</code> },
  {
    title: "Request",
    kind: "data",
    cell: (entry) => (
      <code>
        {entry.method} {entry.path} <span className="muted">{entry.request}</span>
      </code>
    ),
  },
  {
    title: "Result",
    cell: ({ status }) => (
      <Status tone={status < 400 ? "good" : "warning"}>
        {status < 400 ? "Accepted" : status < 500 ? "Refused" : "Failed"} ({status})
      </Status>
    ),
  },
];

export function Audit() {
  const empty = <Empty title="Nobody has asked for a change yet" />;
  return (
    <Page title="Audit" summary="Every change that was asked for, and by whom.">
      <Restricted to="operator">
        <Card>
          <Paged<AuditEntry> path="/audit">
            {(rows) => <Table label="Audit" rows={rows} rowKey={(row) => row.id} columns={COLUMNS} empty={empty} />}
          </Paged>
        </Card>
      </Restricted>
    </Page>
  );
}
