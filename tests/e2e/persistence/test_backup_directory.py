"""What counts as a backup in a directory of them, and what a name in one means."""

import shlex
import socket
import subprocess

import pytest

from e2e.persistence.test_backup import create_cluster, redoubt
from e2e.persistence.test_backup_safety import Shelf
from harness import OK, program


@pytest.mark.parametrize("damage", [lambda file: file.unlink(), lambda file: file.write_bytes(file.read_bytes()[::-1])])
def test_a_damaged_backup_does_not_count_as_kept(lab, node, damage):
    shelf = Shelf(lab)
    assert [shelf.take("--node", node.address, keep=2) for _ in range(2)] == [[0], [0, 1]]
    damage(shelf.taken[1] / "node.rdb")
    assert shelf.take("--node", node.address, keep=2) == [0, 1, 2]
    assert shelf.take("--node", node.address, keep=2) == [2, 3]


def test_a_ship_command_may_move_the_backup_away(lab, node):
    shelf, vault = Shelf(lab), lab.dir / "vault"
    vault.mkdir()
    for _ in range(3):
        shelf.take("--node", node.address, keep=3)
    move = f'mv "$REDOUBT_BACKUP" {shlex.quote(str(vault))}'
    redoubt("backup", shelf.dir, "--node", node.address, "--keep", 2, "--ship", move)
    assert sorted(shelf.dir.iterdir()) == shelf.taken[1:]
    [shipped] = vault.iterdir()
    assert sorted(file.name for file in shipped.iterdir()) == ["manifest.json", "node.rdb"]


def test_what_an_interrupted_backup_left_goes_and_a_running_one_stays(lab, node):
    backups = lab.dir / "backups"
    (backups / "notes.partial").mkdir(parents=True)
    (backups / "20200101T000000.000Z.removed").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        command = [program("redoubt"), "backup", backups, "--node", f"127.0.0.1:{silent.getsockname()[1]}"]
        with subprocess.Popen(command) as running, silent.accept()[0]:
            try:
                [draft] = backups.glob("*Z.partial")
                redoubt("backup", backups, "--node", node.address)
                assert draft.exists()
            finally:
                running.kill()
    assert draft.name in redoubt("backup", backups, "--node", node.address)
    assert [path.name for path in backups.iterdir() if not path.name.endswith("Z")] == ["notes.partial"]


def test_a_group_and_a_cluster_of_one_name_are_never_mixed(lab, fleet):
    [lone] = fleet.create_group("shop", 1)
    [member] = create_cluster(fleet, "shop", ["a"], 1)
    assert [lone.call("SET", "group", 1), member.call("SET", "cluster", 1)] == [OK, OK]
    redoubt("backup", lab.dir / "backups", fleet=fleet)
    for kind in ("group", "cluster"):
        target = lab.node()
        restore = ("restore", *(lab.dir / "backups").iterdir(), "--node", target.address)
        for choice in ((), ("--from", "shop")):
            assert "cluster/shop group/shop" in redoubt(*restore, *choice, status=1)
        redoubt(*restore, "--from", f"{kind}/shop")
        assert target.call("KEYS", "*") == [kind.encode()]
