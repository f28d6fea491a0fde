import json
import os
import pty
import re
import subprocess

import pytest
import redis

from e2e.cli.support import environment, run_cli
from harness import ROOT, Background, eventually, program


def run(env, *words, status=0, **options):
    result = run_cli(env, *words, status=status, **options)
    return result.stdout if status in (0, 5) else result.stderr


@pytest.fixture
def redoubt(fleet):
    return lambda *words, **options: run(environment(fleet), *words, **options)


def all_commands(prefix=()):
    text = run({}, *prefix, "--help")
    yield prefix, text
    for name in re.findall(r"^  (\w+) ", text.partition("Subcommands:\n")[2].partition("\n\n")[0], re.MULTILINE):
        yield from all_commands((*prefix, name))


def test_every_command_has_an_example_and_is_in_the_manual():
    manual = (ROOT / "docs/cli.md").read_text()
    commands = dict(all_commands())
    assert len(commands) > 40
    for words, text in commands.items():
        assert re.search(r"Examples?:\n.*redoubt " + " ".join(words), text), words
        assert "`" + " ".join(words) in manual, words


def test_bash_completes_commands_and_options():
    def complete(*words):
        script = run({}, "completion", "bash") + 'COMP_WORDS=(redoubt "$@"); COMP_CWORD=$#; _redoubt; echo ${COMPREPLY[*]}'
        return subprocess.run(["bash", "-c", script, "bash", *words], capture_output=True, text=True).stdout.split()

    assert complete("do") == ["doctor"]
    assert complete("--json", "group", "sw") == ["switchover"]
    assert complete("group", "create", "g", "--du") == ["--durability"]


def test_exit_codes_tell_the_causes_apart(fleet, redoubt, lab):
    env = environment(fleet)
    assert "no group named 'x'" in redoubt("group", "show", "x", status=1)
    assert "whole number" in redoubt("group", "set", "x", "--quorum", "two", status=2)
    redoubt("group", status=2)
    assert "cannot reach" in redoubt("status", "--url", f"127.0.0.1:{lab.port()}", status=3)
    assert "no token" in run({"REDOUBT_URL": fleet.url}, "status", status=4)
    (lab.dir / "token").write_text(redoubt("token", "create", "v", "--role", "viewer").replace("\n", "\r\n"))
    assert "no groups yet" in redoubt("status", "--token-file", lab.dir / "token")
    assert "admin role" in run(env, "token", "list", "--token-file", lab.dir / "token", status=4)
    assert re.search(r"^v +viewer", redoubt("token", "list"), re.MULTILINE)
    redoubt("token", "revoke", "v")
    assert "/api/v1/tokens/v" in redoubt("audit")


def test_a_day_with_one_group(fleet, redoubt, lab):
    a, b, c = (fleet.start_node() for _ in range(3))
    assert a.address in redoubt("group", "create", "g", a.address, b.address, "--down-after-ms", 5000)
    redoubt("node", "add", "g", c.address, "--priority", 0)
    fleet.wait_in_sync("g")
    assert json.loads(redoubt("group", "list", "--json"))[0]["down_after_ms"] == 5000
    assert "maintenance" in redoubt("node", "set", c.address, "--maintenance", "on")
    assert re.search(rf"^{c.address} .* no: its priority is 0$", redoubt("group", "show", "g"), re.MULTILINE)
    assert not json.loads(redoubt("--json", "node", "set", c.address, "--maintenance", "off"))["maintenance"]
    assert "(succeeded)" in redoubt("group", "switchover", "g")
    fleet.wait_in_sync("g")
    assert re.search(rf"^g +\w+ +{b.address} +3/3", redoubt("status"), re.MULTILINE)

    redoubt("group", "config", "g", "slowlog-log-slower-than=0")
    assert "slowlog-log-slower-than 0\n" in redoubt("group", "config", "g")
    b.call("SET", "\x1b[2Jkey", "v")
    for text in (redoubt("node", "slowlog", b.address), redoubt("group", "keys", "g", "--sample-seconds", 1)):
        assert "\\x1b[2Jkey" in text and "\x1b" not in text
    assert re.search(rf"^{b.address} +g +primary", redoubt("node", "show", b.address), re.MULTILINE)
    assert [len(redoubt(noun, "list").splitlines()) for noun in ("node", "sentinel")] == [4, 4]
    with b.raw() as connection:
        connection.call("CLIENT", "SETNAME", "worker")
        assert "worker" in redoubt("node", "clients", b.address)

    follower = lab.spawn("events", [program("redoubt"), "events", "--follow", "--json"], environment(fleet))
    follower.wait_for_log("switchover")
    fleet.clusterd.kill()
    b.kill()
    fleet.clusterd.start()
    follower.wait_for_log('"type":"failover"')
    ids = [event["id"] for event in map(json.loads, re.findall(r"^\{.*\}$", follower.log(), re.MULTILINE)) if event["id"]]
    assert ids == list(range(ids[0], ids[-1] + 1))
    assert re.search(rf"^{a.address} +\d+ +yes", redoubt("explain", "g"), re.MULTILINE)
    eventually(lambda: f"Start {b.address} again" in redoubt("doctor"))
    redoubt("doctor", "--strict", status=5)
    a.kill()
    eventually(lambda: "CRITICAL: Group g is down" in redoubt("doctor", status=5))
    assert "--yes" in redoubt("group", "promote", "g", "--to", c.address, status=2)
    redoubt("group", "promote", "g", "--to", c.address, "--yes")
    assert a.address not in redoubt("node", "remove", a.address).partition("Group g:")[2]


