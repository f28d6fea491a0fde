import type { ReactNode } from "react";
import { Link } from "wouter";
import type { GroupImpact, Host, HostedNode } from "../../api/types";
import { Icon } from "../../components/Icon";
import { State, Tag } from "../../components/Status";
import { hostPath, nodePath } from "../../lib/fleet";
import { bytes, plural } from "../../lib/format";
import { fateOf, Verdict } from "./Impact";

const NODES_SHOWN = 12;
const SPARES_SHOWN = 4;

/** By the name of a group: what the imagined loss would do to it. */
export type Fates = ReadonlyMap<string, GroupImpact>;

export function Marks({ host }: { host: Host }) {
  return (
    <>
      {host.drained && <Tag>drained</Tag>}
      {host.maintenance && <Tag>maintenance</Tag>}
    </>
  );
}

export function HostCard(props: { host: Host; isLost: boolean; fates: Fates; whatIf: ReactNode }) {
  const { host, isLost, fates, whatIf } = props;
  const nodes = host.nodes.slice(0, NODES_SHOWN);
  const spares = host.spares.slice(0, SPARES_SHOWN);
  const hidden = [
    host.node_count > nodes.length && plural(host.node_count - nodes.length, "more node"),
    host.spare_count > spares.length && plural(host.spare_count - spares.length, "more spare"),
  ].filter(Boolean);
  return (
    <article className={`host ${host.state}${isLost ? " lost" : ""}`} aria-label={`Host ${host.name}`}>
      <div className="card-head">
        <h3>
          <Link href={hostPath(host.name)}>{host.name}</Link>
        </h3>
        <div className="row">
          <Marks host={host} />
          <State of={host.state} />
        </div>
      </div>
      <ul className="chips">
        {nodes.map((node) => (
          <NodeChip key={node.id} node={node} fate={fates.get(node.group)} />
        ))}
        {spares.map(({ id, address, state }) => (
          <Chip key={id} kind="spare" label="spare" address={address} isDown={state === "down"} />
        ))}
        {host.sentinels.map(({ id, address, state, votes }) => (
          <Chip
            key={id}
            kind={votes ? "voter" : "standby"}
            label={votes ? "sentinel" : "standby sentinel"}
            address={address}
            isDown={state === "down"}
          />
        ))}
        {hidden.length > 0 && (
          <li>
            <Link href={hostPath(host.name)}>{hidden.join(", ")}</Link>
          </li>
        )}
      </ul>
      {host.memory !== null && host.node_count > 0 && (
        <small>
          {bytes(host.promised_memory)} of {bytes(host.memory)} promised
        </small>
      )}
      {host.state !== "down" && (
        <div className="card-head">
          <Verdict impact={host.if_lost} />
          {whatIf}
        </div>
      )}
    </article>
  );
}

function NodeChip({ node, fate }: { node: HostedNode; fate?: GroupImpact }) {
  const trouble = node.state !== "up" ? node.state : !node.in_sync && "not in sync";
  const foretold = fate && fateOf(fate);
  const tone = node.state === "down" ? "critical" : (foretold?.tone ?? (trouble && "warning"));
  const facts = [`${node.role} of ${node.group}`, node.address, trouble, foretold?.words.toLowerCase()];
  const description = facts.filter(Boolean).join(", ");
  return (
    <li>
      <Link
        className={`chip ${node.role}${tone ? ` marked tone-${tone}` : ""}`}
        href={nodePath(node.id)}
        title={description}
        aria-label={description}
      >
        {node.role === "primary" && <Icon name="primary" />}
        <span>{node.group}</span>
        {tone && <Icon name={tone} />}
      </Link>
    </li>
  );
}

function Chip({ kind, label, address, isDown }: { kind: string; label: string; address: string; isDown: boolean }) {
  return (
    <li className={`chip ${kind}${isDown ? " marked tone-critical" : ""}`} title={address}>
      {kind !== "spare" && <Icon name="sentinel" />}
      <span>{label}</span>
      {isDown && <Icon name="critical" />}
      <span className="unseen">
        {" "}
        {address}
        {isDown && ", down"}
      </span>
    </li>
  );
}

export function Legend() {
  return (
    <ul className="chips legend" aria-hidden="true">
      <li className="chip primary">
        <Icon name="primary" />
        primary
      </li>
      <li className="chip replica">replica</li>
      <li className="chip spare">spare</li>
    </ul>
  );
}
