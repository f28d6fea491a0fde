// A group's durability, detection and reads, which depend on each other.
import { useState } from "react";
import type { Group } from "../../api/types";
import { Select } from "../../components/Fields";
import { Notice } from "../../components/Status";

export type Modes = Pick<Group, "durability" | "detection" | "reads">;

const HINTS: { [Mode in keyof Modes]: Record<Modes[Mode], string> } = {
  durability: {
    sync: "A reply waits for the replicas in sync, so a failover loses no acknowledged write.",
    async: "Replies leave at once, as in Redis. A failover can lose the latest writes.",
  },
  detection: {
    adaptive: "A node is suspected once it has been silent for much longer than its links usually take.",
    fixed: "A node is suspected once it has been silent for the whole of the group’s timeout.",
  },
  reads: {
    confirmed: "Each read waits for a round trip to the replicas, and relies on no clock.",
    leased: "Most reads are answered at once. The nodes’ clocks must run at about the same rate.",
  },
};

/** `chosen` is what to send, and `shown` what the group will then have. */
export function useModes(present: Modes) {
  const [picked, setPicked] = useState<Partial<Modes>>({});
  const { reads, ...rest } = picked;
  const durability = picked.durability ?? present.durability;
  const becomesAsync = durability === "async" && present.durability !== "async";
  const chosen: Partial<Modes> = durability === "async" ? rest : picked;
  const shown: Modes = {
    durability,
    detection: picked.detection ?? (becomesAsync ? "fixed" : present.detection),
    reads: durability === "async" ? "confirmed" : (reads ?? present.reads),
  };
  return { chosen, shown, pick: (mode: keyof Modes, value: string) => setPicked({ ...picked, [mode]: value }) };
}

export function ModeFields({ shown, pick }: ReturnType<typeof useModes>) {
  const field = <Mode extends keyof Modes>(mode: Mode, label: string) => (
    <Select
      label={label}
      hint={HINTS[mode][shown[mode]]}
      options={Object.keys(HINTS[mode])}
      value={shown[mode]}
      onChange={(value) => pick(mode, value)}
    />
  );
  return (
    <>
      {field("durability", "Durability")}
      {field("detection", "Detection")}
      {shown.durability === "sync" && field("reads", "Reads")}
      {shown.durability === "async" && shown.detection === "adaptive" && (
        <Notice tone="warning">In an async group, a wrong suspicion can lose writes.</Notice>
      )}
    </>
  );
}
