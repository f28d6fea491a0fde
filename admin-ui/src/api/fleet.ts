// Each view asks for the part of the fleet that it shows, so what it reads does not grow with the fleet.
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { asking, url } from "./client";
import { get, POLL_MS, useNamedPages, useResource, type CountedPage, type Page } from "./queries";
import type { Cluster, FleetSummary, Group, GroupSummary, Health } from "./types";

const NAMES_OFFERED = 100;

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

export const useSummary = () => useResource<FleetSummary>("/summary");

export function useHealth(query: { group?: string; limit?: number }) {
  return useResource<Health>(asking("/health", query), { keepPrevious: true });
}

/** A list of one group or none, since a group that has gone is no error. */
export const useGroup = (query: { name: string } | { node: string }) =>
  useResource<CountedPage<Group>>(asking("/groups", query));

export const useGroupSummaries = (query: GroupQuery) =>
  useResource<CountedPage<GroupSummary>>(asking("/summary/groups", query), { keepPrevious: true });

export const useGroupPages = (query: GroupQuery, enabled = true) =>
  useNamedPages<Group>(asking("/groups", query), enabled);
export const useGroupSummaryPages = (query: GroupQuery, enabled = true) =>
  useNamedPages<GroupSummary>(asking("/summary/groups", query), enabled);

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
  const page = useVersioned<CountedPage<GroupSummary>>(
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
