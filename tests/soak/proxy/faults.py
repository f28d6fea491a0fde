"""Faults that take a primary or its slots from the proxy's clients. The seed picks each one's kind and victim."""

import random
from typing import Any, Callable, Mapping, Optional, Sequence

from harness import Fleet, Server, eventually
from harness.network import Network

from ..faults import say, start_job
from ..healing import wait_until_whole
from .applications import SLOTS_PER_TAG, TAGS, Applications

CLUSTER = "soak"


class Faults:
    def __init__(
        self,
        fleet: Fleet,
        groups: Mapping[str, Sequence[Server]],
        network: Optional[Network],
        applications: Applications,
        seed: int,
    ) -> None:
        self.kinds: dict[str, Callable[[str], None]] = {"kill": self._kill}
        self.kinds |= {"silent host": self._cut_power} if network else {}
        self.kinds |= {"switchover": self._switch_over, "rolling restart": self._restart_in_turn, "move": self._move}
        self.during_moves = 0
        self._fleet = fleet
        self._groups = groups
        self._network = network
        self._applications = applications
        self._random = random.Random(seed)
        self._deck: list[str] = []
        self._job: Any = None

    def next_kind(self) -> str:
        """Each comes once before any comes again."""
        self._deck = self._deck or self._random.sample(list(self.kinds), len(self.kinds))
        return self._deck.pop()

    def strike(self, kind: str) -> None:
        """At a group that has slots. Returns once the cluster is whole."""
        group = self._owner_of(self._random.randrange(16384))
        if kind != "move" and self._random.random() < 0.25:
            self._move(group)
            self.during_moves += 1
        self.kinds[kind](group)
        if self._job:
            self._fleet.api.wait_job(self._job, timeout=60)
            self._job = None
        wait_until_whole(self._fleet, self._groups)

    def _owner_of(self, slot: int) -> str:
        ranges = self._fleet.api.get(f"/clusters/{CLUSTER}")["slots"]
        return next(str(each["group"]) for each in ranges if each["first"] <= slot <= each["last"])

    def _primary(self, group: str) -> Server:
        return eventually(lambda: self._fleet.primary(group))

    def _kill(self, group: str) -> None:
        victim, stays_away = self._primary(group), self._random.random() < 0.7
        say(f"kill {victim.name}, the primary of {group}" + ("" if stays_away else ", and start it at once"))
        victim.kill()
        if stays_away:
            self._applications.wait_for_progress()
        victim.start()

    def _cut_power(self, group: str) -> None:
        assert self._network
        victim = self._primary(group)
        say(f"cut the power of the host of {victim.name}, the primary of {group}")
        self._network.power_off(victim)
        self._applications.wait_for_progress()
        self._network.power_on(victim)

    def _switch_over(self, group: str) -> None:
        say(f"switch over {group}")
        self._fleet.api.wait_job(start_job(self._fleet, f"/groups/{group}/switchover"))

    def _restart_in_turn(self, group: str) -> None:
        """In the order of `redoubt group restart`. Half of the time, the primary is left to hand over by itself."""
        say(f"restart each node of {group}")
        primary = self._primary(group)
        for node in sorted(self._groups[group], key=lambda node: node is primary):
            if node is primary and self._random.random() < 0.5:
                self._switch_over(group)
            status = node.stop()
            assert status == 0, f"{node.name} exited with {status} on SIGTERM"
            node.start()
            wait_until_whole(self._fleet, self._groups)

    def _move(self, group: str) -> None:
        """The slots around one of the group's tags, or at times all that it has."""
        firsts = [index * SLOTS_PER_TAG for index in range(len(TAGS))]
        first = self._random.choice([slot for slot in firsts if self._owner_of(slot) == group])
        slots = "0-16383" if self._random.random() < 0.15 else f"{first}-{first + SLOTS_PER_TAG - 1}"
        to = self._random.choice(sorted(set(self._groups) - {group}))
        say(f"move slots {slots} to {to}")
        self._job = start_job(self._fleet, f"/clusters/{CLUSTER}/migrations", slots=slots, to=to)
