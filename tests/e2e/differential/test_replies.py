"""Random commands get the replies and events that Redis gives, and leave the same data."""

import contextlib

import pytest

from e2e.differential.family import all_families
from e2e.differential.pair import Mismatch, Pair
from e2e.differential.sequences import ROUNDS, make_sequence

pytestmark = [
    pytest.mark.parametrize("protocol", [2, 3], ids=["resp2", "resp3"]),
    pytest.mark.parametrize("family", all_families(), ids=lambda family: family.name),
]


def compare(ours, redis, family, protocol, rounds):
    mismatches = {}
    for number in range(rounds):
        sequence = make_sequence(family, f"{protocol}/{number}")
        with contextlib.closing(Pair(ours, redis, protocol)) as pair:
            try:
                pair.run(sequence)
            except Mismatch as mismatch:
                mismatches.setdefault(mismatch.subject, f"{mismatch}\n  in sequence {sequence.label}")
    if mismatches:
        pytest.fail("\n".join(mismatches.values()), pytrace=False)


def test_same_as_redis(lab, family, protocol):
    compare(lab.node(), lab.peer("redis"), family, protocol, ROUNDS)


def test_same_as_redis_through_the_proxy(lab, family, protocol):
    """The group has no replica, which WAIT would count."""
    fleet = lab.fleet(sentinels=1)
    fleet.create_group("g", 1, down_after_ms=60_000)
    compare(fleet.start_proxy("g"), lab.peer("redis"), family, protocol, (ROUNDS + 1) // 2)
