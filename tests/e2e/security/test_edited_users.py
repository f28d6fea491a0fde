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


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("how", ["opened", "edited", "edited and restarted", "commands"])
def test_a_node_that_was_removed_while_down_takes_the_groups_users(lab, how, force):
    group = Group(lab, "requirepass p1\n" + ANN)
    first, _, last = group.nodes
    last.kill()
    group.fleet.api.delete(f"/groups/g/nodes/{last.address}")
    if how != "commands":
        last.file.write_text('requirepass ""\n' if how == "opened" else "requirepass other\nuser bob on >b\n")
    last.start()
    if how == "commands":
        for words in ("ACL DELUSER ann", "ACL SETUSER bob on >b", "CONFIG SET requirepass other"):
            assert not isinstance(call_as(last, "p1", *words.split()), Error)
    if how in ("commands", "edited and restarted"):
        last.restart()
    assert last.call("AUTH", "default", "other") == OK

    group.fleet.api.post("/groups/g/nodes", address=last.address, force=force)
    group.fleet.wait_in_sync("g", 3)
    for _ in range(2):
        group.expect("default", "p1", "other")
        group.expect("ann", "a1")
        assert call_as(first, "p1", "ACL", "USERS") == [b"ann", b"default"]
        group.restart(last)


def test_what_a_removed_node_saved_with_its_data_does_not_reach_the_group_later(lab):
    group = Group(lab, "requirepass p1\nappendonly no\n")
    first, _, last = group.nodes
    assert call_as(first, "p1", "SET", "k", "v") == OK and call_as(last, "p1", "SAVE") == OK
    last.kill()
    group.fleet.api.delete(f"/groups/g/nodes/{last.address}")
    last.start()
    assert call_as(last, "p1", "CONFIG", "SET", "requirepass", "other") == OK
    eventually(lambda: call_as(last, "other", "SAVE") == OK)
    saved = (last.dir / "dump.rdb").read_bytes()
    group.fleet.api.post("/groups/g/nodes", address=last.address, force=True)
    group.fleet.wait_in_sync("g", 3)
    last.kill()
    (last.dir / "dump.rdb").write_bytes(saved)  # As if it had not saved since.
    group.restart(last)
    group.expect("default", "p1", "other")


def test_a_removed_node_founds_a_group_with_its_edited_users(lab):
    group = Group(lab, "requirepass p1\n")
    last = group.nodes.pop()
    last.kill()
    group.fleet.api.delete(f"/groups/g/nodes/{last.address}")
    last.file.write_text("requirepass other\n")
    last.start()
    other = group.fleet.start_node()
    group.fleet.api.post("/groups", name="h", nodes=[last.address, other.address])
    group.fleet.wait_in_sync("h")
    assert other.call("PING").code == "NOAUTH" and other.call("AUTH", "other") == OK
    group.expect("default", "p1", "other")


def test_a_members_edits_and_commands_outlast_restarts_with_no_sentinel(lab):
    group = Group(lab, "requirepass p1\n" + ANN)
    last = group.nodes[2]
    group.fleet.sentinels[0].freeze()
    last.file.write_text("requirepass p2\n" + ANN.replace("a1", "a2"))
    last.restart()
    assert call_as(last, "p2", "ACL", "SETUSER", "ann", "resetpass", ">a3") == OK
    last.restart()
    group.fleet.sentinels[0].thaw()
    group.expect("default", "p2", "p1")
    group.expect("ann", "a3", "a1", "a2")


@pytest.mark.parametrize("which, is_down", [(0, False), (2, False), (2, True)], ids=["primary", "replica", "absent"])
def test_a_password_that_was_replaced_since_the_last_read_does_not_return(lab, which, is_down):
    group = Group(lab, "requirepass p1\n")
    node = group.nodes[which]
    if is_down:
        node.kill()
    node.file.write_text("requirepass p2\n")
    for old, new in (("p1", "p2"), ("p2", "p3")):
        assert call_as(group.nodes[0], old, "CONFIG", "SET", "requirepass", new) == OK
    group.restart(node)
    node.wait_for_log("keeps its passwords")
    group.expect("default", "p3", "p1", "p2")
    group.restart(node)
    group.expect("default", "p3", "p1", "p2")


