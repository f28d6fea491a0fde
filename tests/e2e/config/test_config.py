import contextlib
import socket
import subprocess
from pathlib import Path

import pytest

from e2e.pages import assert_current
from e2e.persistence.support import refusal_to_start
from e2e.sentinel.support import fields, write_config
from harness import OK, ROOT, Error, eventually, peer_program, program

DAEMONS = ["redoubt-server", "redoubt-sentinel", "redoubt-clusterd", "redoubt-proxy"]
ELSEWHERE = ("--pidfile", "", "--logfile", "")


def settings(server, *patterns):
    return fields(server.call("CONFIG", "GET", *(patterns or ["*"])))


def test_the_reference_page_is_current():
    page = ROOT / "docs/configuration.md"
    tables = [subprocess.check_output([program(daemon), "--reference"], text=True) for daemon in DAEMONS]
    wanted = page.read_text().partition("## redoubt-server")[0] + "\n".join(tables)
    assert_current(page, wanted)


@pytest.mark.parametrize("as_windows_saves_it", [False, True])
def test_the_stock_file_of_redis_starts_a_node(lab, as_windows_saves_it):
    text = (Path(peer_program("redis")).parents[1] / "etc/redis.conf").read_text()
    if as_windows_saves_it:
        text = "\ufeff" + text.replace("\n", "\r\n").replace("\nappendonly", "\nAPPENDONLY")
    node = lab.node(*ELSEWHERE, config=write_config(lab, text + "\nMaxMemory 1GB", "redis.conf"))
    assert settings(node, "maxmemory") == {"maxmemory": str(2**30)}
    [warning] = [line for line in node.log().splitlines() if "no effect" in line]
    assert "jemalloc-bg-thread" in warning.split() and "appendfsync" not in warning.split()


@pytest.mark.parametrize("kind", ["redis", "valkey", "debian"])
def test_every_directive_of_a_stock_server_is_accepted_with_its_default(lab, kind):
    text = "".join(f'{name} "{value}"\n' for name, value in settings(lab.peer(kind)).items())
    node = lab.node(*ELSEWHERE, config=write_config(lab, text, "redis.conf"))
    assert node.call("SET", "a", 1) == OK


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("appendonyl yes", "unknown directive 'appendonyl'; did you mean 'appendonly'?"),
        ("save 60", "Invalid save parameters"),
        ("dbfilename ../dump.rdb", "must be a file name"),
        ("cluster-enabled yes", "redoubt-clusterd"),
    ],
)
def test_a_bad_line_is_named(lab, line, cause):
    path = write_config(lab, f"# A comment\n{line}\n", "redis.conf")
    refusal = refusal_to_start(lab.node(config=path, start=False))
    assert f"{path}:2: " in refusal and cause in refusal


@pytest.mark.parametrize(("line", "cause"), [("hz:\u00a020", "a no-break space"), ("\thz: 20", "a tab")])
def test_an_invisible_mistake_in_yaml_is_named(lab, line, cause):
    path = write_config(lab, f"timeout: 0\n{line}\nappendonly: true\n", "node.yaml")
    refusal = refusal_to_start(lab.node(config=path, start=False))
    assert "line 2" in refusal and cause in refusal


def test_config_answers_as_redis_does(lab, node):
    redis = lab.peer("redis")
    for words in [
        ("SET", "maxmemory", "1mb", "APPENDFSYNC", "Always"),
        ("SET", "maxmemory", "2mb", "appendfsync", "sometimes"),
        ("GET", "maxmemory"),
        ("GET", "appendfs?nc", "appendfsync"),
        ("GET", "nothing"),
        ("SET", "maxmemory", 0, "maxmemory", 1),
        ("SET", "maxmemory", "much"),
        ("SET", "maxmemory", 0, "save"),
        ("SET", "nothing", 1),
        ("SET", "databases", 1),
        ("SET", "dbfilename", "other.rdb"),
        ("SET", "save", "10 1 5 100"),
        ("GET", "save"),
        ("REWRITE",),
        ("RESETSTAT",),
    ]:
        ours, theirs = node.call("CONFIG", *words), redis.call("CONFIG", *words)
        if "sometimes" in words:  # The choices are listed in another order.
            ours, theirs = (sorted(reply.text.replace(",", "").split()) for reply in (ours, theirs))
        assert ours == theirs, words


def test_every_setting_takes_back_its_own_value(node):
    before = settings(node)
    for name, value in before.items():
        reply = node.call("CONFIG", "SET", name, value)
        assert not isinstance(reply, Error) or "can't set" in reply.text, reply
    assert settings(node) == before


@pytest.mark.parametrize(("name", "text"), [("node.conf", "# Mine\nhz 20\n"), ("node.yaml", "# Mine\nhz: 20\n")])
def test_rewritten_settings_survive_a_restart(lab, name, text):
    path = write_config(lab, text, name)
    node = lab.node(config=path)
    changes = ("hz", 30, "save", "10 1 5 100", "appendonly", "yes", "masterauth", 'a "b"\n# c: d')
    assert node.call("CONFIG", "SET", *changes, "client-output-buffer-limit", "pubsub 1mb 1kb 5") == OK
    assert node.call("CONFIG", "REWRITE") == OK
    before = settings(node)
    node.command = node.command[:2]
    node.restart()
    assert settings(node) == before
    assert path.read_text().startswith(text.replace("20", "30"))


def test_maxmemory_clients_takes_a_share_of_maxmemory(lab):
    node = lab.node("--maxmemory-clients", "1%", "--maxmemory", "100mb")
    assert "less or equal to 100" in node.call("CONFIG", "SET", "maxmemory-clients", "101%").text
    assert settings(node, "maxmemory-clients") == {"maxmemory-clients": "1%"}
    with node.raw() as hoarder, contextlib.suppress(ConnectionError):
        hoarder.send_bytes(b"*2\r\n$4\r\nECHO\r\n$9000000\r\n" + bytes(4_000_000))
        eventually(lambda: node.info("stats")["evicted_clients"])
    assert node.info("stats")["evicted_clients"] == 1


def failure_to_start(*arguments):
    command = [program("redoubt-server"), *map(str, arguments)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert ended.returncode != 0
    (line,) = (ended.stdout + ended.stderr).splitlines()
    return line


def test_a_node_that_cannot_start_says_why_in_one_line(lab):
    directory, port = lab.directory("node"), lab.port()
    with socket.create_server(("127.0.0.1", port)):
        assert f"127.0.0.1:{port}: Address already in use" in failure_to_start("--port", port, "--dir", directory)
    (directory / "file").touch()
    assert f"{directory}/file/below" in failure_to_start("--port", port, "--dir", directory / "file" / "below")
    assert "maxmemory-policy" in failure_to_start("--port", port, "--maxmemory-policy", "newest")
