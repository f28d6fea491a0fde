import { useId, type KeyboardEvent, type PointerEvent } from "react";
import type { Backup, Span } from "../../api/types";
import { Time } from "../../components/Layout";
import { duration } from "../../lib/format";
import { exactTime, nearestMoment, stepMoment } from "../../lib/moments";

const STEPS = 100;

interface TimelineProps {
  /** At least one. */
  spans: Span[];
  backups: Backup[];
  moment: number;
  onChange: (moment: number) => void;
}

/** A slider over an archive's times, which comes to rest only on those that can be restored. */
export function Timeline({ spans, backups, moment, onChange }: TimelineProps) {
  const help = useId();
  const first = spans[0]?.from ?? moment;
  const last = spans.at(-1)?.to ?? moment;
  const length = last - first;
  const share = (at: number) => (length === 0 ? 1 : (at - first) / length);
  const left = (at: number) => `${share(at) * 100}%`;
  const snapshots = backups.filter(({ at }) => first <= at && at <= last);

  function onKeyDown(event: KeyboardEvent) {
    const step = Math.ceil(length / STEPS) || 1;
    const marks = [...spans.flatMap(({ from, to }) => [from, to]), ...snapshots.map(({ at }) => at)]
      .map((at) => nearestMoment(spans, at))
      .sort((a, b) => a - b);
    const targets: Record<string, number> = {
      ArrowLeft: stepMoment(spans, moment, -step),
      ArrowDown: stepMoment(spans, moment, -step),
      ArrowRight: stepMoment(spans, moment, step),
      ArrowUp: stepMoment(spans, moment, step),
      PageDown: marks.filter((at) => at < moment).at(-1) ?? first,
      PageUp: marks.find((at) => at > moment) ?? last,
      Home: first,
      End: last,
    };
    const target = targets[event.key];
    if (target === undefined) return;
    event.preventDefault();
    onChange(target);
  }

  function point(event: PointerEvent) {
    const box = event.currentTarget.getBoundingClientRect();
    onChange(nearestMoment(spans, Math.round(first + (length * (event.clientX - box.left)) / box.width)));
  }

  return (
    <div className="restorable">
      <div
        className="band"
        role="slider"
        tabIndex={0}
        aria-label="Moment to restore"
        aria-describedby={help}
        aria-valuemin={0}
        aria-valuemax={STEPS}
        aria-valuenow={share(moment) * STEPS}
        aria-valuetext={exactTime(moment)}
        onKeyDown={onKeyDown}
        onPointerDown={(event) => {
          event.currentTarget.setPointerCapture(event.pointerId);
          point(event);
        }}
        onPointerMove={(event) => event.currentTarget.hasPointerCapture(event.pointerId) && point(event)}
      >
        {spans.map(({ from, to }) => (
          <i key={from} className="span" style={{ left: left(from), width: `${(share(to) - share(from)) * 100}%` }} />
        ))}
        {snapshots.map(({ id, at, damage }) => (
          <i key={id} className={damage ? "snapshot damaged" : "snapshot"} style={{ left: left(at) }} />
        ))}
        <i className="thumb" style={{ left: left(moment) }} />
      </div>
      <div className="ends muted">
        <Time at={first} />
        <Time at={last} />
      </div>
      <small className="row">
        <span className="key">
          <i className="span" /> Restorable
        </span>
        <span className="key">
          <i className="gap" /> Gap
        </span>
        <span className="key">
          <i className="snapshot" /> Snapshot
        </span>
        <span id={help}>Arrow keys step. Page Up and Page Down jump between snapshots and gaps.</span>
      </small>
      <SpanList spans={spans} />
    </div>
  );
}

function SpanList({ spans }: { spans: Span[] }) {
  return (
    <details>
      <summary>Restorable times, as a list</summary>
      <ul className="bullets">
        {spans.map(({ from, to }, index) => {
          const next = spans[index + 1];
          return (
            <li key={from}>
              {from === to ? exactTime(from) : `${exactTime(from)} to ${exactTime(to)}`}
              {next && <span className="muted">, then a gap of {duration(next.from - to)}</span>}
            </li>
          );
        })}
      </ul>
    </details>
  );
}
