import { Link } from "wouter";
import { useResource } from "../../api/queries";
import type { Failover } from "../../api/types";
import { Card, Empty, Figures, Page, Time } from "../../components/Layout";
import { Loaded } from "../../components/Loaded";
import { Notice, Status } from "../../components/Status";
import { Table, type Column } from "../../components/Table";
import { failoverPath, groupPath, jobPath } from "../../lib/fleet";
import { capitalise, count, dateTime, duration, NONE, sentence, words } from "../../lib/format";
import { Filters, useFilterQuery } from "./Filters";
import { HistoryList } from "./HistoryList";

const KINDS: Record<Failover["kind"], string> = {
  failover: "Failover",
  switchover: "Switchover",
  forced: "Forced promotion",
};

const STEPS: Record<string, string> = {
  held: "The primary is told to hold commands",
  suspected: "A sentinel suspects the primary",
  quorum: "A quorum agrees",
  proposed: "A successor is proposed",
  committed: "The new topology is stored",
  serving: "The new primary serves",
};

const titleOf = (failover: Failover) => `${KINDS[failover.kind]} of ${failover.group}`;

const took = (failover: Failover) => (failover.steps.length > 0 ? duration(failover.duration_ms) : NONE);

function Outcome({ failover }: { failover: Failover }) {
  return <Status tone={failover.outcome === "promoted" ? "good" : "critical"}>{capitalise(failover.outcome)}</Status>;
}

const COLUMNS: Column<Failover>[] = [
  { title: "What", cell: (failover) => <Link href={failoverPath(failover.id)}>{titleOf(failover)}</Link> },
  { title: "Time", cell: (failover) => <Time at={failover.at} /> },
  { title: "Outcome", cell: (failover) => <Outcome failover={failover} /> },
  { title: "Old primary", cell: (failover) => <code>{failover.old_primary}</code> },
  { title: "New primary", cell: (failover) => <code>{failover.new_primary ?? NONE}</code> },
  { title: "Took", kind: "number", cell: took },
];

export function Failovers() {
  const empty = <Empty title="No failover yet">No group has changed its primary.</Empty>;
  return (
    <Page title="Failovers" summary="Each change of primary, planned or not, and why it went as it did.">
      <Filters kinds={Object.entries(KINDS)} />
      <Card>
        <HistoryList<Failover> path={`/failovers${useFilterQuery()}`} empty={empty}>
          {(rows) => <Table label="Failovers" rows={rows} rowKey={(row) => row.id} columns={COLUMNS} />}
        </HistoryList>
      </Card>
    </Page>
  );
}

export function FailoverView({ id }: { id: string }) {
  const query = useResource<Failover>(failoverPath(id));
  const failover = query.data;
  const summary = failover && (
    <>
      <Outcome failover={failover} />
      {dateTime(failover.at)}
      {failover.actor && <span>By {failover.actor}</span>}
      <Link href={groupPath(failover.group)}>Open {failover.group}</Link>
      {failover.job && <Link href={jobPath(failover.job)}>Open the job</Link>}
    </>
  );
  return (
    <Page
      title={failover ? titleOf(failover) : "Failover"}
      parent={{ label: "Failovers", href: "/failovers" }}
      summary={summary}
    >
      <Loaded query={query}>{(data) => <Explanation failover={data} />}</Loaded>
    </Page>
  );
}

const CANDIDATE_COLUMNS: Column<Failover["candidates"][number]>[] = [
  { title: "Node", cell: ({ address }) => <code>{address}</code> },
  {
    title: "Verdict",
    cell: ({ chosen, reason }) =>
      chosen ? (
        <Status tone="good">Chosen</Status>
      ) : (
        <Status tone="neutral">{reason ? "Passed over" : "Eligible"}</Status>
      ),
  },
  { title: "Offset", kind: "number", cell: ({ offset }) => count(offset) },
  { title: "Why", kind: "prose", cell: ({ reason }) => capitalise(reason || "nothing rules this node out") },
];

function Explanation({ failover }: { failover: Failover }) {
  const first = Math.min(...failover.evidence.map(({ at }) => at));
  const evidenceColumns: Column<Failover["evidence"][number]>[] = [
    { title: "Sentinel", cell: ({ sentinel }) => <code>{sentinel}</code> },
    { title: "Saw", kind: "prose", cell: ({ reason }) => capitalise(reason) },
    { title: "After the first", kind: "number", cell: ({ at }) => duration(at - first) },
  ];
  const figures = {
    "Old primary": <code>{failover.old_primary}</code>,
    "New primary": <code>{failover.new_primary ?? NONE}</code>,
    Epoch: failover.epoch,
    Took: took(failover),
  };
  return (
    <>
      <p className="lead">{failover.summary}</p>
      {failover.outcome === "promoted" && failover.may_lose === null && (
        <Notice tone="good">No acknowledged write was lost.</Notice>
      )}
      {failover.advice && (
        <Notice tone="warning">
          <strong>Next:</strong> {failover.advice}
        </Notice>
      )}
      <Figures of={figures} />
      {failover.cause && (
        <Card title="Cause">
          <p>The old primary still answered, but {failover.cause}.</p>
        </Card>
      )}
      {failover.timeout && (
        <Card title="Timeout">
          <p>
            <strong>{duration(failover.timeout.length_ms)}.</strong> {sentence(failover.timeout.reason)}
          </p>
        </Card>
      )}
      {failover.steps.length > 0 && (
        <Card title="Timeline">
          <Timeline steps={failover.steps} />
        </Card>
      )}
      {failover.evidence.length > 0 && (
        <Card title="Evidence">
          <Table
            label="What each sentinel saw"
            rows={failover.evidence.toSorted((a, b) => a.at - b.at)}
            rowKey={(_, index) => index}
            columns={evidenceColumns}
          />
        </Card>
      )}
      {failover.candidates.length > 0 && (
        <Card title="Candidates">
          <Table
            label="Nodes considered"
            rows={failover.candidates}
            rowKey={({ node }) => node}
            columns={CANDIDATE_COLUMNS.filter(({ title }) => title !== "Offset" || failover.kind !== "switchover")}
          />
        </Card>
      )}
    </>
  );
}

function Timeline({ steps }: { steps: Failover["steps"] }) {
  const total = Math.max(1, ...steps.map((step) => step.elapsed_ms));
  return (
    <ol className="timeline">
      {steps.map((step, index) => {
        const start = steps[index - 1]?.elapsed_ms ?? 0;
        const took = Math.max(0, step.elapsed_ms - start);
        return (
          <li key={index}>
            <span>{STEPS[step.name] ?? words(step.name)}</span>
            <span className="track">
              <span style={{ left: `${(100 * start) / total}%`, width: `${(100 * took) / total}%` }} />
            </span>
            <span className="muted">{index > 0 && `+${duration(took)}`}</span>
            <strong>{duration(step.elapsed_ms)}</strong>
          </li>
        );
      })}
    </ol>
  );
}
