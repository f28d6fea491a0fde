import { Link } from "wouter";
import type { Spare } from "../../api/types";
import { Card, Empty } from "../../components/Layout";
import { Paged } from "../../components/Loaded";
import { Status, type Tone } from "../../components/Status";
import { Table, type Column } from "../../components/Table";
import { hostPath } from "../../lib/fleet";
import { bytes, NONE, sentence, words } from "../../lib/format";
import { DiscardSpareData } from "./actions";

const TONES: Record<Spare["state"], Tone> = {
  ready: "good",
  down: "critical",
  holds_data: "warning",
  excluded: "neutral",
};

const COLUMNS: Column<Spare>[] = [
  { title: "Address", cell: (spare) => <code>{spare.address}</code> },
  { title: "Host", cell: (spare) => <Link href={hostPath(spare.host)}>{spare.host}</Link> },
  { title: "Zone", cell: (spare) => spare.zone ?? NONE },
  { title: "Memory limit", kind: "number", cell: (spare) => (spare.max_memory ? bytes(spare.max_memory) : "None") },
  { title: "State", cell: (spare) => <Status tone={TONES[spare.state]}>{words(spare.state)}</Status> },
  { title: "Why", kind: "prose", cell: (spare) => spare.reason && sentence(spare.reason) },
  {
    title: "Actions",
    kind: "actions",
    cell: (spare) => spare.state === "holds_data" && <DiscardSpareData spare={spare} />,
  },
];

export function Spares() {
  const empty = (
    <Empty title="No spares">
      <p>
        A node that is started with <code>--sentinels</code> is a spare until it is placed. Repair needs spares to
        replace what is lost.
      </p>
    </Empty>
  );
  return (
    <Card title="Spares">
      <Paged<Spare> path="/spares?limit=20">
        {(spares) => (
          <Table label="Spares" rows={spares} rowKey={(spare) => spare.id} columns={COLUMNS} empty={empty} />
        )}
      </Paged>
    </Card>
  );
}
