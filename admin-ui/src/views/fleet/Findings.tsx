import { Link } from "wouter";
import { url } from "../../api/client";
import type { Finding } from "../../api/types";
import { Action, Confirm, effects } from "../../components/Action";
import { State } from "../../components/Status";
import { failoverPath, groupPath, hostPath } from "../../lib/fleet";
import { capitalise } from "../../lib/format";
import { Balance, RepairNow } from "../hosts/actions";

/** For the findings that last until an operator ends them. */
function Remedy({ finding: { code, group, node, file } }: { finding: Finding }) {
  if (code === "possible_loss" && group) {
    const call = { method: "POST", path: `${groupPath(group)}/acknowledge` } as const;
    return (
      <Action label="Acknowledge" title={`Acknowledge the possible loss in ${group}`} look="small">
        <Confirm call={call} preview={effects} submit="Acknowledge" done="Loss acknowledged" />
      </Action>
    );
  }
  if (code === "repair_stopped") return <RepairNow look="small" />;
  if (code === "primaries_uneven") return <Balance look="small" />;
  if (!node || !file) return null;
  const call = { method: "DELETE", path: url`/nodes/${node}/set-aside/${file}` } as const;
  return (
    <Action label="Discard" title={`Discard ${file}`} needs="admin" look="small">
      <Confirm call={call} preview={effects} submit="Discard" done="Data discarded" danger />
    </Action>
  );
}

/** A command in a finding stands between backticks. */
const withCommands = (text: string) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));

export function Findings({ findings }: { findings: Finding[] }) {
  return findings.map((finding) => (
    <article
      className="finding"
      key={[finding.code, finding.group, finding.node, finding.file, finding.summary].join()}
    >
      <State of={finding.severity} />
      <div>
        <h3>{capitalise(finding.summary)}</h3>
        <p className="muted">{capitalise(finding.detail)}</p>
        <p>
          <strong>Next:</strong> {withCommands(capitalise(finding.action))}
        </p>
      </div>
      <div className="row">
        <Remedy finding={finding} />
        {finding.failover && <Link href={failoverPath(finding.failover)}>What happened</Link>}
        {finding.host ? (
          <Link href={hostPath(finding.host)}>Open {finding.host}</Link>
        ) : (
          finding.zone && <Link href="/hosts">See the hosts</Link>
        )}
        {finding.group && <Link href={groupPath(finding.group)}>Open {finding.group}</Link>}
      </div>
    </article>
  ));
}
