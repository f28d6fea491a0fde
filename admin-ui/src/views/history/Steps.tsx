import type { PlacementStep } from "../../api/types";
import { State } from "../../components/Status";
import { capitalise, sentence } from "../../lib/format";

/** What a repair, a drain or a balance does, and why. A plan's steps have no state to show. */
export function Steps({ steps, planned }: { steps: PlacementStep[]; planned?: boolean }) {
  return (
    <ol className="plan">
      {steps.map((step, index) => (
        <li key={index}>
          <div>
            <p>{capitalise(step.summary)}</p>
            <small>{sentence(step.reason)}</small>
            {step.error && <p className="failure">{sentence(step.error)}</p>}
          </div>
          {!planned && <State of={step.state === "done" ? "succeeded" : step.state} />}
        </li>
      ))}
    </ol>
  );
}