def test_a_late_file_does_not_take_the_group_back_but_one_read_since_does(lab):
    group = Group(lab, "requirepass p1\n")
    first, second, last = group.nodes
    group.edit(second, "p1", "p2")
    group.edit(second, "p2", "p3")
    group.edit(last, "p1", "p2")
    group.expect("default", "p3", "p1", "p2")
    group.restart(first)
    group.expect("default", "p3", "p1", "p2")
    group.edit(first, "p1", "p2")
    group.expect("default", "p2", "p1", "p3")


@pytest.mark.parametrize("is_down", [False, True])
def test_a_deleted_user_stays_deleted(lab, is_down):
    group = Group(lab, ANN + "user bob on >b1\n")
    first, _, last = group.nodes
    if is_down:
        last.kill()
    assert first.call("ACL", "SETUSER", "cat", "on", ">c") == OK
    assert first.call("ACL", "DELUSER", "ann", "bob", "cat") == 3
    last.file.write_text(ANN.replace("+@all", "+@all -flushall") + "user bob on >b2\nuser cat on >c\n")
    group.restart(last)
    for node in group.nodes:
        assert node.call("ACL", "USERS") == [b"default"]


# The line before and after its edit, a command that came first, and the rules that result.
MERGES = [
    (">a ~* +@all", ">a ~* +@all -flushall", "-@write", ">a ~* +@all -@write -flushall"),
    (">a ~* +@all -keys", ">a ~* +@all", "-@write", ">a ~* +@all -@write"),
    (">a ~* +@all", ">a ~* +get +set", "-@write", ">a ~* +get +set -@write"),
    (">a ~* +@all", ">a ~* +get +set", "-@all +get +del", ">a ~* +get"),
    (">a ~* +get +set", ">a ~* +get +set +del", "-set", ">a ~* +get -set +del"),
    (">a ~* +get +set", ">a ~* +@all", "-@all +get", ">a ~* +@all -set"),
    (">a ~* +@all +set", ">a ~* +@all -@write +set", "-@string", ">a ~* +@all +set -@string -@write"),
    (">a ~* -del", ">a ~* +@write -del", "+get", ">a ~* +get +@write -del"),
    (">a ~* &* +get", ">a ~* &* +get +set", "resetkeys ~a resetchannels &c", ">a ~a &c +get +set"),
    (">a ~a ~b &c", ">a ~a ~b ~c &c &d", "resetkeys ~a resetchannels", ">a ~a ~c &d"),
    (">a ~*", ">a ~a ~b", "resetkeys ~a", ">a ~a"),
    (">a ~a", ">a ~a ~b", "allkeys", ">a ~*"),
    (">a (~a +@all)", ">a (~a +@all -del)", "clearselectors", ">a"),
    (">a (~a +get)", ">a (~a +get) (~b +get)", "clearselectors", ">a (~b +get)"),
    (">a", ">a >c", "resetpass >b", ">b >c"),
    (">a >b", ">b", "<b >c", ">c"),
]


def test_an_edit_grants_only_what_it_adds(lab):
    def lines(column):
        return "".join(f"user u{i} on {merge[column]}\n" for i, merge in enumerate(MERGES))

    group = Group(lab, lines(0))
    first, _, last = group.nodes
    last.kill()
    for i, (_, _, command, result) in enumerate(MERGES):
        assert first.call("ACL", "SETUSER", f"u{i}", *command.split()) == OK
        assert first.call("ACL", "SETUSER", f"expected{i}", "on", *result.split()) == OK
    group.edit(last, lines(0), lines(1))
    for node in group.nodes:
        for i, merge in enumerate(MERGES):
            assert node.call("ACL", "GETUSER", f"u{i}") == node.call("ACL", "GETUSER", f"expected{i}"), merge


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
