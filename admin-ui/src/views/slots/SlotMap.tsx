import { memo, useEffect, useRef, useState, type PointerEvent } from "react";
import type { Cluster, SlotStats } from "../../api/types";
import { bytes, compact, plural } from "../../lib/format";
import { countSlots, ownerClass, ownerOf, parseSlots, rangesByColour, SLOT_COUNT, type Span } from "../../lib/slots";

// Slots run left to right, row by row.
const COLUMNS = 256;
const ROWS = SLOT_COUNT / COLUMNS;
const LEAST_LABELLED = 4 * COLUMNS;
/** Above this many ranges, all those of one colour are drawn as one shape. */
const MANY_RANGES = 128;

const rowOf = (slot: number) => Math.floor(slot / COLUMNS);

function outline({ first, last }: Span): string {
  const [left, top, right, bottom] = [first % COLUMNS, rowOf(first), (last % COLUMNS) + 1, rowOf(last)];
  if (top === bottom) return `M${left} ${top}H${right}v1H${left}z`;
  const end = right === COLUMNS ? `V${bottom + 1}` : `V${bottom}H${right}v1`;
  return `M${left} ${top}H${COLUMNS}${end}H0${left === 0 ? "" : `V${top + 1}H${left}`}z`;
}

const outlines = (spans: Span[] | null) => spans?.map(outline).join("");

interface SlotMapProps {
  cluster: Cluster;
  stats?: SlotStats;
  /** A weight for each slot, drawn in place of the owners' colours. */
  heat?: number[];
  selection: Span[] | null;
  onSelect: (span: Span) => void;
}

export function SlotMap({ cluster, stats, heat, selection, onSelect }: SlotMapProps) {
  const [pointed, setPointed] = useState<number | null>(null);
  const [anchor, setAnchor] = useState<number | null>(null);
  const between = (a: number, b: number) => ({ first: Math.min(a, b), last: Math.max(a, b) });

  function slotAt(event: PointerEvent): number {
    const box = event.currentTarget.getBoundingClientRect();
    const cell = (share: number, cells: number) => Math.min(cells - 1, Math.max(0, Math.floor(share * cells)));
    const row = cell((event.clientY - box.top) / box.height, ROWS);
    return row * COLUMNS + cell((event.clientX - box.left) / box.width, COLUMNS);
  }

  const selected = anchor !== null && pointed !== null ? [between(anchor, pointed)] : selection;
  return (
    <>
      <div
        className={heat ? "slot-map heat" : "slot-map"}
        role="img"
        aria-label={`Map of the slots of ${cluster.name}. The table of groups lists the same ranges.`}
        onPointerDown={(event) => {
          event.currentTarget.setPointerCapture(event.pointerId);
          setAnchor(slotAt(event));
        }}
        onPointerMove={(event) => setPointed(slotAt(event))}
        onPointerUp={(event) => anchor !== null && onSelect(between(anchor, slotAt(event)))}
        onLostPointerCapture={() => setAnchor(null)}
        onPointerLeave={() => setPointed(null)}
      >
        {heat && <Heat weights={heat} />}
        <svg viewBox={`0 0 ${COLUMNS} ${ROWS}`} preserveAspectRatio="none">
          <Owners cluster={cluster} />
          {cluster.moves.map((move) => (
            <path
              key={move.slots}
              className={`moving ${ownerClass(cluster, move.to)}`}
              d={outlines(parseSlots(move.slots))}
            />
          ))}
          {selected && <path className="selected" d={outlines(selected)} />}
        </svg>
        {cluster.slots
          .filter((span) => countSlots([span]) >= LEAST_LABELLED)
          .map((span) => (
            <span key={span.first} style={{ top: `${(50 * (span.first + span.last)) / SLOT_COUNT}%` }}>
              {span.group}
            </span>
          ))}
      </div>
      <p className="muted">
        {pointed === null
          ? "Slots run in rows, from 0 at the top left to 16383. Drag to select a range."
          : describe(cluster, pointed, stats)}
      </p>
    </>
  );
}

const Owners = memo(function Owners({ cluster }: { cluster: Cluster }) {
  if (cluster.slots.length > MANY_RANGES) {
    return rangesByColour(cluster).map(([colour, spans]) => (
      <path key={colour} className={`owned ${colour}`} d={outlines(spans)} />
    ));
  }
  return cluster.slots.map((span) => (
    <path key={span.first} className={`owned ${ownerClass(cluster, span.group)}`} d={outline(span)} />
  ));
});

function describe(cluster: Cluster, slot: number, stats?: SlotStats): string {
  const owner = `Slot ${slot} belongs to ${ownerOf(cluster, slot)}`;
  if (!stats) return owner;
  const [keys = 0, size = 0, load = 0] = [stats.keys[slot], stats.bytes[slot], stats.load[slot]];
  return `${owner}: ${plural(keys, "key")}, ${bytes(size)}, load ${compact(load)}`;
}

function Heat({ weights }: { weights: number[] }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  useEffect(() => {
    const image = new ImageData(COLUMNS, ROWS);
    const most = Math.max(1, ...weights);
    // A logarithmic scale, or one huge key would leave every other slot blank.
    weights.forEach((weight, slot) =>
      image.data.set([232, 89, 12, 255 * (Math.log1p(weight) / Math.log1p(most)) ** 2], slot * 4),
    );
    canvas.current?.getContext("2d")?.putImageData(image, 0, 0);
  }, [weights]);
  return <canvas ref={canvas} width={COLUMNS} height={ROWS} />;
}

export const SlotBar = memo(function SlotBar({ cluster }: { cluster: Cluster }) {
  const name = `Slot owners of ${cluster.name}`;
  if (cluster.slots.length > MANY_RANGES) {
    const stripe = ({ first, last }: Span) => `M${first} 0H${last + 1}v1H${first}z`;
    return (
      <svg className="slot-bar" role="img" aria-label={name} viewBox={`0 0 ${SLOT_COUNT} 1`} preserveAspectRatio="none">
        {rangesByColour(cluster).map(([colour, spans]) => (
          <path key={colour} className={colour} d={spans.map(stripe).join("")} />
        ))}
      </svg>
    );
  }
  return (
    <div className="slot-bar" role="group" aria-label={name}>
      {cluster.slots.map((span) => {
        const label = `${span.group} ${span.first}–${span.last}`;
        const size = countSlots([span]);
        return (
          <span key={span.first} className={ownerClass(cluster, span.group)} style={{ flexGrow: size }} title={label}>
            {size >= LEAST_LABELLED && label}
          </span>
        );
      })}
    </div>
  );
});
