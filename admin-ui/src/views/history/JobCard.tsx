import { Link } from "wouter";
import type { Job } from "../../api/types";
import { Action, Confirm } from "../../components/Action";
import { Card } from "../../components/Layout";
import { Notice, State } from "../../components/Status";
import { jobPath } from "../../lib/fleet";
import { bytes, capitalise, count, duration, NONE, plural, seconds } from "../../lib/format";

export const isActive = (job: Job) => ["pending", "running", "paused"].includes(job.state);

export const isPlacement = (job: Job) => ["repair", "host_drain", "balance"].includes(job.kind);

export const isBackupWork = (job: Job) => job.kind === "backup" || job.kind === "restore";

export const took = (job: Job) => (job.finished_at === null ? NONE : duration(job.finished_at - job.created_at));

const PLACEMENT_EFFECTS = {
  pause: "The steps under way finish, and no other begins until you resume the job.",
  resume: "The job goes on with its next step.",
  cancel: "What is done stays done. A new node that is still copying leaves again, and a drain’s mark is taken off.",
};

const CONTROLS = {
  pause: { done: "Job paused", effect: "The job stops copying, and goes on from there when you resume it." },
  resume: { done: "Job resumed", effect: "The job goes on from where it was paused." },
  cancel: {
    done: "Job cancelled",
    effect: "Slots already handed over stay with their new owner. The rest do not move.",
  },
};

const CANCEL_EFFECTS: Partial<Record<Job["kind"], string>> = {
  backup: "This backup is not taken. Earlier ones, and the schedule, stay as they are.",
  restore: "The keys that have been written stay in the target. The rest are not restored.",
};

function Outcome({ job: { outcome, restore } }: { job: Job }) {
  if (!outcome) return null;
  if (!restore) {
    return (
      <p>
        Backup <code>{outcome.backup}</code> holds {plural(outcome.keys, "key")}.{" "}
        <Link href="/backups">See the backups</Link>
      </p>
    );
  }
  return (
    <p>
      Wrote {plural(outcome.keys, "key")}, kept {count(outcome.existing)} that existed, and left out{" "}
      {count(outcome.expired)} that had expired. Users were {restore.users ? "restored" : "not restored"}.
    </p>
  );
}

function Control({ job, verb }: { job: Job; verb: keyof typeof CONTROLS }) {
  const label = `${capitalise(verb)} job`;
  const { done, effect } = CONTROLS[verb];
  return (
    <Action label={label} title={label} look="small">
      <Confirm call={{ method: "POST", path: `${jobPath(job.id)}/${verb}` }} submit={label} done={done}>
        <p>{isPlacement(job) ? PLACEMENT_EFFECTS[verb] : (CANCEL_EFFECTS[job.kind] ?? effect)}</p>
      </Confirm>
    </Action>
  );
}

/** With `linked`, it leads to the job's own page. */
export function JobCard({ job, linked }: { job: Job; linked?: boolean }) {
  const { progress, steps } = job;
  const ended = steps.filter((step) => step.state === "done" || step.state === "failed").length;
  const controls = isActive(job) && job.kind !== "switchover" && (
    <>
      {!isBackupWork(job) && <Control job={job} verb={job.state === "paused" ? "resume" : "pause"} />}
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
            steps.length > 0 && `${count(ended)} of ${plural(steps.length, "step")}`,
            progress &&
              !isBackupWork(job) &&
              `${count(progress.slots_done)} of ${plural(progress.slots_total, "slot")}`,
            progress && isActive(job) && `${bytes(progress.bytes_done)} of about ${bytes(progress.bytes_total)}`,
            progress && job.state === "running" && `${bytes(progress.bytes_per_second)}/s`,
            isActive(job) && job.max_bytes_per_second > 0 && `limited to ${bytes(job.max_bytes_per_second)}/s`,
            progress?.seconds_left && job.state === "running" && `about ${seconds(progress.seconds_left)} left`,
            job.finished_at && `took ${took(job)}`,
          ]
            .filter(Boolean)
            .join(" · ")}
        </span>
        {linked && <Link href={jobPath(job.id)}>See its steps</Link>}
      </div>
      {steps.length > 0 && isActive(job) && <progress aria-label="Progress" value={ended / steps.length} />}
      {progress && isActive(job) && (
        <progress
          aria-label="Progress"
          value={Math.max(
            progress.slots_done / (progress.slots_total || 1),
            progress.bytes_done / (progress.bytes_total || 1),
          )}
        />
      )}
      <Outcome job={job} />
      {job.error && <Notice tone={job.state === "failed" ? "critical" : "warning"}>{capitalise(job.error)}</Notice>}
    </Card>
  );
}
