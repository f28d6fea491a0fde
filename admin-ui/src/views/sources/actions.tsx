import { useState } from "react";
import { useLocation } from "wouter";
import { useHistoryState } from "wouter/use-browser-location";
import type { Cutover, Group } from "../../api/types";
import { Action, Confirm, effects } from "../../components/Action";
import { Checkbox } from "../../components/Fields";
import { Notice } from "../../components/Status";
import { groupPath } from "../../lib/fleet";
import { duration, sentence } from "../../lib/format";
import { SourceFields, useSource } from "./SourceFields";

/** A group, or a cluster, which follows a source or leaves it as a whole. */
export interface Side {
  name: string;
  pathOf: (name: string) => string;
  /** The group, or one of the cluster's that has the source or the former source. */
  group?: Group;
}

export const sideOfGroup = (group: Group): Side => ({ name: group.name, pathOf: groupPath, group });

export function CutOver({ side }: { side: Side }) {
  return (
    <Action label="Cut over" title={`Cut ${side.name} over from its source`} look="small">
      <CutOverForm side={side} />
    </Action>
  );
}

function CutOverForm({ side: { name, pathOf, group } }: { side: Side }) {
  const [, navigate] = useLocation();
  const [force, setForce] = useState(false);
  const replaces = group?.following?.replaces;
  return (
    <Confirm<{ name: string; cutover: Cutover }>
      call={{ method: "POST", path: `${pathOf(name)}/cutover`, body: { force } }}
      preview={effects}
      submit={force ? "Force the cut-over" : "Cut over"}
      done="This side now takes writes"
      then={(reply) => navigate(pathOf(reply.name), { replace: true, state: { cutover: reply.cutover } })}
      danger={force}
    >
      {replaces && (
        <Notice tone="info">
          This group replaces the stock group {replaces}, and is named {replaces} from then on.
        </Notice>
      )}
      <Checkbox label="Go ahead without the source, and perhaps lose data" checked={force} onChange={setForce} />
    </Confirm>
  );
}

/** The reply travels in the browser's history, since the form is gone by then and the group may have a new name. */
export function CutoverOutcome() {
  const cutover = useHistoryState<{ cutover?: Cutover } | null>()?.cutover;
  if (!cutover) return null;
  return (
    <Notice tone={cutover.may_lose ? "warning" : "good"}>
      <strong>The cut-over is done.</strong>{" "}
      {cutover.paused_ms !== null && `Writes paused for ${duration(cutover.paused_ms)}, and none was lost.`}
      {cutover.may_lose && `This side may lack ${cutover.may_lose}.`}
      {cutover.notes.map((note) => (
        <p key={note}>{sentence(note)}</p>
      ))}
    </Notice>
  );
}

export function Follow({ side, look }: { side: Side; look?: "small" | "danger" }) {
  const label = side.group?.source ? "Change or retry" : "Follow a source";
  return (
    <Action label={label} title={`The source of ${side.name}`} needs="admin" look={look}>
      <FollowForm side={side} />
    </Action>
  );
}

function FollowForm({ side: { name, pathOf, group } }: { side: Side }) {
  const form = useSource(group);
  const [force, setForce] = useState(false);
  const state = group?.following?.state;
  const hasOwnData = state === undefined || state === "held" || state === "handing_back";
  return (
    <Confirm
      call={{
        method: "PUT",
        path: `${pathOf(name)}/source`,
        body: { source: form.source, force: force && hasOwnData },
      }}
      preview={form.isSettled ? effects : undefined}
      ready={() => form.isSettled}
      submit="Follow"
      done="Source set"
      danger={hasOwnData}
    >
      {!hasOwnData && <p>The login is not shown, so give it again.</p>}
      <SourceFields {...form} />
      {hasOwnData && (
        <Checkbox
          label="Stop taking writes, and set aside those that the source lacks"
          checked={force}
          onChange={setForce}
        />
      )}
    </Confirm>
  );
}

export function HandBack({ side: { name, pathOf } }: { side: Side }) {
  const [, navigate] = useLocation();
  return (
    <Action label="Hand back" title={`Hand the writes of ${name} back`} look="small">
      <Confirm<{ name: string }>
        call={{ method: "POST", path: `${pathOf(name)}/handback` }}
        preview={effects}
        submit="Hand back"
        done="Hand-back started"
        then={(reply) => navigate(pathOf(reply.name), { replace: true })}
        danger
      />
    </Action>
  );
}

export function ForgetSource({ side: { name, pathOf } }: { side: Side }) {
  const call = { method: "DELETE", path: `${pathOf(name)}/former-source` } as const;
  return (
    <Action label="Forget" title={`Forget the former source of ${name}`} look="small">
      <Confirm call={call} preview={effects} submit="Forget" done="Former source forgotten" danger />
    </Action>
  );
}
