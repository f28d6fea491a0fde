import { useInfiniteQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { pagesOf, useFigures, type Page } from "../../api/queries";
import type { EventKind } from "../../api/types";
import { Empty } from "../../components/Layout";
import { Loaded, ShowMore } from "../../components/Loaded";
import { Notice, Tag } from "../../components/Status";
import { count, dateTime, sentence } from "../../lib/format";

interface HistoryPage<Item> extends Page<Item> {
  dropped_until: number | null;
  unreadable: string | null;
}

interface HistoryListProps<Item> {
  path: string;
  /** Shown only if the log has never had an entry. */
  empty: ReactNode;
  children: (items: Item[]) => ReactNode;
}

/** One log of the history. At its end it says whether older entries are missing. */
export function HistoryList<Item>({ path, empty, children }: HistoryListProps<Item>) {
  const query = useInfiniteQuery(pagesOf<HistoryPage<Item>>(path));
  return (
    <>
      <Loaded query={query}>
        {({ pages }) => {
          const items = pages.flatMap((page) => page.items);
          const end = query.hasNextPage ? undefined : pages.at(-1);
          const isWhole = !path.includes("?") && !end?.dropped_until && !end?.unreadable;
          return (
            <>
              {items.length > 0 ? children(items) : isWhole ? empty : <Empty title="Nothing matches" />}
              {end?.unreadable && (
                <Notice tone="warning">
                  <strong>Older entries cannot be read now.</strong> {sentence(end.unreadable)}
                </Notice>
              )}
              {end?.dropped_until != null && (
                <Notice tone="neutral">
                  Some entries from {dateTime(end.dropped_until)} or earlier have been dropped.
                </Notice>
              )}
            </>
          );
        }}
      </Loaded>
      <ShowMore query={query} />
    </>
  );
}

export function Repeats({ of }: { of: { count?: number; first_at?: number } }) {
  if (of.count === undefined || of.first_at === undefined) return null;
  return (
    <span className="muted">
      <Tag>{count(of.count)} times</Tag> since {dateTime(of.first_at)}
    </span>
  );
}

interface ApiDocument {
  paths: Record<string, Record<string, { operationId: string }>>;
  components: { schemas: { EventKind: { enum: EventKind[] } } };
}

/** The kinds that this daemon knows. */
export const useApiDocument = () => useFigures<ApiDocument>("/openapi.json", false).data;
