"""Faults of the sentinels themselves, under a client that keeps writing."""

from e2e.failover.support import named_port
from harness import eventually, program
from harness.writer import Writer


def test_clients_work_with_every_sentinel_down_and_failover_returns_with_them(fleet):
    old = fleet.create_group("g", 3, down_after_ms=500)[0]
    with Writer(fleet.sentinel_addresses, "g") as writer:
        for sentinel in fleet.sentinels:
            sentinel.kill()
        started = writer.times[-1]
        eventually(lambda: writer.times[-1] > started + 1.5, what="writes to go on well past down_after_ms")
        for sentinel in fleet.sentinels:
            sentinel.start()
        eventually(lambda: all(named_port(sentinel) == old.port for sentinel in fleet.sentinels))
        old.kill()
        new = fleet.wait_new_primary("g", old)
        writer.wait_for_progress()
    assert writer.lost_on(new) == []


def test_a_primary_that_died_while_the_sentinels_were_down_is_replaced(fleet):
    old = fleet.create_group("g", 3)[0]
    old.call("SET", "k", "v")
    for process in [*fleet.sentinels, old]:
        process.kill()
    for sentinel in fleet.sentinels[1:]:
        sentinel.start()
    assert fleet.wait_new_primary("g", old).call("GET", "k") == b"v"


def test_the_primary_dies_together_with_the_first_sentinel(fleet):
    old = fleet.create_group("g", 3)[0]
    with Writer(fleet.sentinel_addresses, "g") as writer:
        fleet.sentinels[0].kill()
        old.kill()
        new = fleet.wait_new_primary("g", old)
        writer.wait_for_progress()
    assert writer.lost_on(new) == []


def test_failover_works_after_every_sentinel_has_been_replaced(lab, fleet):
    old = fleet.create_group("g", 3)[0]
    live = list(fleet.sentinels)
    for leaving in fleet.sentinels:
        leaving_id = leaving.call("SENTINEL", "MYID").decode()
        leaving.kill()
        live.remove(leaving)
        port = lab.port()
        peers = ",".join([*(sentinel.address for sentinel in live), f"127.0.0.1:{port}"])
        live.append(lab.server("sentinel", program("redoubt-sentinel"), "--peers", peers, port=port, env=fleet.env))
        eventually(lambda: fleet.api.post("/sentinels", address=live[-1].address, replaces=leaving_id))
        eventually(lambda: named_port(live[-1]) == old.port, what="the newcomer to learn the topology")

    with Writer([(sentinel.host, sentinel.port) for sentinel in live], "g") as writer:
        old.kill()
        new = fleet.wait_new_primary("g", old)
        writer.wait_for_progress()
    assert writer.lost_on(new) == []


def test_a_client_that_missed_the_announcement_is_told_by_a_closed_connection(fleet):
    old = fleet.create_group("g", 3, down_after_ms=500)[0]
    with old.raw() as deaf:
        deaf.call("PING")
        old.freeze()
        new = fleet.wait_new_primary("g", old)
        old.thaw()
        assert deaf.socket.recv(1) == b""
    eventually(lambda: all(named_port(sentinel) == new.port for sentinel in fleet.sentinels))
