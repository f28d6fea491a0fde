from typing import Mapping, Sequence

from harness import Fleet, Server, eventually


def wait_until_whole(fleet: Fleet, groups: Mapping[str, Sequence[Server]]) -> None:
    """By the nodes' own word and by the topology. Raises RuntimeError if a process has ended."""

    def is_whole() -> bool:
        for process in (*fleet.sentinels, fleet.clusterd, *fleet.nodes):
            if not process.running:
                raise RuntimeError(f"{process.name} ended by itself:\n{process.log()[-2000:]}")
        for name, nodes in groups.items():
            infos = [node.info("replication") for node in nodes]
            assert sum(info.get("master_link_status") == "up" for info in infos) == len(nodes) - 1, name
            assert any(info.get("in_sync_nodes") == len(nodes) for info in infos), name
            fleet.wait_in_sync(name, timeout=0)
        return all(sentinel.info()["sentinel_has_majority"] for sentinel in fleet.sentinels)

    eventually(is_whole, 60, "the cluster to heal")
