// Moments that can be restored. Spans are in order, and include both ends.
import type { Span } from "../api/types";

const exact = new Intl.DateTimeFormat(undefined, {
  year: "numeric",
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  fractionalSecondDigits: 3,
  hourCycle: "h23",
  timeZoneName: "short",
});

export const exactTime = (at: number) => exact.format(at);
export const utcTime = (at: number) => new Date(at).toISOString().replace("T", " ").replace("Z", " UTC");

/** As a datetime-local field holds it. */
export const localField = (at: number) =>
  new Date(at - new Date(at).getTimezoneOffset() * 60_000).toISOString().slice(0, -1);

export const covers = (spans: Span[], at: number) => spans.some(({ from, to }) => from <= at && at <= to);

const closestIn = (spans: Span[], at: number) => spans.map(({ from, to }) => Math.min(Math.max(at, from), to));

/** Needs at least one span. */
export const nearestMoment = (spans: Span[], at: number) =>
  closestIn(spans, at).reduce((best, each) => (Math.abs(each - at) < Math.abs(best - at) ? each : best));

/** A step that ends in a gap goes on to its far side. */
export function stepMoment(spans: Span[], from: number, step: number): number {
  const target = from + step;
  const beyond = closestIn(spans, target).filter((each) => (step > 0 ? each >= target : each <= target));
  return beyond.at(step > 0 ? 0 : -1) ?? nearestMoment(spans, target);
}
