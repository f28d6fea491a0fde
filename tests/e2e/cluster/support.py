from harness import OK, as_dict, eventually
from harness.cluster import ClusterClient


class Shop:
    """A cluster of new groups, by default "a" with slots 0-8191 and "b" with the rest."""

    def __init__(self, fleet, groups=("a", "b"), nodes=2, name="shop", **settings):
        self.fleet = fleet
        self.api = fleet.api
        self.path = f"/clusters/{name}"
        self.groups = {group: fleet.create_group(group, nodes, **settings) for group in groups}
        self.api.post("/clusters", name=name, groups=list(groups))

    @property
    def nodes(self):
        return [node for nodes in self.groups.values() for node in nodes]

    def join(self, group, nodes=1, **settings):
        self.groups[group] = self.fleet.create_group(group, nodes, **settings)
        self.api.post(f"{self.path}/groups", group=group)
        return self.groups[group][0]

    def call(self, *words):
        with ClusterClient(self.nodes) as client:
            return client.call(*words)

    def owner(self, slot):
        return next(each["group"] for each in self.api.get(self.path)["slots"] if each["first"] <= slot <= each["last"])

    def primary_of(self, slot):
        return self.fleet.primary(self.owner(slot))

    def start_move(self, slots, to, **options):
        return self.api.post(f"{self.path}/migrations", slots=str(slots), to=to, **options)

    def move(self, slots, to, **options):
        return self.finish(self.start_move(slots, to, **options))

    def finish(self, job):
        """Lifts the job's bandwidth limit, and waits until every node knows the outcome."""
        self.api.request("PATCH", f"/jobs/{job['id']}", {"max_bytes_per_second": 0})
        finished = self.api.wait_job(job)
        self.wait_settled()
        return finished

    def wait_settled(self):
        def settled():
            infos = [cluster_info(node) for node in self.nodes if node.running]
            assert len({info["cluster_current_epoch"] for info in infos}) == 1, infos
            return all(info["cluster_outgoing_move"] == info["cluster_incoming_move"] == "none" for info in infos)

        eventually(settled, 60, "the nodes to agree")


def cluster_info(node):
    reply = node.call("CLUSTER", "INFO")
    assert isinstance(reply, bytes), reply
    return dict(line.split(":", 1) for line in reply.decode().splitlines())


def wait_phase(node, phase):
    def reached():
        info = cluster_info(node)
        assert phase in (info["cluster_outgoing_move"], info["cluster_incoming_move"]), info
        return True

    eventually(reached, 30, f"{node} to be {phase}")


def fill(node, keys, size=20):
    """Returns what it wrote."""
    values = {key: key.encode().ljust(size, b".") for key in keys}
    assert set(node.pipeline(("SET", key, value) for key, value in values.items())) == {OK}
    return values


def read(node, keys):
    return dict(zip(keys, node.pipeline(("GET", key) for key in keys)))


def stored_keys(node, slot):
    """Unlike COUNTKEYSINSLOT, this counts keys that the node hides."""
    figures = as_dict(node.call("CLUSTER", "USAGE", slot))[b"slots"]
    return figures[1] if figures else 0
