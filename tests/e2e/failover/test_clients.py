"""Stock Sentinel clients, unmodified, write through a crash and a switchover."""

import sys

import pytest

from e2e.failover.support import switch_over, wait_whole
from harness import ROOT, eventually, js_command, require_redis_py, tool

CLIENTS = ROOT / "tests/clients"


def command_for(library, addresses):
    if library == "redis-py":
        require_redis_py(4)
        return [sys.executable, CLIENTS / "ride_through.py", "g", addresses]
    if library == "ruby":
        return [tool("ruby"), CLIENTS / "ride_through.rb", "g", addresses]
    return js_command("ride_through.js", library, "g", addresses)


@pytest.mark.parametrize("library", ["redis-py", "ioredis", "node-redis", "ruby"])
def test_rides_through_a_crash_and_a_switchover(lab, fleet, library):
    first = fleet.create_group("g", 3)[0]
    client = lab.spawn(library, command_for(library, fleet.peers))

    def acknowledged():
        return {line.encode() for line in client.log().split("\n")[:-1] if line.isdigit()}

    def keeps_writing():
        goal = len(acknowledged()) + 50
        client.wait_until(lambda: len(acknowledged()) >= goal, "to keep writing")

    keeps_writing()
    first.kill()
    fleet.wait_new_primary("g", first)
    keeps_writing()
    first.start()
    wait_whole(fleet)
    last = switch_over(fleet)
    keeps_writing()
    client.kill()
    assert acknowledged() <= set(eventually(lambda: last.call("SMEMBERS", "written")))
