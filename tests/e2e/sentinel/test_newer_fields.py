"""Sentinels that are started on what a newer release has stored, or are sent its changes."""

import json
import zlib

import pytest

from e2e.sentinel.etcd import Etcd
from e2e.sentinel.support import TRUST_LOOPBACK, Link, wait_for_majority
from harness import OK, eventually

LATER = {"schedule": "daily", "keep": [7, 4]}


def records_in(topology):
    groups = topology["groups"]
    nodes = [node for group in groups for node in group["nodes"]]
    return [topology, *groups, *(group["settings"] for group in groups), *nodes]


def add_fields(topology):
    for record in records_in(topology):
        record["later"] = LATER
    return topology


def add_fields_to_journal(sentinel):
    (path,) = sentinel.dir.rglob("sentinel.state")
    heading, *lines = path.read_text().rstrip("\0").splitlines()
    for index, line in enumerate(lines):
        record = json.loads(line[9:])
        for state in record.keys() & {"value", "chosen"}:
            add_fields(record[state]["topology"]["changed"])
        text = json.dumps(record)
        lines[index] = f"{zlib.crc32(text.encode()):08x} {text}"
    path.write_text("\n".join([heading, *lines, ""]))


def add_fields_to_etcd(etcd):
    for key, (value, _) in etcd.pairs("redoubt/topology").items():
        if key == "redoubt/topology":
            etcd.put(key, json.dumps(add_fields(json.loads(value))))
        elif key.startswith("redoubt/topology/rows/groups/"):
            etcd.put(key, json.dumps(add_fields({"groups": [json.loads(value)]})["groups"][0]))


def topology_in(etcd):
    groups = [json.loads(value) for value, _ in etcd.pairs("redoubt/topology/rows/groups/").values()]
    return {**json.loads(etcd.pairs("redoubt/topology")["redoubt/topology"][0]), "groups": groups}


def topology_of(fleet, sentinel):
    link = Link(sentinel, fleet.env["REDOUBT_FLEET_SECRET"])
    link.send("Watch", format=2)
    return link.next("TopologyUpdate")["patch"]["changed"]


def has_every_field(topology):
    return [record.get("later") for record in records_in(topology)] == [LATER] * 6


@pytest.mark.parametrize("store", ["quorum", "etcd"])
def test_stored_fields_outlast_a_change_a_failover_and_a_forced_recovery(lab, store):
    etcd = Etcd(lab) if store == "etcd" else None
    fleet = lab.fleet(sentinel_flags=[*TRUST_LOOPBACK, *(etcd.flags if etcd else [])])
    primary, *_ = fleet.create_group("g", 3, down_after_ms=5000)
    for sentinel in fleet.sentinels:
        assert sentinel.stop() == 0
        add_fields_to_journal(sentinel)
    if etcd:
        add_fields_to_etcd(etcd)
    for sentinel in fleet.sentinels:
        sentinel.start()
    wait_for_majority(fleet.sentinels)
    survivor, *others = fleet.sentinels
    assert "this sentinel keeps but does not obey: later" in survivor.log()

    eventually(lambda: others[1].call("SENTINEL", "SET", "g", "down-after-milliseconds", 4000) == OK)
    primary.kill()
    fleet.wait_new_primary("g", primary)
    for sentinel in fleet.sentinels:
        eventually(lambda: topology_of(fleet, sentinel)["groups"][0]["epoch"] == 2)
        assert has_every_field(topology_of(fleet, sentinel))

    for sentinel in others:
        sentinel.kill()
    eventually(lambda: survivor.call("SENTINEL", "VOTER", "RECOVER", "FORCE") == OK)
    survivor.restart()
    recovered = topology_in(etcd) if etcd else topology_of(fleet, survivor)
    assert len(recovered["voters"]) == 1 and has_every_field(recovered)


def test_a_change_with_an_unknown_field_is_refused_whole(lab):
    fleet = lab.fleet()
    fleet.create_group("g", 1, down_after_ms=5000)
    for sentinel in fleet.sentinels:
        link = Link(sentinel, fleet.env["REDOUBT_FLEET_SECRET"])
        outcome = link.propose("ConfigureGroup", group="g", down_after=4000, later=False)
        assert "does not know the field ConfigureGroup.later" in outcome["refusal"]["reason"]
        eventually(lambda: "ConfigureGroup.later" in sentinel.log())
    assert fleet.api.get("/groups/g")["down_after_ms"] == 5000
