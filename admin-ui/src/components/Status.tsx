import type { ReactNode } from "react";
import type { Group, Job, Node, Severity } from "../api/types";
import { capitalise } from "../lib/format";
import { Icon } from "./Icon";

export type Tone = Severity | "good" | "neutral" | "busy";

/** Each tone has a shape of its own and comes with words, so that colour is never the only signal. */
export function Status({ tone, children }: { tone: Tone; children: ReactNode }) {
  return (
    <span className={`status tone-${tone}`}>
      <Icon name={tone} />
      {children}
    </span>
  );
}

const TONES: Record<Group["state"] | Node["state"] | Job["state"] | Severity, Tone> = {
  healthy: "good",
  up: "good",
  succeeded: "good",
  degraded: "warning",
  paused: "warning",
  warning: "warning",
  down: "critical",
  failed: "critical",
  critical: "critical",
  syncing: "busy",
  running: "busy",
  info: "info",
  unknown: "neutral",
  pending: "neutral",
  cancelled: "neutral",
};

export function State({ of }: { of: keyof typeof TONES }) {
  return <Status tone={TONES[of]}>{capitalise(of)}</Status>;
}

export function NodeState({ node }: { node: Pick<Node, "state" | "role" | "in_sync"> }) {
  if (node.state !== "up" || node.role === "primary") return <State of={node.state} />;
  return node.in_sync ? <Status tone="good">In sync</Status> : <Status tone="warning">Not in sync</Status>;
}

export function Notice({ tone, children }: { tone: Tone; children: ReactNode }) {
  return (
    <div className={`notice tone-${tone}`} role={tone === "critical" ? "alert" : "status"}>
      <Icon name={tone} />
      <div>{children}</div>
    </div>
  );
}

export const Tag = ({ children }: { children: ReactNode }) => <span className="tag">{children}</span>;
