import { asking } from "./client";
import { useFigures } from "./queries";
import type { Archive, Backups } from "./types";

// Each reading has the daemon list the destination.
const BACKUPS_POLL_MS = 5000;
const MOST_BACKUPS = 1000;

/** What is backed up as one: a cluster, or a group that is in none. */
export interface Whole {
  kind: "group" | "cluster";
  name: string;
}

export function wholeOf({ group, cluster }: Pick<Archive, "group" | "cluster">): Whole {
  return cluster === null ? { kind: "group", name: group ?? "" } : { kind: "cluster", name: cluster };
}

/** False for the archive of a namesake that was deleted, or is in another fleet. */
export const isArchiveOf = (archive: Archive, { kind, name }: Whole) => archive.present && archive[kind] === name;

/** Every archive, without the long list of backups. */
export const useArchives = () => useFigures<Backups>("/backups?limit=1", BACKUPS_POLL_MS).data?.archives;

export const useBackups = (whole?: Whole) =>
  useFigures<Backups>(
    asking("/backups", { ...(whole && { [whole.kind]: whole.name }), limit: MOST_BACKUPS }),
    BACKUPS_POLL_MS,
  );
