"""An edit of a member's configuration since it was last read is a change of that user, for the group."""
import pytest

from harness import OK, Error, eventually

ANN = "user ann on >a1 ~* +@all\n"


class Group:
    """Three nodes, each with a config file of its own, which may name an ACL file."""

    def __init__(self, lab, text, acl=None, flags=()):
        self.fleet = lab.fleet(sentinels=1)
        self.nodes = []
        for _ in range(3):
            folder = lab.directory("config")
            (folder / "users.acl").write_text(acl or "")
            (folder / "node.conf").write_text(text + (f"aclfile {folder}/users.acl\n" if acl else ""))
            node = lab.node("--managed", "yes", *flags, config=folder / "node.conf", env=self.fleet.env)
            node.file = folder / ("users.acl" if acl else "node.conf")
            self.nodes.append(node)
        self.fleet.nodes += self.nodes
        self.fleet.api.post("/groups", name="g", nodes=[node.address for node in self.nodes])
        self.fleet.wait_in_sync("g")

    def restart(self, node):
        node.kill()
        earlier = len(node.log())
        node.start()
        eventually(lambda: "role: " in node.log()[earlier:])
        self.fleet.wait_in_sync("g")

    def edit(self, node, old, new):
        assert old in (text := node.file.read_text()), text
        node.file.write_text(text.replace(old, new))
        self.restart(node)

    def expect(self, user, password, *retired):
        def holds():
            for node in self.nodes:
                assert password is None or node.call("AUTH", user, password) == OK, node
                assert all(isinstance(node.call("AUTH", user, each), Error) for each in retired), node
            return True

        eventually(holds)


def call_as(node, password, *words):
    with node.raw() as client:
        assert client.call("AUTH", password) == OK
        return client.call(*words)


def shown(node, password):
    return call_as(node, password, "CONFIG", "GET", "requirepass")[1]


@pytest.mark.parametrize("which", [0, 2], ids=["primary", "replica"])
def test_an_edited_password_holds_for_the_group_and_only_it_is_shown(lab, which):
    group = Group(lab, "requirepass p1\n")
    group.edit(group.nodes[which], "p1", "p2")
    group.expect("default", "p2", "p1")
    assert shown(group.nodes[which], "p2") == b"p2" and shown(group.nodes[1], "p2") == b""
    group.restart(group.nodes[1])
    group.expect("default", "p2", "p1")
    group.edit(group.nodes[which], "p2", "p1")
    group.expect("default", "p1", "p2")


def test_an_edit_that_is_rolled_over_the_nodes_counts_once(lab):
    group = Group(lab, "requirepass p1\n")
    for node in group.nodes[:2]:
        group.edit(node, "p1", "p2")
        group.expect("default", "p2", "p1")
    assert call_as(group.nodes[0], "p2", "CONFIG", "SET", "requirepass", "p3") == OK
    group.expect("default", "p3")
    group.edit(group.nodes[2], "p1", "p2")
    group.expect("default", "p3", "p1", "p2")


@pytest.mark.parametrize("in_acl_file", [False, True])
def test_lines_that_are_changed_added_and_removed(lab, in_acl_file):
    group = Group(lab, "", ANN) if in_acl_file else Group(lab, ANN)
    first, _, last = group.nodes
    assert first.call("ACL", "SETUSER", "cat", "on", ">c") == OK
    group.edit(last, ">a1", ">a2")
    group.expect("ann", "a2", "a1")

    assert first.call("ACL", "SETUSER", "ann", "resetpass", ">a3") == OK
    group.edit(last, "+@all", "+get\nuser bob on >b")
    group.expect("bob", "b")
    group.expect("ann", "a3", "a2")
    assert first.call("ACL", "DRYRUN", "ann", "SET", "k", "v") != OK

    group.edit(last, "user ann", "# user ann")
    group.expect("ann", None, "a3")
    group.restart(first)
    group.expect("ann", None, "a1")
    group.expect("cat", "c")


