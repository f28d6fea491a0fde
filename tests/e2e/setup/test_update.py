"""What `redoubt host update` refuses."""

from e2e.setup.support import files_of, pids_of, refusal
from harness import eventually
from harness.hosts import CLUSTERD


def test_an_update_that_would_evict_keys_or_stop_writes_needs_force(new_host):
    host = new_host("a")
    host.init("--node-memory", "256mb")
    host.cli("group", "create", "main", f"{host.address}:6379")
    client = host.client()
    assert eventually(lambda: client.set("first", "x"))
    for key in range(200):
        client.set(key, "x" * 100_000)
    eventually(lambda: (host.api.get("/groups/main")["nodes"][0]["used_memory"] or 0) > 16 << 20)
    eventually(lambda: host.api.get("/hosts/a")["if_lost"]["stop_writes"] == 1)
    settings, pids = host.etc / "host/node.conf", pids_of(host)
    before = settings.read_text()

    assert "Group main needs" in refusal(host, "host", "update", "--node-memory", "16mb")
    said = refusal(host, "host", "update", "--node-memory", "200mb")
    assert "Writes stop until the services are back" in said and "--force" in said and "evict" not in said
    host.cli("host", "update")
    assert settings.read_text() == before and pids_of(host) == pids

    forced = host.run("host", "update", "--node-memory", "200mb", "--force")
    assert forced.returncode == 0 and "Writes stop" in forced.stderr, forced.stderr
    assert host.client().config_get("maxmemory") == {"maxmemory": str(200 << 20)}

    host.systemctl("stop", CLUSTERD)
    assert "The fleet cannot be asked" in refusal(host, "host", "update", "--node-memory", "16mb")


def test_a_host_is_not_renamed_to_a_name_in_use_or_away_from_its_mark(new_host):
    a, b = new_host("a"), new_host("b")
    b.join(a.init("--node-memory", "64mb")[0])
    eventually(lambda: [host["state"] for host in b.api.get("/hosts")["items"]] == ["up", "up"])
    before = files_of(b)
    assert "already named a" in refusal(b, "host", "update", "--host-name", "a", "--force")
    b.cli("host", "set", "b", "--maintenance", "on")
    assert "`redoubt host set b --maintenance off`" in refusal(b, "host", "update", "--host-name", "c", "--force")
    assert files_of(b) == before

    b.cli("host", "set", "b", "--maintenance", "off")
    b.cli("host", "update", "--host-name", "c")
    eventually(lambda: [host["name"] for host in a.api.get("/hosts")["items"]] == ["a", "c"])
