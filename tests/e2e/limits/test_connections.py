"""At the client limit, or out of descriptors, clients are refused and the fleet's links are not."""

import contextlib
import http.client
import select
import socket

import pytest

from harness import OK, Error, Machine, eventually
from harness.cluster import tag_in

FULL = Error("ERR max number of clients reached")
LIMITS = {
    "maxclients": (Machine(), ("--maxclients", 5)),
    "descriptors": (Machine(prefix=("prlimit", "--nofile=96")), ()),
}


@pytest.fixture
def crowd():
    """Fills a server with clients, then adds silent connections by the hundred. Returns a client that got in."""
    with contextlib.ExitStack() as stack:

        def fill(server):
            first = stack.enter_context(server.raw())
            while stack.enter_context(server.raw()).call("PING") != FULL:
                pass
            for _ in range(100):
                stack.enter_context(server.raw())
            assert server.call("PING") == FULL
            return first

        yield fill


@pytest.mark.parametrize("machine, flags", LIMITS.values(), ids=LIMITS)
def test_full_nodes_are_adopted_replicate_save_and_move_slots(lab, crowd, machine, flags):
    fleet = lab.fleet(sentinels=1)
    nodes = [fleet.start_node(*flags, on=machine) for _ in range(3)]
    primary, replica, target = map(crowd, nodes)
    fleet.api.post("/groups", name="a", nodes=[node.address for node in nodes[:2]])
    fleet.api.post("/groups", name="b", nodes=[nodes[2].address])
    fleet.wait_in_sync("a")
    fleet.api.post("/clusters", name="shop", groups=["a", "b"])
    key = tag_in(0, 100)
    assert primary.call("SET", key, "v") == primary.call("SAVE") == OK
    assert replica.call("DBSIZE") == 1
    fleet.api.wait_job(fleet.api.post("/clusters/shop/migrations", slots="0-100", to="b"))
    eventually(lambda: target.call("GET", key) == b"v")


@pytest.mark.parametrize("machine, flags", LIMITS.values(), ids=LIMITS)
def test_a_full_sentinel_takes_links_from_its_peers_and_from_clusterd_and_dials_nodes(lab, crowd, machine, flags):
    fleet = lab.fleet(sentinels=[machine] * 2, sentinel_flags=flags)
    crowd(fleet.sentinels[0])
    fleet.sentinels[1].restart()
    crowd(fleet.sentinels[1])
    fleet.clusterd.restart()
    eventually(lambda: fleet.api.get("/topology"))
    old, _ = fleet.create_group("g", 2)
    old.kill()
    assert fleet.wait_new_primary("g", old).call("SET", "k", "v") == OK


def test_a_cluster_daemon_that_is_out_of_descriptors_still_dials_its_sentinel(lab):
    fleet = lab.fleet(sentinels=1, clusterd_on=LIMITS["descriptors"][0])
    with contextlib.ExitStack() as stack:
        crowd = [stack.enter_context(socket.create_connection((fleet.clusterd.host, fleet.clusterd.port), 30)) for _ in range(150)]
        # Any one of them may get a descriptor that a file or an earlier client has just given up.
        refused = eventually(lambda: select.select(crowd[-20:], [], [], 0)[0])
        assert refused[0].recv(100).startswith(b"HTTP/1.1 503")
        fleet.sentinels[0].restart()

        def read_topology():
            asker = http.client.HTTPConnection(fleet.clusterd.address)
            asker.sock = crowd.pop(0)
            asker.request("GET", "/api/v1/topology", headers={"Authorization": f"Bearer {fleet.api.token}"})
            reply = asker.getresponse()
            reply.read()
            crowd.insert(0, asker.sock)
            return reply.status == 200

        eventually(read_topology)


def test_connections_that_never_begin_their_tls_handshake_keep_no_link_out(lab):
    fleet = lab.fleet(sentinels=1, tls=lab.certificates())
    nodes = [fleet.start_node(on=LIMITS["descriptors"][0]) for _ in range(2)]
    with contextlib.ExitStack() as stack:
        for _ in range(300):
            stack.enter_context(socket.create_connection((nodes[0].host, nodes[0].port)))
        fleet.api.post("/groups", name="g", nodes=[node.address for node in nodes])
        fleet.wait_in_sync("g", timeout=8)


@pytest.mark.parametrize("purpose", ["control", "replica"])
def test_link_requests_that_are_never_proved_give_way_and_keep_no_link_out(lab, purpose):
    fleet = lab.fleet(sentinels=1)
    nodes = [fleet.start_node(on=LIMITS["descriptors"][0]) for _ in range(2)]
    with contextlib.ExitStack() as stack:
        strangers = [stack.enter_context(nodes[0].raw())]
        for _ in range(150):
            assert isinstance(strangers[-1].call("REDOUBT", "LINK", 1, purpose, "node", "", "id", "run", "nonce"), list)
            strangers.append(stack.enter_context(nodes[0].raw()))
        assert strangers[100].read() == Error("ERR few file descriptors are left")
        fleet.api.post("/groups", name="g", nodes=[node.address for node in nodes])
        fleet.wait_in_sync("g")


def test_a_link_request_is_no_way_in_for_a_client(lab, crowd):
    node = lab.node("--maxclients", 2)
    admin = crowd(node)
    for request in [("REDOUBT", "LINK"), ("REDOUBT", "LINK", 1, "control", "clusterd", "", "id", "run", "nonce")]:
        with node.raw() as client:
            assert client.call(*request).code == "ERR"
            with pytest.raises(ConnectionError):
                client.call("PING")
    assert admin.call("CONFIG", "SET", "maxclients", 3) == OK
    eventually(lambda: node.info("stats")["rejected_connections"] > 100)
