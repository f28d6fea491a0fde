import { Link } from "wouter";
import { usePages, useResource } from "../../api/queries";
import type { Failover, Job } from "../../api/types";
import { Action, Confirm } from "../../components/Action";
import { Card, Empty, Page, Time } from "../../components/Layout";
import { Loaded, Paged } from "../../components/Loaded";
import { Notice, State, Status, Tag } from "../../components/Status";
import { Table, type Column } from "../../components/Table";
import { clusterPath, failoverPath, groupPath, jobPath } from "../../lib/fleet";
import { bytes, capitalise, count, duration, NONE, plural, seconds } from "../../lib/format";
import { ofGroup } from "./Events";

export const isActive = (job: Job) => ["pending", "running", "paused"].includes(job.state);

const took = (job: Job) => (job.finished_at === null ? NONE : duration(job.finished_at - job.created_at));

const COLUMNS: Column<Job>[] = [
  { title: "Job", kind: "prose", cell: (job) => <Link href={jobPath(job.id)}>{capitalise(job.summary)}</Link> },
  { title: "Kind", cell: (job) => <Tag>{job.kind}</Tag> },
  { title: "State", cell: (job) => <State of={job.state} /> },
  {
    title: "Slots moved",
    kind: "number",
    cell: ({ progress }) => (progress ? `${count(progress.slots_done)} of ${count(progress.slots_total)}` : NONE),
  },
  { title: "Started", cell: (job) => <Time at={job.created_at} /> },
  { title: "Took", kind: "number", cell: took },
];

export function Jobs() {
  const empty = <Empty title="No jobs yet">Switchovers, slot moves and rebalances run as jobs.</Empty>;
  return (
    <Page title="Jobs" summary="Long work, which goes on if you close this page.">
      <Card>
        <Paged<Job> path="/jobs">
          {(jobs) => <Table label="Jobs" rows={jobs} rowKey={(job) => job.id} columns={COLUMNS} empty={empty} />}
        </Paged>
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
      {job.cluster && <Link href={clusterPath(job.cluster)}>Slot map of {job.cluster}</Link>}
    </>
  );
  return (
    <Page title={job ? capitalise(job.kind) : "Job"} parent={{ label: "Jobs", href: "/jobs" }} summary={summary}>
      <Loaded query={query}>
        {(data) => (
          <>
            <JobCard job={data} />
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

const CONTROLS = {
  pause: { done: "Job paused", effect: "The job stops copying, and goes on from there when you resume it." },
  resume: { done: "Job resumed", effect: "The job goes on from where it was paused." },
  cancel: {
    done: "Job cancelled",
    effect: "Slots already handed over stay with their new owner. The rest do not move.",
  },
};

function Control({ job, verb }: { job: Job; verb: keyof typeof CONTROLS }) {
  const label = `${capitalise(verb)} job`;
  const { done, effect } = CONTROLS[verb];
  return (
    <Action label={label} title={label} look="small">
      <Confirm call={{ method: "POST", path: `${jobPath(job.id)}/${verb}` }} submit={label} done={done}>
        <p>{effect}</p>
      </Confirm>
    </Action>
  );
}

export function JobCard({ job }: { job: Job }) {
  const { progress } = job;
  const controls = isActive(job) && job.kind !== "switchover" && (
    <>
      <Control job={job} verb={job.state === "paused" ? "resume" : "pause"} />
      <Control job={job} verb="cancel" />
    </>
  );
  return (
    <Card title={capitalise(job.summary)} actions={controls}>
      <div className="row">
        <span role="status">
          <State of={job.state} />
        </span>
        <span className="muted">
          {[
            progress && `${count(progress.slots_done)} of ${plural(progress.slots_total, "slot")}`,
            progress && isActive(job) && `${bytes(progress.bytes_done)} of about ${bytes(progress.bytes_total)}`,
            progress && job.state === "running" && `${bytes(progress.bytes_per_second)}/s`,
            isActive(job) && job.max_bytes_per_second > 0 && `limited to ${bytes(job.max_bytes_per_second)}/s`,
            progress?.seconds_left && job.state === "running" && `about ${seconds(progress.seconds_left)} left`,
            job.finished_at && `took ${took(job)}`,
          ]
            .filter(Boolean)
            .join(" · ")}
        </span>
      </div>
      {progress && isActive(job) && (
        <progress
          aria-label="Progress"
          value={Math.max(
            progress.slots_done / (progress.slots_total || 1),
            progress.bytes_done / (progress.bytes_total || 1),
          )}
        />
      )}
      {job.error && <Notice tone={job.state === "failed" ? "critical" : "warning"}>{capitalise(job.error)}</Notice>}
    </Card>
  );
}
