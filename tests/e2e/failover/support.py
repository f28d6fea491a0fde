from harness import eventually


def named_port(sentinel, group="g"):
    reply = sentinel.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", group)
    return int(reply[1]) if isinstance(reply, list) else None


def outcome(connection):
    """The next reply, or None if the server closes the connection instead."""
    try:
        return connection.read()
    except ConnectionError:
        return None


def switch_over(fleet, **options):
    old = fleet.primary("g")
    fleet.api.wait_job(fleet.api.post("/groups/g/switchover", **options))
    return fleet.wait_new_primary("g", old)


def wait_whole(fleet):
    """Until every node is in sync in its present run, as the primary itself sees it."""

    def whole():
        infos = [node.info("replication") for node in fleet.nodes]
        primaries = [info for info in infos if info["role"] == "master"]
        assert len(primaries) == 1, infos
        primary = primaries[0]
        assert all(info is primary or info["master_link_status"] == "up" for info in infos), infos
        assert all(info.get("group_epoch") == primary["group_epoch"] for info in infos), infos
        return primary["in_sync_nodes"] == len(infos)

    eventually(whole, 60, "the group to be whole")
    fleet.wait_in_sync("g")
