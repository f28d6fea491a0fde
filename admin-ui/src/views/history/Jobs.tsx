import { Link } from "wouter";
import { usePages, useResource } from "../../api/queries";
import type { Failover, Job } from "../../api/types";
import { Card, Empty, Page, Time } from "../../components/Layout";
import { Loaded } from "../../components/Loaded";
import { State, Status, Tag } from "../../components/Status";
import { Table, type Column } from "../../components/Table";
import { clusterPath, failoverPath, groupPath, hostPath, jobPath } from "../../lib/fleet";
import { capitalise, count, NONE } from "../../lib/format";
import { ofGroup } from "./Events";
import { Filters, useFilterQuery } from "./Filters";
import { HistoryList } from "./HistoryList";
import { isActive, isBackupWork, JobCard, took } from "./JobCard";
import { Steps } from "./Steps";

const KINDS: Record<Job["kind"], string> = {
  switchover: "Switchover",
  migration: "Migration",
  rebalance: "Rebalance",
  drain: "Drain",
  repair: "Repair",
  host_drain: "Host drain",
  balance: "Balance",
  backup: "Backup",
  restore: "Restore",
};

const COLUMNS: Column<Job>[] = [
  { title: "Job", kind: "prose", cell: (job) => <Link href={jobPath(job.id)}>{capitalise(job.summary)}</Link> },
  { title: "Kind", cell: (job) => <Tag>{KINDS[job.kind].toLowerCase()}</Tag> },
  { title: "State", cell: (job) => <State of={job.state} /> },
  {
    title: "Slots moved",
    kind: "number",
    cell: (job) =>
      job.progress && !isBackupWork(job)
        ? `${count(job.progress.slots_done)} of ${count(job.progress.slots_total)}`
        : NONE,
  },
  { title: "By", cell: (job) => job.actor ?? NONE },
  { title: "Started", cell: (job) => <Time at={job.created_at} /> },
  { title: "Took", kind: "number", cell: took },
];

export function Jobs() {
  const empty = (
    <Empty title="No jobs yet">Switchovers, slot moves, repairs, drains, backups and restores run as jobs.</Empty>
  );
  return (
    <Page title="Jobs" summary="Long work, which goes on if you close this page.">
      <Filters kinds={Object.entries(KINDS)} />
      <Card>
        <HistoryList<Job> path={`/jobs${useFilterQuery()}`} empty={empty}>
          {(jobs) => <Table label="Jobs" rows={jobs} rowKey={(job) => job.id} columns={COLUMNS} />}
        </HistoryList>
      </Card>
    </Page>
  );
}

type JobMove = Job["moves"][number];

function MoveState({ job, move }: { job: Job; move: JobMove }) {
  if (move.state === "done") return <State of="succeeded" />;
  if (!isActive(job)) return <Status tone="neutral">Not moved</Status>;
  return <State of={job.state === "paused" && move.state === "running" ? "paused" : move.state} />;
}

const moveColumns = (job: Job): Column<JobMove>[] => [
  { title: "Slots", kind: "data", cell: (move) => <code>{move.slots}</code> },
  { title: "From", cell: (move) => move.from },
  { title: "To", cell: (move) => move.to },
  { title: "State", cell: (move) => <MoveState job={job} move={move} /> },
];

function ExplanationLink({ job, group }: { job: Job; group: string }) {
  const switchover = usePages<Failover>(`/failovers${ofGroup(group)}`).data?.find((each) => each.job === job.id);
  return switchover && <Link href={failoverPath(switchover.id)}>What happened</Link>;
}

export function JobView({ id }: { id: string }) {
  const query = useResource<Job>(jobPath(id));
  const job = query.data;
  const summary = job && (
    <>
      <span>
        Started <Time at={job.created_at} />
      </span>
      {job.group && <Link href={groupPath(job.group)}>Open {job.group}</Link>}
      {job.group && job.kind === "switchover" && <ExplanationLink job={job} group={job.group} />}
      {job.host && <Link href={hostPath(job.host)}>Open {job.host}</Link>}
      {job.cluster && <Link href={clusterPath(job.cluster)}>Slot map of {job.cluster}</Link>}
    </>
  );
  return (
    <Page title={job ? KINDS[job.kind] : "Job"} parent={{ label: "Jobs", href: "/jobs" }} summary={summary}>
      <Loaded query={query}>
        {(data) => (
          <>
            <JobCard job={data} />
            {data.steps.length > 0 && (
              <Card title="Steps">
                <Steps steps={data.steps} />
              </Card>
            )}
            {data.moves.length > 0 && (
              <Card title="Moves">
                <Table
                  label="Moves in order"
                  rows={data.moves}
                  rowKey={(_, index) => index}
                  columns={moveColumns(data)}
                />
              </Card>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
