import {
  infiniteQueryOptions,
  keepPreviousData,
  QueryCache,
  QueryClient,
  useInfiniteQuery,
  useQuery,
} from "@tanstack/react-query";
import { ApiError, send, url, withQuery } from "./client";

/** What every list answers. OpenAPI has no generic types, so its document spells this out for each list. */
export interface Page<Item> {
  items: Item[];
  next_cursor: string | null;
}

export interface CountedPage<Item> extends Page<Item> {
  total: number;
}

export const SESSION_KEY = ["session"];
/** Keys of what the change stream announces, and of what only polling finds. */
export const STATE = "state";
const FIGURES = "figures";
export const POLL_MS = 2000;

export const queryClient: QueryClient = new QueryClient({
  defaultOptions: {
    // The daemon is often on this machine, where the browser's idea of being offline means nothing.
    queries: { retry: false, networkMode: "always", staleTime: 500 },
    mutations: { networkMode: "always" },
  },
  queryCache: new QueryCache({
    onError(error) {
      if (error instanceof ApiError && error.status === 401) queryClient.setQueryData(SESSION_KEY, null);
    },
  }),
});

export const get = <Reply>(path: string) => send<Reply>({ method: "GET", path });

/** With `keepPrevious`, the answer for the last path stays in view until that for a new one arrives. */
export function useResource<Reply>(path: string, { keepPrevious = false, enabled = true } = {}) {
  return useQuery({
    queryKey: [STATE, path],
    queryFn: () => get<Reply>(path),
    refetchInterval: POLL_MS,
    enabled,
    placeholderData: keepPrevious ? keepPreviousData : undefined,
  });
}

export function useFigures<Reply>(path: string, everyMs: number | false = POLL_MS, enabled = true) {
  return useQuery({ queryKey: [FIGURES, path], queryFn: () => get<Reply>(path), refetchInterval: everyMs, enabled });
}

export function pagesOf<Reply extends Page<unknown>>(path: string) {
  return infiniteQueryOptions({
    queryKey: [STATE, "pages", path],
    queryFn: ({ pageParam }) => get<Reply>(pageParam ? withQuery(path, url`cursor=${pageParam}`) : path),
    initialPageParam: "",
    getNextPageParam: (page) => page.next_cursor,
    refetchInterval: POLL_MS,
  });
}

export function usePages<Item>(path: string) {
  return useInfiniteQuery({ ...pagesOf<Page<Item>>(path), select: (data) => data.pages.flatMap((page) => page.items) });
}

/** For a list that is ordered by state, where an item whose state changes between two pages can be on both. */
export function useNamedPages<Item extends { name: string }>(path: string, enabled = true) {
  return useInfiniteQuery({
    ...pagesOf<CountedPage<Item>>(path),
    enabled,
    placeholderData: keepPreviousData,
    select({ pages }) {
      const items = pages.flatMap((page) => page.items);
      return { items: [...new Map(items.map((item) => [item.name, item])).values()], total: pages[0]?.total ?? 0 };
    },
  });
}
