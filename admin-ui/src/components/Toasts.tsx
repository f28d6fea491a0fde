import { useSyncExternalStore } from "react";

const SHOWN_MS = 4000;

let message = "";
let timer: number | undefined;
const watchers = new Set<() => void>();

export function toast(text: string) {
  message = text;
  watchers.forEach((notify) => notify());
  clearTimeout(timer);
  if (text) timer = setTimeout(() => toast(""), SHOWN_MS);
}

function watch(notify: () => void) {
  watchers.add(notify);
  return () => watchers.delete(notify);
}

export function Toasts() {
  const text = useSyncExternalStore(watch, () => message);
  return <div role="status">{text && <p className="toast">{text}</p>}</div>;
}
