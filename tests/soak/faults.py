"""One fault at a time, some of them during a slot move. The seed picks each one's kind, victim and length."""

import random
import time
from typing import Any, Optional, Sequence

from harness import Fleet, eventually
from harness.disk import DiskFault, bad_disk
from harness.network import Network
from harness.server import Listener

DOWN_AFTER_MS = 1000
SLOTS_PER_MOVE = 2048
# The roles that a fault picks its victim from.
NODES = ("primary", "primary", "primary", "replica")
ON_MACHINES = (*NODES, "sentinel")
EVERY_ROLE = (*ON_MACHINES, "clusterd")


def say(text: str) -> None:
    print(f"{time.strftime('%H:%M:%S')}  {text}", flush=True)


def start_job(fleet: Fleet, path: str, **fields: object) -> dict[str, Any]:
    return eventually(lambda: dict(fleet.api.post(path, **fields)))


class Faults:
    def __init__(self, fleet: Fleet, groups: list[str], network: Optional[Network], seed: int) -> None:
        self.kinds = {"kill": self._kill, "restart": self._restart, "freeze": self._freeze}
        self.kinds |= {"switchover": self._switch_over, "move": self._move, "bad disk": self._spoil_disk}
        if network:
            self.kinds |= {"partition": self._partition, "silent host": self._cut_power}
            self.kinds["lossy link"] = self._lose_packets
        self.counts = dict.fromkeys(self.kinds, 0)
        self._fleet = fleet
        self._groups = groups
        self._network = network
        self._random = random.Random(seed)
        self._deck: list[str] = []
        self._job: Any = None
        # They live from start to end, so that no restart hides a slow leak.
        self._survivors: list[Listener] = [fleet.sentinels[0], fleet.nodes[0]]

    def strike(self) -> None:
        """Returns once the fault is over, and any move has ended."""
        self._deck = self._deck or self._random.sample(list(self.kinds), len(self.kinds))
        kind = self._deck.pop()
        if kind != "move" and self._random.random() < 0.35:
            self._move()
        self.kinds[kind]()
        self.counts[kind] += 1
        if self._job:
            self._fleet.api.wait_job(self._job, timeout=60)
            self._job = None

    def _victim(self, what: str, ends: bool = False, roles: Sequence[str] = ON_MACHINES) -> Listener:
        role = self._random.choice(roles)
        group, place = self._random.choice(self._groups), self._random.randrange(6)
        candidates: dict[str, list[Listener]] = {
            "primary": [self._fleet.primary(group)],
            "replica": [*self._fleet.replicas(group)],
            "sentinel": [*self._fleet.sentinels],
            "clusterd": [self._fleet.clusterd],
        }
        victim = candidates[role][place % len(candidates[role])]
        if ends and victim in self._survivors:
            return self._victim(what, ends, roles)
        say(f"{what} {victim.name}" + (f", a {role} of {group}" if role in ("primary", "replica") else ""))
        return victim

    def _last(self) -> None:
        """Lets the fault go on, sometimes for too short a time to be noticed."""
        time.sleep(self._random.uniform(0.2, 2.5) * DOWN_AFTER_MS / 1000)

    def _kill(self) -> None:
        victim = self._victim("kill", ends=True, roles=EVERY_ROLE)
        victim.kill()
        self._last()
        victim.start()

    def _restart(self) -> None:
        victim = self._victim("restart", ends=True, roles=EVERY_ROLE)
        status = victim.stop()
        assert status == 0, f"{victim.name} exited with {status} on SIGTERM"
        victim.start()

    def _freeze(self) -> None:
        victim = self._victim("freeze")
        victim.freeze()
        self._last()
        victim.thaw()

    def _partition(self) -> None:
        assert self._network
        victim = self._victim("cut off")
        self._network.cut(victim, self._random.choice([None, None, self._fleet.sentinels]))
        self._last()
        self._network.heal(victim)

    def _cut_power(self) -> None:
        assert self._network
        victim = self._victim("cut the power of", ends=True)
        self._network.power_off(victim)
        self._last()
        self._network.power_on(victim)

    def _lose_packets(self) -> None:
        assert self._network
        share = self._random.choice([0.01, 0.05, 0.3])
        what = f"lose {share:.0%} of the packets of"
        victim = self._victim(what) if self._random.random() < 0.7 else None
        if not victim:
            say(f"{what} every link")
        self._network.lose_packets(share, victim)
        self._last()
        self._network.lose_packets(0, victim)

    def _spoil_disk(self) -> None:
        fault = self._random.choice(list(DiskFault))
        refuses = fault in (DiskFault.FULL, DiskFault.READ_ONLY)
        # A sentinel that cannot write its vote exits, which the run would count as a crash.
        roles = NODES if refuses else ON_MACHINES
        with bad_disk(self._victim(f"bad disk ({fault.name.lower().replace('_', ' ')}) for", roles=roles), fault):
            self._last()
        if refuses and self._job:
            self._wait_for_move_or_refusal()

    def _wait_for_move_or_refusal(self) -> None:
        """A move is meant to fail when its target cannot store what it is given. Its keys are audited either way."""

        def ended() -> Any:
            job = self._fleet.api.get(f"/jobs/{self._job['id']}")
            return job if job["finished_at"] else None

        job: Any = eventually(ended, 60, "the move to end")
        assert job["state"] == "succeeded" or "cannot write its AOF" in str(job["error"]), job
        self._job = None

    def _switch_over(self) -> None:
        group = self._random.choice(self._groups)
        say(f"switch over {group}")
        self._fleet.api.wait_job(start_job(self._fleet, f"/groups/{group}/switchover"))

    def _move(self) -> None:
        first = self._random.randrange(16384 - SLOTS_PER_MOVE)
        ranges = self._fleet.api.get("/clusters/soak")["slots"]
        owner = next(each["group"] for each in ranges if each["first"] <= first <= each["last"])
        slots, to = f"{first}-{first + SLOTS_PER_MOVE - 1}", self._random.choice(sorted(set(self._groups) - {owner}))
        say(f"move slots {slots} to {to}")
        # Slow enough for a fault to meet it.
        path = "/clusters/soak/migrations"
        self._job = start_job(self._fleet, path, slots=slots, to=to, max_bytes_per_second=100_000)
