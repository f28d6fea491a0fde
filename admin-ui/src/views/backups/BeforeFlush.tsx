// From a flush in the history to the restore that undoes it.
import { isArchiveOf, useArchives, wholeOf } from "../../api/backups";
import { asking } from "../../api/client";
import { useFigures, type Page } from "../../api/queries";
import { useHasRole } from "../../api/session";
import type { Archive, FleetEvent } from "../../api/types";
import { Action } from "../../components/Action";
import { Loaded } from "../../components/Loaded";
import { covers } from "../../lib/moments";
import { RestoreForm } from "./Restore";

// Each shard reports its own part of a cluster's flush.
const SAME_FLUSH_MS = 5000;

function ClusterRestoreForm({ flush, archive }: { flush: FleetEvent; archive: Archive }) {
  const since = flush.at - SAME_FLUSH_MS;
  // With no upper end, since an entry that stands for repeats has the time of the last.
  const query = useFigures<Page<FleetEvent>>(asking("/events", { kind: "flushed", since, limit: 1000 }), false);
  return (
    <Loaded query={query}>
      {({ items }) => {
        const times = items
          .filter((event) => event.cluster === flush.cluster)
          .flatMap((event) => [event.at, event.first_at ?? event.at]);
        const first = Math.min(flush.at, ...times.filter((at) => at >= since));
        return <RestoreForm key={first} archive={archive} backups={[]} at={first - 1} />;
      }}
    </Loaded>
  );
}

function Offer({ flush }: { flush: FleetEvent }) {
  const whole = wholeOf(flush);
  const archive = useArchives()?.find((each) => isArchiveOf(each, whole));
  if (!archive || !covers(archive.restorable, flush.at - 1)) return null;
  return (
    <Action
      label="Restore to just before this"
      title={`Restore ${whole.kind} ${whole.name} to just before the flush`}
      needs="admin"
      look="small"
    >
      {whole.kind === "cluster" ? (
        <ClusterRestoreForm flush={flush} archive={archive} />
      ) : (
        <RestoreForm archive={archive} backups={[]} at={flush.at - 1} />
      )}
    </Action>
  );
}

export const RestoreBeforeFlush = ({ flush }: { flush: FleetEvent }) => useHasRole("admin") && <Offer flush={flush} />;
