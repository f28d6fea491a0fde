export const NONE = "–";

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const stamp = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

export const count = (value: number | null) => (value === null ? NONE : whole.format(value));
export const compact = (value: number | null) => (value === null ? NONE : short.format(Math.round(value * 10) / 10));
export const percent = (share: number) => `${threeDigits.format(share * 100)}%`;
export const plural = (amount: number, noun: string) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const dateTime = (at: number) => stamp.format(at);
export const timeOfDay = (at: number) => clock.format(at);
export const capitalise = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
export const sentence = (text: string) => capitalise(text).replace(/[^.!?]$/, "$&.");
export const words = (identifier: string) => capitalise(identifier.replaceAll("_", " "));

export function bytes(value: number | null): string {
  if (value === null) return NONE;
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  let unit = 0;
  for (; value >= 1000 && unit < units.length - 1; unit++) value /= 1024;
  return `${threeDigits.format(value)} ${units[unit]}`;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${threeDigits.format(ms)} ms`;
  if (ms < 60_000) return `${threeDigits.format(ms / 1000)} s`;
  if (ms < 3_600_000) return `${Math.floor(ms / 60_000)} min`;
  if (ms < 172_800_000) return `${Math.floor(ms / 3_600_000)} h`;
  return `${Math.floor(ms / 86_400_000)} days`;
}

export const seconds = (value: number | null) =>
  value === null ? NONE : value < 60 ? `${Math.round(value)} s` : duration(value * 1000);

export function sum<Item>(items: readonly Item[], value: (item: Item) => number | null | undefined): number {
  return items.reduce((total, item) => total + (value(item) ?? 0), 0);
}
