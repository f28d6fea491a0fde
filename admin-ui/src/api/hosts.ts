import { useQuery } from "@tanstack/react-query";
import { asking, url, withQuery } from "./client";
import { get, useNamedPages, useResource, type CountedPage, type Page } from "./queries";
import type { Host, Resilience, Spare } from "./types";

/** A host or zone whose loss is imagined. */
export interface Suspect {
  kind: "host" | "zone";
  name: string;
}

/** A `zone` of "" gives the hosts that are in none. */
export const useZoneHosts = (zone: string, query: { search: string; limit: number }) =>
  useNamedPages<Host>(withQuery(asking("/hosts", { ...query, order: "worst" }), url`zone=${zone}`));

export const useHostCount = (search: string) =>
  useResource<CountedPage<Host>>(asking("/hosts", { search, limit: 1 }), { keepPrevious: true }).data?.total;

export const useZones = () => useResource<Resilience>("/resilience?scope=zones&limit=0");

export const useResilience = (suspect: Suspect | undefined) =>
  useResource<Resilience>(asking("/resilience", suspect ? { [suspect.kind]: suspect.name } : {}), {
    enabled: suspect !== undefined,
  });

/** Undefined until it is known. Each form that opens asks anew. */
export function useHasSpares() {
  const { data, isError } = useQuery({
    queryKey: ["has spares"],
    queryFn: () => get<Page<Spare>>("/spares"),
    gcTime: 0,
  });
  return isError ? false : data?.items.some((spare) => spare.state === "ready");
}
