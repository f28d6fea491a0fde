"""In the middle of an upgrade, the new command line talks to the cluster daemon of release 0.1.0."""

import json

from e2e.cli.support import environment, run_cli
from e2e.upgrade.test_rolling import fleet  # noqa: F401


def test_settings_are_shown_and_set_and_said_not_to_last(lab, fleet, monkeypatch):  # noqa: F811
    nodes = fleet.create_group("g", 2)
    monkeypatch.undo()
    env = environment(fleet)

    def limits():
        return {int(node.info("memory")["maxmemory"]) for node in nodes}

    assert "loses them when it restarts" in run_cli(env, "group", "config", "g", "maxmemory=1gb").stdout
    assert limits() == {1 << 30}
    assert f"maxmemory {1 << 30}" in run_cli(env, "group", "config", "g").stdout
    assert "stores no settings" in run_cli(env, "group", "config", "g", "--unset", "maxmemory", status=1).stderr

    file = lab.dir / "fleet.yaml"
    group = {"name": "g", "nodes": [node.address for node in nodes], "settings": {"maxmemory": "2gb"}}
    file.write_text(json.dumps({"groups": [group]}))
    assert "loses them when it restarts" in run_cli(env, "apply", file).stdout
    assert limits() == {2 << 30}
    assert "nothing to change" in run_cli(env, "apply", file).stdout

    for command in ("status", "doctor", "events", "group show g", "node list", "group switchover g"):
        run_cli(env, *command.split())
    run_cli(env, "backup", lab.dir / "backups")
