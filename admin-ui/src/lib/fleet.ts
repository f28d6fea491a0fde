import { url } from "../api/client";
import type { Group } from "../api/types";

export const primaryOf = (group: Group) => group.nodes.find((node) => node.role === "primary");
export const replicasOf = (group: Group) => group.nodes.filter((node) => node.role === "replica");

// The console's addresses for these match the API's, so each serves as both.
export const groupPath = (name: string) => url`/groups/${name}`;
export const nodePath = (id: string) => url`/nodes/${id}`;
export const clusterPath = (name: string) => url`/clusters/${name}`;
export const jobPath = (id: string) => url`/jobs/${id}`;
export const failoverPath = (id: string) => url`/failovers/${id}`;
