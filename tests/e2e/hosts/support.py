import contextlib

from e2e.failover.support import wait_whole
from harness import eventually
from harness.writer import Writer

ALWAYS = ("--appendonly", "yes", "--appendfsync", "always")
# Far beyond any test's patience, so whatever mends in time was mended by adaptive detection.
ADAPTIVE_ONLY = {"detection": "adaptive", "down_after_ms": 600_000}


def create_group(fleet, machines, flags=(), **settings):
    """Returns the nodes in the order of their machines, but with the primary first if it has already changed."""
    nodes = fleet.create_group("g", machines, flags, **settings)
    wait_whole(fleet)
    primary = fleet.primary("g")
    return sorted(nodes, key=lambda node: node is not primary)


@contextlib.contextmanager
def losing_nothing(fleet):
    """Writes throughout. Afterwards the group must become whole, with every acknowledged write on every node."""
    with Writer(fleet.sentinel_addresses, "g", timeout=1, rest=0.001) as writer:
        yield writer
        wait_whole(fleet)
        writer.wait_for_progress()
    for node in fleet.nodes:
        eventually(lambda: writer.lost_on(node) == [], what=f"{node} to hold every acknowledged write")


def wait_for_drop(history, replica):
    """By the history, since the replica may be back before anyone has seen it missing."""
    eventually(
        lambda: any(replica.address in event["message"] for event in history.of_type("replica_out_of_sync")),
        what=f"{replica} to be dropped",
    )


def failover_from(fleet, old):
    """The latest explanation of why that node was replaced."""

    def explained():
        failovers = [each for each in fleet.api.get("/failovers")["items"] if each["outcome"] == "promoted"]
        return next((each for each in failovers if each["old_primary"] == old.address), None)

    return eventually(explained, what=f"the failover from {old} to be explained")


def passes_as_primary(fleet, node):
    return fleet.api.request("GET", f"/healthz/primary/{node.address}", base="").status == 200
