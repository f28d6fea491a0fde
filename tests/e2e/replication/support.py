from harness import COPY_AT_ONCE, eventually


def start(lab, kind, *flags, **options):
    return lab.of_kind(kind, *COPY_AT_ONCE, *flags, **options)


def start_replica(lab, kind, primary, *flags):
    replica = start(lab, kind, "--replicaof", primary.host, primary.port, *flags)
    wait_caught_up(replica, primary)
    return replica


def wait_caught_up(replica, primary):
    wanted = primary.info("replication")["master_repl_offset"]

    def caught_up():
        info = replica.info("replication")
        assert info["master_link_status"] == "up" and info["master_port"] == primary.port, info
        assert info["master_replid"] == primary.info("replication")["master_replid"], info
        return info["slave_repl_offset"] >= wanted

    eventually(caught_up, what=f"{replica} to catch up with {primary}")


def write_some(server, label):
    """Strings, sets and expiry in two databases, by plain commands, a transaction, and commands that involve chance."""
    for db in (3, 0):
        client = server.client(db=db)
        client.mset({f"{label}:{number}": number for number in range(200)})
        client.set(f"{label}:large", label * 50_000, ex=1000)
        client.sadd(f"{label}:set", *range(600), "text")
        client.spop(f"{label}:set", 5)
        client.pipeline().incr("counter").append("log", label).delete(f"{label}:7").execute()


def contents(server):
    found = {}
    for db in (0, 3):
        client = server.client(db=db)
        for key in client.keys():
            value = client.smembers(key) if key.endswith(":set") else client.get(key)
            found[db, key] = value, client.execute_command("PEXPIRETIME", key)
    return found


def assert_same(replica, primary):
    wait_caught_up(replica, primary)
    assert contents(replica) == contents(primary) != {}


def syncs(server):
    """How many full copies and how many resumptions it has served."""
    stats = server.info("stats")
    return stats["sync_full"], stats["sync_partial_ok"]