def test_a_flag_counts_but_a_forgotten_one_opens_nothing(lab):
    group = Group(lab, "", flags=("--requirepass", "p1"))
    node = group.nodes[2]
    plain = [word for word in node.command if word not in ("--requirepass", "p1")]

    def start_with(*flags):
        node.command = [*plain, *flags]
        group.restart(node)

    start_with("--requirepass", "p2")
    group.expect("default", "p2", "p1")
    assert call_as(group.nodes[0], "p2", "CONFIG", "SET", "requirepass", "p3") == OK
    start_with()
    group.expect("default", "p3", "anything")
    assert "no longer configured" in node.log()
    start_with("--requirepass", "p2")
    group.expect("default", "p3", "p2")
    start_with("--requirepass", "")
    group.expect("default", "anything")


@pytest.mark.parametrize("flags", [(), ("--requirepass", "p1")], ids=["in the file", "by flag too"])
def test_a_rewrite_is_no_edit(lab, flags):
    group = Group(lab, "requirepass p1\n", flags=flags)
    first, _, last = group.nodes
    assert call_as(last, "p1", "CONFIG", "SET", "requirepass", "p2") == OK
    assert call_as(last, "p2", "CONFIG", "REWRITE") == OK
    group.expect("default", "p2")
    assert call_as(first, "p2", "CONFIG", "SET", "requirepass", "p3") == OK
    group.expect("default", "p3")
    group.restart(last)
    group.expect("default", "p3", "p1", "p2")
    assert shown(last, "p3") == b""
    if not flags:
        group.edit(last, "requirepass p2", "requirepass p4")  # Beside the `user default` line that the rewrite left.
        group.expect("default", "p4", "p2", "p3")


@pytest.mark.parametrize("command", ["SAVE", "LOAD"])
def test_an_acl_file_that_was_saved_or_loaded_is_no_edit_here_or_where_it_is_copied(lab, command):
    group = Group(lab, "", ANN)
    first, second, last = group.nodes
    assert last.call("ACL", "SETUSER", "ann", "resetpass", ">a2") == OK
    last.file.write_text(ANN.replace("a1", "a2"))
    assert last.call("ACL", command) == OK
    second.file.write_text(last.file.read_text())
    group.expect("ann", "a2")
    assert first.call("ACL", "SETUSER", "ann", "resetpass", ">a3") == OK
    for node in (last, second):
        group.restart(node)
        group.expect("ann", "a3", "a1", "a2")


def test_a_node_that_was_down_does_not_bring_its_password_back(lab):
    group = Group(lab, "requirepass p1\n")
    first, _, last = group.nodes
    last.kill()
    assert call_as(first, "p1", "CONFIG", "SET", "requirepass", "p2") == OK
    group.restart(last)
    group.expect("default", "p2", "p1")
    assert shown(last, "p2") == b""


def test_a_file_with_no_earlier_read_is_only_noted(lab):
    group = Group(lab, "requirepass p1\n")
    node = group.nodes[2]
    (node.dir / "redoubt-users-declared").unlink()
    group.edit(node, "p1", "p2")
    group.expect("default", "p1", "p2")
    assert shown(node, "p1") == b""
    group.edit(node, "p2", "p3")
    group.expect("default", "p3", "p1")


def test_users_that_could_not_be_stored_are_stored_later(lab):
    (node,) = lab.fleet(sentinels=1).create_group("g", 1)
    (node.dir / "redoubt-users").unlink()
    (node.dir / "redoubt-users").mkdir()
    assert node.call("CONFIG", "SET", "requirepass", "p") == OK
    (node.dir / "redoubt-users").rmdir()
    node.wait_for_log("stored again")
    node.restart()
    assert node.call("PING").code == "NOAUTH"


def test_a_lone_node_hides_a_retired_password_and_a_rewrite_does_not_open_it(lab):
    (lab.dir / "users.acl").write_text(ANN)
    (lab.dir / "node.conf").write_text(f"requirepass p1\naclfile {lab.dir}/users.acl\n")
    node = lab.node(config=lab.dir / "node.conf")
    assert shown(node, "p1") == b"p1"
    assert call_as(node, "p1", "ACL", "SETUSER", "default", "resetpass", ">p2") == OK
    assert shown(node, "p2") == b"" and call_as(node, "p2", "CONFIG", "REWRITE") == OK
    node.restart()
    assert node.call("PING").code == "NOAUTH"
