import { useNodeAddress } from "../../api/fleet";
import type { AuditEntry } from "../../api/types";
import { Card, Empty, Page, Time } from "../../components/Layout";
import { Restricted } from "../../components/Loaded";
import { Status, Tag } from "../../components/Status";
import { Table, type Column } from "../../components/Table";
import { Filters, useFilterQuery } from "../history/Filters";
import { HistoryList, Repeats, useApiDocument } from "../history/HistoryList";

/** Operators know a node by its address. One that has left the fleet keeps its id. */
function WithAddresses({ text }: { text: string }) {
  return text
    .split(/\b([0-9a-f]{40})\b/)
    .map((part, index) => (index % 2 ? <NodeAddress key={index} id={part} /> : part));
}

const NodeAddress = ({ id }: { id: string }) => useNodeAddress(id) ?? id;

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
      <span>
        {" "}
        <code>
          {entry.method} <WithAddresses text={entry.path.replace(/^\/api\/v1/, "")} />{" "}
          <span className="muted">
            <WithAddresses text={entry.request ?? ""} />
          </span>
        </code>{" "}
        <Repeats of={entry} />
      </span>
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
  const kinds = Object.values(useApiDocument()?.paths ?? {})
    .flatMap((methods) => Object.entries(methods))
    .filter(([method]) => method !== "get")
    .map(([, { operationId }]) => operationId);
  return (
    <Page title="Audit" summary="Every change that was asked for, and by whom.">
      <Restricted to="operator">
        <Filters kinds={kinds.toSorted()} />
        <Card>
          <HistoryList<AuditEntry> path={`/audit${useFilterQuery()}`} empty={empty}>
            {(rows) => <Table label="Audit" rows={rows} rowKey={(row) => row.id} columns={COLUMNS} />}
          </HistoryList>
        </Card>
      </Restricted>
    </Page>
  );
}
