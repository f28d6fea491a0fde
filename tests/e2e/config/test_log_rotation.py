import signal

import pytest

from harness import OK, eventually


def start(fleet, daemon, log):
    if daemon == "node":
        return fleet.lab.node("--logfile", log)
    if daemon == "sentinel":
        return fleet.start_standby("--logfile", log)
    if daemon == "clusterd":
        return fleet.start_clusterd("--logfile", log)
    fleet.create_group("g", 1)
    return fleet.start_proxy("g", logfile=log)


@pytest.mark.parametrize("daemon", ["node", "sentinel", "clusterd", "proxy"])
def test_sighup_is_ignored(lab, daemon):
    log = lab.directory("logs") / "log"
    process = start(lab.fleet(sentinels=1), daemon, log)
    eventually(log.read_text)
    process.signal(signal.SIGHUP)
    assert process.stop() == 0


def test_a_log_follows_its_path(lab):
    logs = lab.directory("logs")
    log = logs / "new" / "log"
    node = lab.node("--logfile", log)

    def logs_to(path):
        before = path.read_text() if path.exists() else ""
        assert node.call("SAVE") == OK
        return eventually(lambda: len(path.read_text()) > len(before)) and "\0" not in path.read_text()

    first = log.rename(logs / "log.1")
    assert logs_to(log)
    kept = first.read_text()
    log.unlink()
    assert logs_to(log)
    log.rename(logs / "log.2")
    log.touch()
    assert logs_to(log)
    log.write_text("")
    assert logs_to(log)
    log.parent.rename(logs / "gone")
    assert logs_to(logs / "gone" / "log")
    assert first.read_text() == kept
