import socket

import pytest

from e2e.cluster.support import Shop
from harness import OK, Error, Machine, eventually
from harness.cluster import tag_in

V6 = Machine("::1")


def test_a_fleet_on_ipv6_moves_slots_and_fails_over(lab):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    fleet = lab.fleet(sentinels=[V6] * 3, clusterd_on=V6)
    shop, key = Shop(fleet, nodes=[V6] * 2), tag_in(100)
    assert shop.call("SET", key, "v") == OK
    shop.move(100, "b")
    old = fleet.primary("b")
    old.kill()
    new = fleet.wait_new_primary("b", old)
    assert new.call("GET", key) == b"v"
    eventually(lambda: fleet.primary("a").call("GET", key) == Error(f"MOVED 100 ::1:{new.port}"))
    for sentinel in fleet.sentinels:
        eventually(lambda: sentinel.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "b") == [b"::1", b"%d" % new.port])
