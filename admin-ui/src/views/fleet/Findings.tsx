import { Link } from "wouter";
import type { Finding } from "../../api/types";
import { State } from "../../components/Status";
import { failoverPath, groupPath } from "../../lib/fleet";
import { capitalise } from "../../lib/format";

export function Findings({ findings }: { findings: Finding[] }) {
  return findings.map((finding, index) => (
    <article className="finding" key={index}>
      <State of={finding.severity} />
      <div>
        <h3>{capitalise(finding.summary)}</h3>
        <p className="muted">{capitalise(finding.detail)}</p>
        <p>
          <strong>Next:</strong> {capitalise(finding.action)}
        </p>
      </div>
      <div className="row">
        {finding.failover && <Link href={failoverPath(finding.failover)}>What happened</Link>}
        {finding.group && <Link href={groupPath(finding.group)}>Open {finding.group}</Link>}
      </div>
    </article>
  ));
}