def test_a_terminal_is_asked_first(fleet, redoubt):
    fleet.create_group("g", 1)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"\nyes\n")
    assert "nothing was changed" in redoubt("group", "delete", "g", stdin=terminal, status=1)
    assert fleet.group("g")
    assert "stop serving" in redoubt("group", "delete", "g", stdin=terminal)
    assert fleet.api.get("/groups")["items"] == []
    os.close(keyboard)
    os.close(terminal)


def test_clusters_and_jobs(fleet, redoubt):
    (a,), _ = fleet.create_group("a", 1), fleet.create_group("b", 1)
    a.client().mset({f"k{n}": "x" * 100 for n in range(200)})
    assert re.search(r"^a +16384 +0-16383", redoubt("cluster", "create", "c", "a"), re.MULTILINE)
    redoubt("cluster", "add", "c", "b")
    assert "would break" in redoubt("cluster", "readiness", "c", "--reset")
    assert re.search(r"^b +0 +12288", redoubt("cluster", "rebalance", "c", "--weight", "b=3", "--dry-run"), re.MULTILINE)
    move = ["cluster", "migrate", "c", "--slots", "0-9999", "--to", "b", "--max-bytes-per-second", 100]
    job = json.loads(redoubt(*move, "--no-wait", "--json"))["id"]
    assert "(paused)" in redoubt("job", "pause", job)
    redoubt("job", "limit", job, "--max-bytes-per-second", 0)
    redoubt("job", "resume", job)
    assert "100% of 10000 slots" in redoubt("job", "wait", job)
    assert job in redoubt("job", "list") and re.search(r"^b +10000", redoubt("cluster", "show", "c"), re.MULTILINE)
    assert "(succeeded)" in redoubt("cluster", "remove", "c", "b")
    redoubt("cluster", "delete", "c", "--force", "--yes")
    assert json.loads(redoubt("cluster", "list", "--json")) == [] and a.call("DBSIZE") == 200


def test_a_rolling_restart_renews_every_node_and_loses_nothing(fleet, redoubt, lab):
    nodes = fleet.create_group("g", 3)
    assert "no other node was restarted" in redoubt("group", "restart", "g", "--exec", "false", status=1)
    runs = {node.info()["run_id"] for node in nodes}
    writer = redis.Sentinel(fleet.sentinel_addresses, socket_timeout=10).master_for("g", socket_timeout=10)
    acknowledged = set()

    def write():
        eventually(lambda: writer.sadd("written", len(acknowledged)) is not None)
        acknowledged.add(str(len(acknowledged)).encode())

    with Background(write, rest=0.005):
        words = [program("redoubt"), "group", "restart", "g", "--exec", 'echo "please restart $REDOUBT_NODE;"']
        restart = lab.spawn("restart", words, environment(fleet))
        for node in nodes[1:] + nodes[:1]:
            restart.wait_for_log(f"please restart {node.address};")
            assert fleet.group("g")["state"] == "healthy" and fleet.primary("g") is not node
            node.restart()
        assert restart.wait() == 0
    assert acknowledged and writer.smembers("written") == acknowledged
    assert not runs & {node.info()["run_id"] for node in nodes}
    assert [each["kind"] for each in fleet.api.get("/failovers")["items"]] == ["switchover"]
