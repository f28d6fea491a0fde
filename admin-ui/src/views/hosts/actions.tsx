import type { ReactNode } from "react";
import { useLocation } from "wouter";
import { url } from "../../api/client";
import type { Host, Job, PlacementPlan, Spare } from "../../api/types";
import { Action, Confirm, effects } from "../../components/Action";
import { Notice } from "../../components/Status";
import { hostPath, jobPath } from "../../lib/fleet";
import { count, sentence } from "../../lib/format";
import { Steps } from "../history/Steps";

const STEPS_SHOWN = 50;

function PlanPreview({ plan: { steps, unmet }, idle }: { plan: PlacementPlan; idle: string }) {
  return (
    <>
      {steps.length > 0 && (
        <div className="effects">
          <h3>What will happen</h3>
          <Steps steps={steps.slice(0, STEPS_SHOWN)} planned />
          {steps.length > STEPS_SHOWN && <p className="muted">And {count(steps.length - STEPS_SHOWN)} more steps.</p>}
        </div>
      )}
      {steps.length + unmet.length === 0 && <Notice tone="good">{idle}</Notice>}
      {unmet.length > 0 && (
        <Notice tone="warning">
          <strong>What cannot be done</strong>
          <ul className="bullets">
            {unmet.slice(0, STEPS_SHOWN).map((lack) => (
              <li key={lack}>{sentence(lack)}</li>
            ))}
          </ul>
        </Notice>
      )}
    </>
  );
}

interface PlacementProps {
  path: string;
  submit: string;
  /** What to say of a plan with nothing to do. */
  idle: string;
  /** Whether the call is worth making even then. */
  evenIfIdle?: boolean;
  children: ReactNode;
}

function PlacementForm({ path, submit, idle, evenIfIdle, children }: PlacementProps) {
  const [, navigate] = useLocation();
  return (
    <Confirm<Job, PlacementPlan>
      call={{ method: "POST", path }}
      preview={(plan) => <PlanPreview plan={plan} idle={idle} />}
      ready={(plan) => evenIfIdle || plan?.steps.length !== 0}
      submit={submit}
      done="Job started"
      then={(job) => navigate(jobPath(job.id))}
    >
      <p>{children}</p>
    </Confirm>
  );
}

export function Balance({ look = "primary" }: { look?: "primary" | "small" }) {
  return (
    <Action label="Balance" title="Balance the fleet" look={look}>
      <PlacementForm path="/balance" submit="Balance" idle="The fleet is as even as it can be.">
        This evens out the primaries, and spreads each group over zones and hosts.
      </PlacementForm>
    </Action>
  );
}

export function RepairNow({ look }: { look?: "small" }) {
  return (
    <Action label="Repair now" title="Repair now" look={look}>
      <PlacementForm path="/repair" submit="Repair" idle="Nothing needs repair.">
        This replaces what is down with spares, without waiting for it to come back.
      </PlacementForm>
    </Action>
  );
}

export function Drain({ host }: { host: Host }) {
  const isEmpty = host.node_count === 0 && !host.sentinels.some((sentinel) => sentinel.votes);
  return (
    <>
      {host.drained && (
        <Action label="Undo the drain" title={`Use ${host.name} again`}>
          <Confirm
            call={{ method: "PATCH", path: hostPath(host.name), body: { drained: false } }}
            preview={effects}
            submit="Undo the drain"
            done="The host may be used again"
          />
        </Action>
      )}
      <Action label="Drain" title={`Drain ${host.name}`} disabled={host.drained && isEmpty}>
        <PlacementForm path={`${hostPath(host.name)}/drain`} submit="Drain" idle="Nothing needs to move." evenIfIdle>
          Spares on other hosts take over from all that runs here, and nothing more is placed on this host.
        </PlacementForm>
      </Action>
    </>
  );
}

export function HostMaintenance({ host }: { host: Host }) {
  const label = host.maintenance ? "End maintenance" : "Start maintenance";
  return (
    <Action label={label} title={`${label} of ${host.name}`}>
      <Confirm
        call={{ method: "PATCH", path: hostPath(host.name), body: { maintenance: !host.maintenance } }}
        preview={effects}
        submit={label}
        done={host.maintenance ? "Maintenance ended" : "Maintenance started"}
      />
    </Action>
  );
}

export function DiscardSpareData({ spare }: { spare: Spare }) {
  return (
    <Action label="Discard its data" title={`Discard the data of ${spare.address}`} needs="admin" look="small">
      <Confirm
        call={{ method: "POST", path: url`/spares/${spare.id}/discard` }}
        preview={effects}
        submit="Discard"
        done="Data discarded"
        danger
      />
    </Action>
  );
}
