"""The harness's faults are what they claim to be, so that a test which survives one has shown something."""

import os
import time

import psutil
import pytest

from harness import OK, PONG, eventually
from harness.disk import DiskFault, bad_disk
from harness.throttle import Throttle


@pytest.fixture
def pair(lab, network):
    """A stock primary and its replica, each on a machine."""
    primary = lab.peer("debian", "--repl-diskless-sync-delay", 0, on=network.add_machine())
    replica = lab.replica(primary, kind="debian", on=network.add_machine())
    assert is_replicated(primary, 30)
    return primary, replica


def is_replicated(primary, seconds, value="v"):
    return primary.pipeline([("SET", "k", value), ("WAIT", 1, int(seconds * 1000))]) == [OK, 1]


def test_a_machine_without_power_says_nothing_and_comes_back_without_its_connections(network, pair):
    primary, replica = pair
    with primary.raw(timeout=0.2) as client:
        network.power_off(primary)
        assert not primary.running
        with pytest.raises(TimeoutError):
            client.read()
        with pytest.raises(TimeoutError):
            primary.raw(timeout=0.2)
        assert replica.info("replication")["master_link_status"] == "up"
        network.power_on(primary)
        client.socket.settimeout(30)
        with pytest.raises(ConnectionResetError):
            client.call("PING")
    assert primary.call("PING") == PONG


def test_cuts_and_losses_are_silent_and_spare_the_test(network, pair):
    primary, replica = pair
    for begin, end in [
        (network.cut_all, network.heal_all),
        (lambda: network.lose_packets(1, replica), lambda: network.lose_packets(0, replica)),
    ]:
        begin()
        assert not is_replicated(primary, 0.1)
        assert replica.info("replication")["master_link_status"] == "up"
        end()
        assert is_replicated(primary, 30)


def test_distance_delays_what_passes_between_machines_and_harms_none_of_it(network, pair):
    primary, replica = pair
    network.add_distance(0.02, jitter=0.01)
    began = time.monotonic()
    assert is_replicated(primary, 30)
    assert time.monotonic() - began >= 0.01
    value = os.urandom(2_000_000)
    assert is_replicated(primary, 30, value) and replica.call("GET", "k") == value


@pytest.mark.parametrize("fault, complaint", [(DiskFault.FULL, "No space left"), (DiskFault.READ_ONLY, "Read-only")])
def test_a_bad_disk_refuses_writes_until_it_is_mended(lab, faulty_disk, fault, complaint):
    node = lab.node(env=faulty_disk)
    with bad_disk(node, fault):
        assert node.call("SAVE") != OK
        node.wait_for_log(complaint)
    assert node.call("SAVE") == OK


def test_a_slow_disk_takes_half_a_second_to_sync(lab, faulty_disk):
    node = lab.node("--appendonly", "yes", "--appendfsync", "always", env=faulty_disk)
    with bad_disk(node, DiskFault.SLOW_SYNCS):
        began = time.monotonic()
        assert node.call("SET", "k", "v") == OK
        assert time.monotonic() - began >= 0.5


def test_a_throttled_process_is_stopped_and_then_let_go(node):
    with Throttle(node, paused=60, period=61):
        eventually(lambda: psutil.Process(node.pid).status() == psutil.STATUS_STOPPED)
    assert node.call("PING") == PONG
