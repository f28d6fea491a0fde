import { url } from "../api/client";
import type { Group, Node } from "../api/types";

export const primaryOf = (group: Group) => group.nodes.find((node) => node.role === "primary");
export const replicasOf = (group: Group) => group.nodes.filter((node) => node.role === "replica");

export type Placed = Pick<Node, "host" | "zone">;
export const placeOf = ({ host, zone }: Placed) => (zone ? `${host}, zone ${zone}` : host);

// The console's addresses for these match the API's, so each serves as both.
export const groupPath = (name: string) => url`/groups/${name}`;
export const nodePath = (id: string) => url`/nodes/${id}`;
export const hostPath = (name: string) => url`/hosts/${name}`;
export const clusterPath = (name: string) => url`/clusters/${name}`;
export const jobPath = (id: string) => url`/jobs/${id}`;
export const failoverPath = (id: string) => url`/failovers/${id}`;
