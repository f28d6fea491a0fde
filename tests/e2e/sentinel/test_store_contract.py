"""What both stores promise, through the link that clusterd uses."""

import json
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from types import SimpleNamespace

import pytest

from e2e.sentinel.support import Link, start_sentinels, wait_for_majority
from harness import eventually, tool


def start_etcd(lab):
    ports = [(lab.port(), lab.port()) for _ in range(3)]
    cluster = ",".join(f"m{index}=http://127.0.0.1:{peer}" for index, (_, peer) in enumerate(ports))
    members = []
    for index, (client, peer) in enumerate(ports):
        command = [tool("etcd"), "--name", f"m{index}", "--initial-cluster", cluster]
        for flag in ("--listen-client-urls", "--advertise-client-urls"):
            command += [flag, f"http://127.0.0.1:{client}"]
        for flag in ("--listen-peer-urls", "--initial-advertise-peer-urls"):
            command += [flag, f"http://127.0.0.1:{peer}"]
        members.append(lab.spawn("etcd", command))
    return members, ["--store", "etcd", "--etcd", ",".join(f"http://127.0.0.1:{client}" for client, _ in ports)]


@pytest.fixture(scope="module", params=["quorum", "etcd"])
def store(request, module_lab):
    """`members` are the processes whose majority holds the data."""
    members, flags = start_etcd(module_lab) if request.param == "etcd" else ([], [])
    sentinels = start_sentinels(module_lab, *flags)
    assert sentinels[0].info()["sentinel_store"] == request.param
    yield SimpleNamespace(sentinels=sentinels, members=members or sentinels, flags=flags)
    for process in members + sentinels:
        process.kill()


def refusal(outcome):
    return outcome.get("refusal", {}).get("kind")


def test_a_write_is_conditional_and_is_read_everywhere(store):
    first, second, third = map(Link, store.sentinels)
    version = first.write("cas/key", "one", 0)["version"]
    assert second.read("cas/") == {"cas/key": {"name": "cas/key", "value": "one", "version": version}}
    assert refusal(third.write("cas/key", "two", 0)) == "stale"
    assert refusal(third.write("cas/key", None, version)) is None
    assert first.read("cas/") == {}
    assert second.write("cas/key", "three", 0)["version"] > version
    assert refusal(first.write("cas/key", "four", version)) == "stale"
    assert refusal(first.write("cas/big", "x" * (512 * 1024 + 1))) == "invalid"


def test_a_watcher_hears_of_keys_and_of_the_topology(store):
    writer, watcher = Link(store.sentinels[0]), Link(store.sentinels[2])
    watcher.send("Watch")
    topology = watcher.next("TopologyUpdate")["patch"]["changed"]
    writer.write("watched", "value")
    while (entry := watcher.next("KeyChanged")["entry"])["name"] != "watched":
        pass
    assert entry["value"] == "value"
    change = {"id": topology["voters"][0]["id"], "announced": "127.0.0.1:1"}
    assert refusal(writer.propose("AnnounceVoter", topology["version"] + 1, **change)) == "stale"
    version = writer.propose("AnnounceVoter", topology["version"], **change)["version"]
    assert watcher.next("TopologyUpdate")["patch"]["changed"]["version"] == version


def test_pages_are_read_everywhere_and_announced_to_nobody(store):
    writer, reader, watcher = map(Link, store.sentinels)
    watcher.send("Watch")
    watcher.next("TopologyUpdate")
    pages = {f"pages/test/{number:03}": str(number).ljust(65_536 if number < 20 else 0, ".") for number in range(300)}
    for name, value in pages.items():
        writer.send("WriteKey", name=name, value=value)
    assert [writer.next("Outcome").get("refusal") for _ in pages] == [None] * len(pages)
    assert list(reader.read("pages/test/007")) == ["pages/test/007"]
    assert {name: entry["value"] for name, entry in reader.read("pages/test/").items()} == pages
    writer.write("after the pages", "value")
    while (name := watcher.next("KeyChanged")["entry"]["name"]) != "after the pages":
        assert not name.startswith("pages/")


def test_a_sentinel_that_was_down_learns_of_writes_and_deletions_unasked(store):
    writer, absent = Link(store.sentinels[0]), store.sentinels[2]
    writer.write("away/deleted", "value")
    assert list(Link(absent).read("away/")) == ["away/deleted"]
    absent.kill()
    writer.write("away/deleted", None)
    writer.write("away/written", "x" * 512 * 1024)
    absent.start()

    def announced():
        watcher = Link(absent)
        watcher.send("Watch")
        messages = takewhile(lambda message: "TopologyUpdate" not in message, map(json.loads, watcher.lines))
        return [name for message in messages if (name := message["KeyChanged"]["entry"]["name"]).startswith("away/")]

    eventually(lambda: announced() == ["away/written"])
    wait_for_majority(store.sentinels)


def test_racing_writers_lose_nothing_while_a_member_is_killed(store):
    def append(index):
        link, outcomes = Link(store.sentinels[1 + index % 2]), {}
        while list(outcomes.values()).count(None) < 8:
            if index == 0 and len(outcomes) == 3:
                store.members[0].kill()
            entry = eventually(lambda: link.read("race"), what="a read")["race"]
            word = f"<{index}.{len(outcomes)}>"
            outcomes[word] = refusal(link.write("race", entry["value"] + word, entry["version"]))
        return outcomes

    Link(store.sentinels[0]).write("race", "")
    with ThreadPoolExecutor(4) as pool:
        outcomes = {word: kind for each in pool.map(append, range(4)) for word, kind in each.items()}
    store.members[0].start()
    final = eventually(lambda: Link(store.sentinels[0]).read("race"))["race"]["value"]
    for word, kind in outcomes.items():
        assert final.count(word) in {None: [1], "stale": [0], "unavailable": [0, 1]}[kind], (word, kind)


def test_a_minority_takes_no_write_and_everything_survives_a_restart(store):
    eventually(lambda: refusal(Link(store.sentinels[2]).write("kept", "before")) is None)
    for member in store.members[:2]:
        member.kill()
    assert refusal(Link(store.sentinels[2]).write("unkept", "during")) == "unavailable"
    everything = dict.fromkeys(store.members + store.sentinels)
    for process in everything:
        process.kill()
    for process in everything:
        process.start()
    wait_for_majority(store.sentinels)
    assert eventually(lambda: Link(store.sentinels[1]).read("kept"))["kept"]["value"] == "before"


def test_a_group_fails_over_with_a_member_dead(store, lab):
    fleet = lab.fleet(sentinel_flags=[*store.flags, "--etcd-prefix", "another-fleet/"])
    nodes = fleet.create_group("g", down_after_ms=5000)
    nodes[0].call("SET", "key", "value")
    (store.members if store.flags else fleet.sentinels)[0].kill()
    nodes[0].kill()
    assert fleet.wait_new_primary("g", nodes[0]).call("GET", "key") == b"value"
