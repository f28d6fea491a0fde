"""Random commands get the replies and events that Redis gives, and leave the same data."""

import contextlib

import pytest

from e2e.differential.family import all_families
from e2e.differential.pair import Mismatch, Pair
from e2e.differential.sequences import ROUNDS, make_sequence


@pytest.mark.parametrize("protocol", [2, 3], ids=["resp2", "resp3"])
@pytest.mark.parametrize("family", all_families(), ids=lambda family: family.name)
def test_same_as_redis(lab, family, protocol):
    redis, node = lab.peer("redis"), lab.node()
    mismatches = {}
    for number in range(ROUNDS):
        sequence = make_sequence(family, f"{protocol}/{number}")
        with contextlib.closing(Pair(node, redis, protocol)) as pair:
            try:
                pair.run(sequence)
            except Mismatch as mismatch:
                mismatches.setdefault(mismatch.subject, f"{mismatch}\n  in sequence {sequence.label}")
    if mismatches:
        pytest.fail("\n".join(mismatches.values()), pytrace=False)
