"""redis-py, ioredis, node-redis and BullMQ, with retries and reconnection off, notice no fault but for a pause."""

import pytest

from soak.proxy.applications import TAGS, Applications
from soak.proxy.run import soak_proxy


def test_each_kind_of_fault_brings_no_error_and_no_reconnect_and_leaves_exact_counts(lab):
    report = soak_proxy(lab, faults=10, seed=1)
    assert report.findings == [], report
    assert all(tally.faults >= 2 for tally in report.tallies.values()), report
    assert all(tally.counts["resumes"] for kind, tally in report.tallies.items() if kind != "move"), report
    assert report.total("stored replies") and report.total("resent"), report


def test_the_checks_can_fail(lab):
    fleet = lab.fleet(sentinels=1)
    (node,) = fleet.create_group("g", 1)
    proxy = fleet.start_proxy("g")
    applications = Applications(lab, proxy)
    *meddled_with, spared = applications.each
    for application in meddled_with:
        node.call("INCR", f"{TAGS[0]}:{application.library}:incr")
        assert application.process.wait() == 1
        with pytest.raises(RuntimeError, match="AssertionError"):
            application.catch_up()

    applications.each = [spared]
    applications.stop()
    assert applications.audit(node.call) == []
    node.call("INCR", f"{TAGS[0]}:{spared.library}:id")
    assert len(applications.audit(node.call)) == 1
