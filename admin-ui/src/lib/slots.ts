import type { Cluster } from "../api/types";

export const SLOT_COUNT = 16384;

export interface Span {
  first: number;
  last: number;
}

/** Reads "0-99,200". Null if any part is not a range of slots. */
export function parseSlots(text: string): Span[] | null {
  const spans: Span[] = [];
  for (const part of text.split(",")) {
    const match = /^\s*(\d+)\s*(?:-\s*(\d+)\s*)?$/.exec(part);
    if (!match) return null;
    const span = { first: Number(match[1]), last: Number(match[2] ?? match[1]) };
    if (span.first > span.last || span.last >= SLOT_COUNT) return null;
    spans.push(span);
  }
  return spans;
}

export const formatSlots = (spans: Span[]) =>
  spans.map(({ first, last }) => (first === last ? first : `${first}-${last}`)).join(",");

/** A slot that several spans name counts once. */
export function countSlots(spans: Span[]) {
  let count = 0;
  let next = 0;
  for (const { first, last } of [...spans].sort((a, b) => a.first - b.first)) {
    count += Math.max(0, last + 1 - Math.max(first, next));
    next = Math.max(next, last + 1);
  }
  return count;
}

export const slotsOf = (cluster: Cluster, group: string) => cluster.slots.filter((span) => span.group === group);

export const ownerOf = (cluster: Cluster, slot: number) =>
  cluster.slots.find(({ first, last }) => first <= slot && slot <= last)?.group;

const colourClass = (place: number) => `owner-${place % 8}`;

/** The class that gives a group its colour wherever its cluster is drawn. */
export const ownerClass = (cluster: Cluster, group: string) => colourClass(cluster.groups.indexOf(group));

/** The cluster's ranges, by the class of their colour. */
export function rangesByColour(cluster: Cluster) {
  const classes = new Map(cluster.groups.map((group, place) => [group, colourClass(place)]));
  return [...Map.groupBy(cluster.slots, (span) => classes.get(span.group) ?? "")];
}
