import { Link } from "wouter";
import { hostPath, placeOf, type Placed } from "../lib/fleet";

/** A link to the host of a node or sentinel, with its zone. */
export function Place({ of }: { of: Placed }) {
  return <Link href={hostPath(of.host)}>{placeOf(of)}</Link>;
}
