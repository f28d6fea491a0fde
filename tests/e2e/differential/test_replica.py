"""The same sequences leave each replica equal to its primary, to the millisecond of every deadline."""

import pytest

from e2e.differential.contents import differences, read_contents
from e2e.differential.family import all_families
from e2e.differential.sequences import ROUNDS, make_portable_sequence, play, prepare
from harness import COPY_AT_ONCE


@pytest.mark.parametrize("family", [it for it in all_families() if it.replicated], ids=lambda family: family.name)
def test_replica_equals_primary(lab, family):
    primary = lab.node(*COPY_AT_ONCE)
    replica = lab.replica(primary)
    for number in range(ROUNDS):
        sequence = make_portable_sequence(family, f"2/{number}")
        with primary.raw() as connection:
            prepare(connection, sequence)
            play(connection, sequence)
        with primary.raw() as connection:
            connection.call("SET", "last", "write")
            assert connection.call("WAIT", 1, 20_000) == 1
        report = differences(read_contents(replica), read_contents(primary))
        assert not report, f"{report}in sequence {sequence.label}"
    assert primary.info("stats")["sync_full"] == 1, "a second full copy would hide a broken stream"
