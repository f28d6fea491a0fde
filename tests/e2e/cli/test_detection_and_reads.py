"""No tool changes a group's detection or reads without saying so."""

import json

import yaml

from e2e.cli.support import environment, run_cli

SETTINGS = ("durability", "quorum", "detection", "down_after_ms", "min_in_sync", "reads", "maintenance")


def redoubt(fleet, *words):
    return run_cli(environment(fleet), *words).stdout


def modes(fleet):
    group = fleet.group("g")
    return group["detection"], group["reads"]


def test_group_set_says_what_follows_from_a_change(fleet):
    fleet.create_group("g", 1, reads="leased")
    assert "detection adaptive, down after 1000 ms" in redoubt(fleet, "group", "show", "g")
    assert "reads leased" in redoubt(fleet, "group", "show", "g")

    def effects(*flags):
        return " ".join(json.loads(redoubt(fleet, "group", "set", "g", *flags, "--dry-run", "--json"))["effects"])

    assert "Detection" not in effects("--down-after-ms", 700, "--detection", "adaptive")
    assert "Detection becomes fixed" in effects("--durability", "async")
    assert "no longer leased" in effects("--durability", "async")
    assert "a wrong suspicion can lose writes" in effects("--durability", "async", "--detection", "adaptive")
    assert modes(fleet) == ("adaptive", "leased")

    said = redoubt(fleet, "group", "set", "g", "--down-after-ms", 700)
    assert "Detection becomes fixed: a silent node is suspected only after 700 ms." in said
    assert "wrong suspicion" not in redoubt(fleet, "group", "set", "g", "--detection", "adaptive")
    redoubt(fleet, "group", "set", "g", "--durability", "async", "--yes")
    assert modes(fleet) == ("fixed", "confirmed")
    assert "a wrong suspicion can lose writes" in redoubt(fleet, "group", "set", "g", "--detection", "adaptive")
    assert modes(fleet) == ("adaptive", "confirmed")


def test_a_fleet_file_changes_detection_only_as_it_says(fleet, lab):
    node, path = fleet.start_node(), lab.dir / "fleet.yaml"

    def apply(**settings):
        path.write_text(yaml.dump({"groups": [{"name": "g", "nodes": [node.address], **settings}]}))
        changes = json.loads(redoubt(fleet, "apply", path, "--json"))["changes"]
        assert json.loads(redoubt(fleet, "apply", path, "--json"))["changes"] == []
        return changes

    apply(detection="adaptive", down_after_ms=900, reads="leased")
    assert apply(**{name: fleet.group("g")[name] for name in SETTINGS}) == []
    assert apply() == []
    assert apply(detection="adaptive", down_after_ms=800) == ["~ group g: down_after_ms 900 -> 800"]
    assert modes(fleet) == ("adaptive", "leased")
    assert apply(down_after_ms=800) == ["~ group g: detection adaptive -> fixed"]
    assert modes(fleet) == ("fixed", "leased")
