
import pytest

from e2e.sentinel.support import Link, fields, primary_port, start_sentinel, wait_for_majority, write_config
from harness import OK, ROOT, Machine, eventually, program


def failure_of(sentinel):
    before = len(sentinel.log())
    sentinel.spawn()
    assert sentinel.wait() == 1
    (line,) = sentinel.log()[before:].splitlines()
    return line


@pytest.mark.parametrize(
    "text, cause",
    [
        ("sentinel monitor g 127.0.0.1 1 2", "--peers"),
        ("sentinel monitor g 127.0.0.1 1 3\npeers 127.0.0.1:1,127.0.0.1:2", "number of sentinels, 2"),
        ("sentinel monitor g 127.0.0.1 0 1", "sentinel.conf:1"),
        ("sentinel parallel-syncs g 1", "no 'sentinel monitor' line"),
        ("sentinel notification-script g /no/such/script", "/no/such/script"),
        ("sentinel rename-command g CONFIG OTHER", "not supported"),
        ("user app on +@nonsense", "+@nonsense"),
        ("store etcd", "--etcd"),
        ("peers nonsense", "--peers"),
    ],
)
def test_a_bad_config_gives_one_line_that_names_the_cause(lab, text, cause):
    assert cause in failure_of(start_sentinel(lab, config=write_config(lab, text), alone=False, start=False))


def test_peers_need_the_secret_and_a_port_and_a_directory_have_one_owner(lab):
    secretless = start_sentinel(lab, "--peers", "127.0.0.1:1", env={"REDOUBT_FLEET_SECRET": ""}, start=False)
    assert "REDOUBT_FLEET_SECRET" in failure_of(secretless)
    first = start_sentinel(lab)
    assert "cannot listen" in failure_of(start_sentinel(lab, port=first.port, start=False))
    assert "another sentinel" in failure_of(start_sentinel(lab, "--dir", first.dir, start=False))


def test_an_optional_address_may_be_missing_but_not_taken(lab):
    first = start_sentinel(lab, "--bind", "127.0.0.1 127.0.0.2 -192.0.2.1")
    other = Machine(host="127.0.0.3")
    second = start_sentinel(lab, "--bind", "127.0.0.3 -127.0.0.2", port=first.port, on=other, start=False)
    assert "cannot listen on 127.0.0.2" in failure_of(second)


def test_a_relative_pid_file_is_in_the_directory_and_localhost_is_this_machine(lab):
    elsewhere, port = lab.directory("state"), lab.port()
    command = [program("redoubt-sentinel"), "--port", port, "--dir", elsewhere, "--pidfile", "pid"]
    sentinel = lab.listener("sentinel", [*command, "--peers", f"localhost:{port}"], port, {"REDOUBT_FLEET_SECRET": "s"})
    eventually(lambda: int((elsewhere / "pid").read_text()) == sentinel.pid)
    assert "only on loopback" not in sentinel.log()


def test_a_file_as_people_save_it(lab):
    port = lab.port()
    text = f'\ufeff# Saved on Windows\r\n\r\nSentinel Down-After-Milliseconds "g" 1234\r\nSENTINEL MONITOR g ::1 {port} 1'
    sentinel = start_sentinel(lab, config=write_config(lab, text))
    assert eventually(lambda: primary_port(sentinel)) == port
    assert fields(sentinel.call("SENTINEL", "MASTER", "g"))["down-after-milliseconds"] == "1234"


def test_the_example_for_stock_servers_works(lab):
    ports, primary = [lab.port() for _ in range(3)], lab.port()
    text = (ROOT / "configs/sentinel-stock.conf").read_text().replace(" 6379 2", f" {primary} 2")
    for example, port in zip(("26379", "26380", "26381"), ports):
        text = text.replace(f":{example}", f":{port}")
    sentinels = [start_sentinel(lab, port=port, config=write_config(lab, text)) for port in ports]
    assert eventually(lambda: primary_port(sentinels[0], "mymaster")) == primary


def test_the_journal_is_compacted_and_keeps_everything(lab):
    sentinel = start_sentinel(lab)
    wait_for_majority([sentinel])
    link = Link(sentinel)
    link.write("early", "kept")
    size, rounds = 256 * 1024, 40
    for number in range(rounds):
        assert "refusal" not in link.write("large", str(number).ljust(size, "."))
    link.write("late", "kept")
    assert sum(path.stat().st_size for path in sentinel.dir.glob("sentinel.*")) < rounds * size * 0.6
    before = link.read("")
    sentinel.restart()
    wait_for_majority([sentinel])
    assert Link(sentinel).read("") == before
    assert before.keys() == {"early", "large", "late"} and before["large"]["value"].startswith("39.")


def test_a_damaged_file_of_keys_is_refused_and_another_sentinels_is_set_aside(lab):
    sentinel = start_sentinel(lab)
    wait_for_majority([sentinel])
    for name in ("first", "second"):
        assert "refusal" not in Link(sentinel).write(name, "kept")
    assert sentinel.stop() == 0
    keys = sentinel.dir / "sentinel.keys"
    whole = keys.read_bytes()
    keys.write_bytes(whole.replace(b"kept", b"kepd", 1))
    assert "sentinel.keys: it is damaged" in failure_of(sentinel)
    keys.write_bytes(whole)
    (sentinel.dir / "sentinel.state").unlink()
    sentinel.start()
    wait_for_majority([sentinel])
    assert "first" not in Link(sentinel).read("")
    assert (sentinel.dir / "sentinel.keys.old").read_bytes() == whole


def test_a_torn_journal_is_read_and_a_damaged_one_is_refused(lab):
    sentinel = start_sentinel(lab)
    wait_for_majority([sentinel])
    assert sentinel.call("SENTINEL", "MONITOR", "g", "127.0.0.1", lab.port(), 1) == OK
    identity, journal = sentinel.call("SENTINEL", "MYID"), sentinel.dir / "sentinel.state"
    sentinel.kill()
    whole = journal.read_bytes()
    journal.write_bytes(whole + b'12345678 {"promi')
    sentinel.start()
    eventually(lambda: primary_port(sentinel))
    assert sentinel.call("SENTINEL", "MYID") == identity
    assert sentinel.stop() == 0
    lines = whole.rstrip(b"\0")
    journal.write_bytes(lines + b'12345678 {"promi' + bytes(512) + b'"round":7}}\n' + bytes(512))
    sentinel.start()
    eventually(lambda: primary_port(sentinel))
    assert sentinel.stop() == 0
    last_vote = lines.rindex(b'"accepted"')
    journal.write_bytes(whole[:last_vote] + bytes(8) + whole[last_vote + 8 :])
    assert "damaged" in failure_of(sentinel)
    journal.write_bytes(whole.replace(b"promised", b"promisee", 1))
    assert "damaged" in failure_of(sentinel)
    journal.write_bytes(whole.replace(b"state 1", b"state 2", 1))
    assert "format 2" in failure_of(sentinel)
