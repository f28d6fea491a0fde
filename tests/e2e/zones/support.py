"""Hosts on one machine: each is an address of loopback, and a member's host is the host of its address."""

from e2e.api.contract import CheckedApi
from harness import Machine

A, B, C, D = (Machine(f"127.0.0.{number}") for number in (11, 12, 13, 14))


def fleet_with_sentinels_on(lab, *machines):
    fleet = lab.fleet(sentinels=machines)
    fleet.api = CheckedApi(fleet)
    return fleet


def processes_on(fleet, machine):
    return [process for process in (*fleet.sentinels, *fleet.nodes) if process.host == machine.host]


def kill_host(fleet, machine):
    """Freezes everything first, so that no process outlives another for long enough to vote or confirm."""
    for process in processes_on(fleet, machine):
        process.freeze()
    for process in processes_on(fleet, machine):
        process.kill()


def findings(fleet, severity=None):
    """Without the one that a busy test machine may truly cause."""
    found = [each for each in fleet.api.get("/health")["findings"] if each["code"] != "sentinel_disk_slow"]
    return [each for each in found if severity in (None, each["severity"])]
