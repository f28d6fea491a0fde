"""Notification scripts that fail or hang."""

from e2e.sentinel.support import events_until, fields, start_sentinel, subscribe_to_all, write_config
from harness import as_dict, eventually


def fail_over_with(lab, body, *flags):
    """Runs `body` for the +sdown of a primary. Returns the sentinel, a subscriber to its events, and the script."""
    script = write_config(lab, f'#!/bin/sh\n[ "$1" = +sdown ] || exit 0\necho >> "$0.runs"\n{body}\n', "notify")
    script.chmod(0o755)
    primary = lab.node()
    lines = [f"monitor g {primary.host} {primary.port} 1", f"notification-script g {script}"]
    sentinel = start_sentinel(lab, *flags, config=write_config(lab, "".join(f"sentinel {line}\n" for line in lines)))
    # A suspicion is of one run, so one from before the run is recorded would be announced twice.
    eventually(lambda: fields(sentinel.call("SENTINEL", "MASTER", "g"))["runid"])
    subscriber = subscribe_to_all(sentinel)
    primary.kill()
    return sentinel, subscriber, script


def runs_of(script):
    return len(script.with_suffix(".runs").read_text())


def pending(sentinel):
    return [as_dict(each) for each in sentinel.call("SENTINEL", "PENDING-SCRIPTS")]


def test_exit_status_1_is_tried_ten_times(lab):
    sentinel, subscriber, script = fail_over_with(lab, "exit 1", "--script-retry-delay", 1)
    assert events_until(subscriber, "-script-error")[-1][1] == f"{script} 0 1"
    assert runs_of(script) == 10
    eventually(lambda: pending(sentinel) == [])


def test_any_other_status_is_not_tried_again(lab):
    _, subscriber, script = fail_over_with(lab, "exit 2", "--script-retry-delay", 1)
    assert events_until(subscriber, "-script-error")[-1][1] == f"{script} 0 2"
    assert runs_of(script) == 1


def test_a_script_that_hangs_is_killed_and_waits_its_turn(lab):
    sentinel, subscriber, script = fail_over_with(lab, "exec sleep 600", "--script-timeout", 1000)
    assert events_until(subscriber, "-script-timeout")[-1][1].startswith(f"{script} ")
    (waiting,) = eventually(lambda: [each for each in pending(sentinel) if int(each.get(b"run-delay", 0)) > 0])
    assert (waiting[b"flags"], waiting[b"retry-num"], waiting[b"argv"][1]) == (b"scheduled", b"1", b"+sdown")
    assert int(waiting[b"run-delay"]) <= 30_000


def test_a_script_inherits_no_socket(lab):
    _, subscriber, script = fail_over_with(lab, 'ls -l /proc/self/fd > "$0.open"; exit 2')
    events_until(subscriber, "-script-error")
    listing = script.with_suffix(".open").read_text()
    assert "notify.open" in listing and "socket:" not in listing and "sentinel.lock" not in listing
