from contextlib import contextmanager

from e2e.sentinel.support import Link, topology_of
from harness import eventually


@contextmanager
def link_to(fleet, server):
    link = Link(server, fleet.env["REDOUBT_FLEET_SECRET"])
    with link.connection, link.lines:
        yield link


def observation_of(fleet, sentinel):
    with link_to(fleet, sentinel) as link:
        link.send("Watch", format=2)
        return link.next("Observation")


def spares_of(fleet, sentinel=None):
    return {spare["address"]: spare for spare in observation_of(fleet, sentinel or fleet.sentinels[0])["spares"]}


def wait_spare(fleet, node, sentinel=None):
    """Until the sentinel lists the node's present run as a spare that answers, and has loaded its data."""
    run = node.info("server")["run_id"]

    def listed():
        spare = spares_of(fleet, sentinel).get(node.address)
        assert spare and spare.get("reachable") and spare["status"]["run"] == str(run), spare
        assert not spare["status"].get("group") and not spare["status"].get("loading"), spare
        return spare

    return eventually(listed, what=f"{node} to be a spare")


def standbys_of(fleet, sentinel):
    return {standby["address"]: standby for standby in observation_of(fleet, sentinel).get("standbys", [])}


def stored(fleet, sentinel=None):
    return topology_of(sentinel or fleet.sentinels[0], fleet.env["REDOUBT_FLEET_SECRET"])


def addresses_in(fleet, group):
    return {node["address"] for node in fleet.group(group)["nodes"]}


def readdress(server, port):
    """For its next start."""
    server.command[server.command.index("--port") + 1] = str(port)
    server.port = port
    server.address = f"{server.host}:{port}"
