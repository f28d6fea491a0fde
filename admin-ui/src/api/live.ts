import { useEffect, useState } from "react";
import { API } from "./client";
import { queryClient, STATE } from "./queries";

const RECONNECT_MS = 2000;

let refreshing = false;
let changedSince = false;

/** Reads the state again. A burst of changes costs one read now and one after it. */
async function refresh() {
  changedSince = true;
  if (refreshing) return;
  refreshing = true;
  while (changedSince) {
    changedSince = false;
    await queryClient.invalidateQueries({ queryKey: [STATE] });
  }
  refreshing = false;
}

/** Keeps every view current from the daemon's change stream. Returns whether the stream is open. */
export function useLiveUpdates(): boolean {
  const [live, setLive] = useState(false);

  useEffect(() => {
    let stream: EventSource | undefined;
    let retry: number | undefined;

    function close() {
      stream?.close();
      clearTimeout(retry);
    }

    function open() {
      close();
      // A browser allows six connections to a host, which a few forgotten tabs would use up.
      if (document.hidden) return;
      stream = new EventSource(`${API}/events?changes=true`);
      stream.onopen = () => setLive(true);
      stream.addEventListener("change", () => void refresh());
      stream.onerror = () => {
        close();
        setLive(false);
        void refresh();
        retry = setTimeout(open, RECONNECT_MS);
      };
    }

    open();
    document.addEventListener("visibilitychange", open);
    return () => {
      document.removeEventListener("visibilitychange", open);
      close();
    };
  }, []);

  return live;
}
