// What the loss of a host or zone would do.
import { Link } from "wouter";
import type { GroupImpact, Impact } from "../../api/types";
import { Status, type Tone } from "../../components/Status";
import { groupPath } from "../../lib/fleet";
import { count } from "../../lib/format";

const GROUPS_SHOWN = 50;

export function Verdict({ impact }: { impact: Impact }) {
  if (impact.safe) return <Status tone="good">Safe to lose</Status>;
  if (impact.lose_data > 0) return <Status tone="critical">Would lose data</Status>;
  return <Status tone="warning">{impact.stop_writes > 0 ? "Would stop writes" : "Would lose the quorum"}</Status>;
}

export function fateOf(group: GroupImpact): { tone: Tone; words: string } {
  if (group.loses_data) return { tone: "critical", words: "Loses data" };
  return group.stops_writes ? { tone: "warning", words: "Stops writes" } : { tone: "busy", words: "Fails over" };
}

export function Consequences({ impact }: { impact: Impact & { groups: GroupImpact[] } }) {
  const { summary, groups } = impact;
  return (
    <>
      <p>{summary}</p>
      {groups.length > 0 && (
        <ul className="fates">
          {groups.slice(0, GROUPS_SHOWN).map((group) => (
            <li key={group.name}>
              <Status tone={fateOf(group).tone}>{fateOf(group).words}</Status>
              <Link href={groupPath(group.name)}>{group.name}</Link>
              <span className="muted">{(group.stops_writes || group.may_lose_writes) && group.reason}</span>
            </li>
          ))}
        </ul>
      )}
      {groups.length > GROUPS_SHOWN && (
        <p className="muted">
          These are the worst {GROUPS_SHOWN} of {count(groups.length)}. <code>redoubt resilience</code> can name every
          one.
        </p>
      )}
    </>
  );
}
