// A group's or cluster's setting for backups, and taking one now.
import { useState } from "react";
import { useLocation } from "wouter";
import type { Whole } from "../../api/backups";
import type { BackupPolicy, Job } from "../../api/types";
import { Action, Confirm } from "../../components/Action";
import { Checkbox, Input, Select } from "../../components/Fields";
import { clusterPath, groupPath, jobPath } from "../../lib/fleet";
import { plural } from "../../lib/format";

const DAY_MS = 86_400_000;
const USUAL: BackupPolicy = { every_ms: DAY_MS, keep_ms: 7 * DAY_MS, continuous: true };
const UNITS = { day: DAY_MS, hour: 3_600_000, minute: 60_000, second: 1000, millisecond: 1 };

interface Length {
  amount: string;
  unit: keyof typeof UNITS;
}

function toLength(ms: number): Length {
  const unit = (Object.keys(UNITS) as Length["unit"][]).find((each) => ms % UNITS[each] === 0) ?? "millisecond";
  return { amount: String(ms / UNITS[unit]), unit };
}

const toMs = ({ amount, unit }: Length) => Math.round(Number(amount) * UNITS[unit]);

function spell(ms: number): string {
  const { amount, unit } = toLength(ms);
  return plural(Number(amount), unit);
}

export const describePolicy = ({ every_ms, keep_ms, continuous }: BackupPolicy) =>
  `A snapshot every ${spell(every_ms).replace(/^1 /, "")}${continuous ? " and every write between" : ""}, ` +
  `kept for ${spell(keep_ms)}.`;

const patching = ({ kind, name }: Whole, backup: BackupPolicy | null) =>
  ({ method: "PATCH", path: kind === "cluster" ? clusterPath(name) : groupPath(name), body: { backup } }) as const;

function LengthField({ label, value, onChange }: { label: string; value: Length; onChange: (to: Length) => void }) {
  return (
    <div className="pair" role="group" aria-label={`${label}, with its unit`}>
      <Input
        label={label}
        type="number"
        min={1}
        required
        value={value.amount}
        onChange={(amount) => onChange({ ...value, amount })}
      />
      <Select
        label="Unit"
        options={Object.keys(UNITS).map((unit) => [unit, `${unit}s`])}
        value={value.unit}
        onChange={(unit) => onChange({ ...value, unit: unit as Length["unit"] })}
      />
    </div>
  );
}

function PolicyForm({ whole, policy }: { whole: Whole; policy: BackupPolicy | null }) {
  const start = policy ?? USUAL;
  const [every, setEvery] = useState(toLength(start.every_ms));
  const [keep, setKeep] = useState(toLength(start.keep_ms));
  const [continuous, setContinuous] = useState(start.continuous);
  return (
    <Confirm
      call={patching(whole, { every_ms: toMs(every), keep_ms: toMs(keep), continuous })}
      submit={policy ? "Save" : "Turn on"}
      done={policy ? "Backups changed" : "Backups turned on"}
    >
      <LengthField label="Snapshot every" value={every} onChange={setEvery} />
      <LengthField label="Keep for" value={keep} onChange={setKeep} />
      <Checkbox
        label="Continuous: store every write too, so that any moment can be restored"
        checked={continuous}
        onChange={setContinuous}
      />
      {policy && toMs(keep) < policy.keep_ms && <p>Older backups are then deleted.</p>}
    </Confirm>
  );
}

function BackUpNow({ whole }: { whole: Whole }) {
  const [, navigate] = useLocation();
  return (
    <Confirm<Job>
      call={{ method: "POST", path: "/backups", body: { [whole.kind]: whole.name } }}
      submit="Back up now"
      done="Backup started"
      then={(job) => navigate(jobPath(job.id))}
    >
      <p>A snapshot goes to the destination while the {whole.kind} keeps serving.</p>
    </Confirm>
  );
}

interface BackupActionsProps {
  whole: Whole;
  policy: BackupPolicy | null;
  hasDestination: boolean;
}

export function BackupActions({ whole, policy, hasDestination }: BackupActionsProps) {
  const what = `${whole.kind} ${whole.name}`;
  return (
    <>
      <Action label="Back up now" title={`Back up ${what}`} look="small" disabled={!hasDestination}>
        <BackUpNow whole={whole} />
      </Action>
      <Action
        label={policy ? "Edit schedule" : "Turn on"}
        title={`Backups of ${what}`}
        look="small"
        disabled={!policy && !hasDestination}
      >
        <PolicyForm whole={whole} policy={policy} />
      </Action>
      {policy && (
        <Action label="Turn off" title={`Turn off the backups of ${what}`} look="small">
          <Confirm call={patching(whole, null)} submit="Turn off" done="Backups turned off" danger>
            <p>Later moments cannot be restored. The backups that were taken stay at the destination.</p>
          </Confirm>
        </Action>
      )}
    </>
  );
}
