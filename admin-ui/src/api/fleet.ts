// Each view asks for the part of the fleet that it shows, so what it reads does not grow with the fleet.
import { keepPreviousData, useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { url } from "./client";
import { get, pagesOf, POLL_MS, useResource, type Page } from "./queries";
import type { Cluster, FleetSummary, Group, GroupSummary, Health } from "./types";

const NAMES_OFFERED = 100;

export interface GroupPage<Item> extends Page<Item> {
  total: number;
}

export interface GroupQuery {
  search?: string;
  name?: string;
  node?: string;
  cluster?: string;
  standalone?: boolean;
  healthy?: boolean;
  order?: "name" | "worst";
  limit?: number;
}

function asking(path: string, query: object): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  return `${path}?${given.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`).join("&")}`;
}

export const useSummary = () => useResource<FleetSummary>("/summary");

export function useHealth(query: { group?: string; limit?: number }) {
  return useResource<Health>(asking("/health", query), { keepPrevious: true });
}

/** A list of one group or none, since a group that has gone is no error. */
export const useGroup = (query: { name: string } | { node: string }) =>
  useResource<GroupPage<Group>>(asking("/groups", query));

export const useGroupSummaries = (query: GroupQuery) =>
  useResource<GroupPage<GroupSummary>>(asking("/summary/groups", query), { keepPrevious: true });

function useGroupList<Item extends { name: string }>(path: string, enabled: boolean) {
  return useInfiniteQuery({
    ...pagesOf<GroupPage<Item>>(path),
    enabled,
    placeholderData: keepPreviousData,
    select({ pages }) {
      // A group whose state changes between two pages can be on both.
      const items = pages.flatMap((page) => page.items);
      return { items: [...new Map(items.map((item) => [item.name, item])).values()], total: pages[0]?.total ?? 0 };
    },
  });
}

export const useGroupPages = (query: GroupQuery, enabled = true) =>
  useGroupList<Group>(asking("/groups", query), enabled);
export const useGroupSummaryPages = (query: GroupQuery, enabled = true) =>
  useGroupList<GroupSummary>(asking("/summary/groups", query), enabled);

/** For what follows from the topology alone: it is read again only once that has a new version. */
function useVersioned<Reply>(path: string) {
  const version = useSummary().data?.version;
  const { data, error, dataUpdatedAt, isFetching, refetch } = useQuery({
    queryKey: ["versioned", path],
    queryFn: async () => ({ version, reply: await get<Reply>(path) }),
    enabled: version !== undefined,
    staleTime: Infinity,
    gcTime: 0, // A form that opens later must not start from an old answer.
    placeholderData: keepPreviousData,
    refetchInterval: (query) => query.state.status === "error" && POLL_MS,
  });
  const outdated = data !== undefined && data.version !== version && !isFetching && !error;
  useEffect(() => {
    if (outdated) void refetch({ cancelRefetch: false });
  }, [outdated, dataUpdatedAt, refetch]);
  return { data: data?.reply, error, dataUpdatedAt, refetch };
}

export const useCluster = (name: string) => useVersioned<Cluster>(url`/clusters/${name}`);

/** The first names that match, and how many do in all. Undefined until they are known. */
export function useGroupNames(query: Omit<GroupQuery, "healthy" | "order" | "limit"> = {}) {
  const page = useVersioned<GroupPage<GroupSummary>>(
    asking("/summary/groups", { ...query, limit: NAMES_OFFERED }),
  ).data;
  return page && { names: page.items.map((group) => group.name), total: page.total };
}

/** Undefined for a node that has left the fleet. A list may name many nodes, so this is not polled. */
export function useNodeAddress(id: string) {
  const path = asking("/groups", { node: id });
  const { data } = useQuery({ queryKey: ["address", path], queryFn: () => get<Page<Group>>(path), staleTime: 60_000 });
  return data?.items[0]?.nodes.find((node) => node.id === id)?.address;
}
