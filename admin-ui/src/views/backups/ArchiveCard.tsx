import { useState, type ReactNode } from "react";
import { wholeOf } from "../../api/backups";
import type { Archive, Backup, Backups } from "../../api/types";
import { Action } from "../../components/Action";
import { Card, Figures, Time } from "../../components/Layout";
import { Notice, Status } from "../../components/Status";
import { Table, type Column } from "../../components/Table";
import { bytes, count, duration, NONE, sentence } from "../../lib/format";
import { exactTime, nearestMoment } from "../../lib/moments";
import { BackupActions, describePolicy } from "./Policy";
import { RestoreForm } from "./Restore";
import { Timeline } from "./Timeline";

const BACKUPS_AT_FIRST = 3;
const MORE_BACKUPS = 20;

interface ArchiveProps {
  archive: Archive;
  backups: Backup[];
}

function Restore({ label, ...form }: ArchiveProps & { label: string; at: number; backup?: string }) {
  const { kind, name } = wholeOf(form.archive);
  return (
    <Action label={label} title={`Restore ${kind} ${name}`} needs="admin" look="small">
      <RestoreForm {...form} />
    </Action>
  );
}

function Moments({ archive, backups }: ArchiveProps) {
  const [chosen, setChosen] = useState<number>();
  const spans = archive.restorable;
  const latest = spans.at(-1)?.to;
  if (latest === undefined) return <p className="muted">No moment can be restored.</p>;
  const moment = nearestMoment(spans, chosen ?? latest);
  return (
    <>
      <Timeline spans={spans} backups={backups} moment={moment} onChange={setChosen} />
      <div className="row">
        <strong>{exactTime(moment)}</strong>
        <Restore label="Restore this moment" archive={archive} backups={backups} at={moment} />
      </div>
    </>
  );
}

function BackupTable({ archive, backups }: ArchiveProps) {
  const [shown, setShown] = useState(BACKUPS_AT_FIRST);
  const columns: Column<Backup>[] = [
    { title: "Taken", cell: ({ at }) => <Time at={at} /> },
    { title: "Backup", kind: "data", cell: ({ id }) => <code>{id}</code> },
    { title: "Keys", kind: "number", cell: ({ keys }) => count(keys) },
    { title: "Size", kind: "number", cell: (backup) => bytes(backup.bytes) },
    {
      title: "Actions",
      kind: "actions",
      cell: ({ id, at, damage }) =>
        damage ? (
          <Status tone="critical">Damaged</Status>
        ) : (
          <Restore label="Restore" archive={archive} backups={backups} at={at} backup={id} />
        ),
    },
  ];
  return (
    <>
      <Table label="Backups" rows={backups.slice(0, shown)} rowKey={({ id }) => id} columns={columns} />
      {backups.length > shown && (
        <button className="more" onClick={() => setShown(shown + MORE_BACKUPS)}>
          Show older backups
        </button>
      )}
    </>
  );
}

function Setting({ archive: { backup, present } }: { archive: Archive }) {
  if (backup) return describePolicy(backup);
  return present ? "Backups are off." : "It was deleted, or belongs to another fleet.";
}

const timeOrNone = (at: number | null) => (at === null ? NONE : <Time at={at} />);

interface ArchiveCardProps {
  title: string;
  archive: Archive;
  listing: Backups;
  link?: ReactNode;
}

export function ArchiveCard({ title, archive, listing, link }: ArchiveCardProps) {
  const backups = listing.items.filter((backup) => backup.archive === archive.id);
  const actions = archive.present && (
    <BackupActions whole={wholeOf(archive)} policy={archive.backup} hasDestination={listing.destination !== null} />
  );
  return (
    <Card title={title} actions={actions}>
      <p>
        <Setting archive={archive} /> {link}
      </p>
      {archive.error && (
        <Notice tone="warning">
          <strong>Backups are failing.</strong> {sentence(archive.error)}
        </Notice>
      )}
      {archive.problems.length > 0 && (
        <Notice tone="warning">
          <strong>Some objects cannot be read.</strong>
          <ul className="bullets problems">
            {archive.problems.map((problem) => (
              <li key={problem}>{problem}</li>
            ))}
          </ul>
        </Notice>
      )}
      <Figures
        of={{
          "Last backup": timeOrNone(archive.last_backup_at),
          Lag: archive.lag_ms === null ? NONE : duration(archive.lag_ms),
          "Last verified": timeOrNone(archive.verified_at),
        }}
      />
      <Moments archive={archive} backups={backups} />
      <BackupTable archive={archive} backups={backups} />
    </Card>
  );
}
