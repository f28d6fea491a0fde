import type { ReactNode } from "react";
import { ApiError } from "../api/client";
import { usePages } from "../api/queries";
import { useHasRole, useSession } from "../api/session";
import type { Role } from "../api/types";
import { sentence, timeOfDay } from "../lib/format";
import { Notice } from "./Status";

interface Query<Data> {
  data: Data | undefined;
  error: Error | null;
  dataUpdatedAt: number;
  refetch: () => Promise<unknown>;
}

/** Shows a query's data, or that it is loading or has failed. Data that can no longer be refreshed stays, marked. */
export function Loaded<Data>({ query, children }: { query: Query<Data>; children: (data: Data) => ReactNode }) {
  const { data, error } = query;
  if (data !== undefined) {
    // The shell's banner speaks for every view when the daemon itself is gone.
    const stale = error && !(error instanceof ApiError && error.status === 0);
    return (
      <>
        {stale && (
          <Notice tone="warning">
            <strong>Stale since {timeOfDay(query.dataUpdatedAt)}.</strong> {sentence(error.message)}
          </Notice>
        )}
        {children(data)}
      </>
    );
  }
  if (!error) return <Loading />;
  return (
    <Notice tone="critical">
      <strong>This could not be loaded.</strong> {sentence(error.message)}{" "}
      <button className="small" onClick={() => void query.refetch()}>
        Try again
      </button>
    </Notice>
  );
}

export function Loading() {
  return (
    <p className="loading" role="status">
      Loading…
    </p>
  );
}

export function Paged<Item>({ path, children }: { path: string; children: (items: Item[]) => ReactNode }) {
  const query = usePages<Item>(path);
  return (
    <>
      <Loaded query={query}>{children}</Loaded>
      <ShowMore query={query} />
    </>
  );
}

interface PagedQuery {
  hasNextPage: boolean;
  isFetchingNextPage: boolean;
  fetchNextPage: () => Promise<unknown>;
}

export function ShowMore({ query }: { query: PagedQuery }) {
  if (!query.hasNextPage) return null;
  return (
    <button className="more" disabled={query.isFetchingNextPage} onClick={() => void query.fetchNextPage()}>
      Show more
    </button>
  );
}

export function Restricted({ to, children }: { to: Role; children: ReactNode }) {
  const session = useSession();
  if (useHasRole(to)) return children;
  return (
    <Notice tone="neutral">
      <strong>This needs the {to} role.</strong> Your token, {session.name}, has the {session.role} role.
    </Notice>
  );
}
