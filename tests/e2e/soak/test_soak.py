import contextlib

import pytest

from soak.gauges import DESCRIPTOR_ALLOWANCE, MEMORY_ALLOWANCE, Gauges
from soak.ledger import KINDS, Ledger
from soak.run import Plan, soak


def test_one_fault_of_each_kind_loses_nothing(lab):
    report = soak(lab, Plan(seconds=0, seed=1, groups=2))
    assert report.findings == []
    assert report.acknowledged > 1000 and all(report.faults.values())


@pytest.mark.parametrize(
    "held, complaint",
    [
        ("1 2", None),
        ("1 3 2", None),
        ("1 3", "lost acknowledged writes: [2]"),
        ("1 2 4", "holds writes that were refused or deleted: [4]"),
        ("1 2 3 3", "holds writes twice: [3]"),
        ("2 1", "holds writes out of order"),
    ],
)
def test_the_audit_can_fail(held, complaint):
    ledger = Ledger("key", KINDS["string"], acknowledged=[b"1", b"2"], in_doubt={b"3"})
    assert ledger.audit(held.encode()) == ([f"key {complaint}"] if complaint else [])


def test_the_gauges_can_fail(node):
    gauges = Gauges([node])
    with contextlib.ExitStack() as stack, pytest.raises(AssertionError, match="to give back"):
        for _ in range(2 * DESCRIPTOR_ALLOWANCE):
            stack.enter_context(node.raw()).call("PING")
        gauges.check(patience=0)
    gauges.check()
    node.call("SET", "k", b"x" * 2 * MEMORY_ALLOWANCE)
    with pytest.raises(AssertionError, match="to give back"):
        gauges.check(patience=0)
