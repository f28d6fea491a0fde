from harness import OK, Error, eventually


def users_of(node, password=None):
    with node.raw() as client:
        assert password is None or client.call("AUTH", password) == OK
        listed = client.call("ACL", "LIST")
    assert not isinstance(listed, Error), listed
    return {line.split()[1].decode(): line for line in listed}


def wait_for_users(nodes, names, password=None):
    def agreed():
        lists = [users_of(node, password) for node in nodes]
        assert all(each == lists[0] for each in lists) and set(lists[0]) == {"default", *names}, lists
        return lists[0]

    return eventually(agreed)


def user(name):
    return "--user", name, "on", f">{name}", "~{*", "+get", "(+set ~other:*)"


def test_a_group_starts_with_its_primarys_users_and_a_newcomer_gives_way(lab):
    fleet = lab.fleet(sentinels=1)
    primary, replica = fleet.start_node(*user("ann")), fleet.start_node(*user("bob"))
    fleet.api.post("/groups", name="g", nodes=[primary.address, replica.address])
    wait_for_users([primary, replica], {"ann"})

    newcomer = fleet.start_node()
    assert newcomer.call("ACL", "SETUSER", "eve", "on") == OK
    fleet.api.post("/groups/g/nodes", address=newcomer.address)
    wait_for_users([primary, replica, newcomer], {"ann"})

    fleet.api.delete(f"/groups/g/nodes/{newcomer.address}")
    eventually(lambda: newcomer.info("replication")["role"] != "slave" or "group" not in newcomer.info("replication"))
    assert newcomer.call("ACL", "SETUSER", "eve", "on") == OK
    fleet.api.post("/groups/g/nodes", address=newcomer.address, force=True)
    wait_for_users([primary, replica, newcomer], {"ann"})


def test_users_survive_a_failover_and_a_restart_with_no_data_on_disk(fleet):
    old, *others = nodes = fleet.create_group("g", node_flags=user("ann"))
    assert old.call("ACL", "SETUSER", "bob", "on", ">b") == OK and old.call("ACL", "DELUSER", "ann") == 1
    assert all(set(users_of(node)) == {"default", "bob"} for node in others)  # As durable as a write.
    old.kill()
    assert fleet.wait_new_primary("g", old).call("ACL", "SETUSER", "cat") == OK
    old.start()
    wait_for_users(nodes, {"bob", "cat"})

    assert others[0].call("CONFIG", "SET", "requirepass", "sesame") == OK
    before = wait_for_users(nodes, {"bob", "cat"}, "sesame")
    for process in fleet.sentinels + nodes:
        process.kill()
    for node in nodes:
        node.start()
        assert node.call("PING").code == "NOAUTH" and users_of(node, "sesame") == before
        assert (node.dir / "redoubt-users").stat().st_mode & 0o077 == 0
        node.kill()


def test_a_change_on_any_node_reaches_the_whole_cluster(lab):
    fleet = lab.fleet(sentinels=1)
    a, b = fleet.create_group("a", 2, user("ann")), fleet.create_group("b", 2, user("bob"))
    fleet.api.post("/clusters", name="shop", groups=["a", "b"])
    wait_for_users(a + b, {"ann"})
    for number, node in enumerate(a + b):
        assert node.call("ACL", "SETUSER", f"u{number}", "on") == OK
        assert node.call("ACL", "SETUSER", "contested", "reset", f"~{number}") == OK
    names = {"ann", "contested", "u0", "u1", "u2", "u3"}
    assert b" ~3 " in wait_for_users(a + b, names)["contested"]

    for node in b:
        node.kill()
    assert a[1].call("ACL", "DELUSER", "u2", "u3") == 2
    for node in b:
        node.start()
    names -= {"u2", "u3"}
    wait_for_users(a + b, names)

    (c,) = fleet.create_group("c", 1)
    assert c.call("ACL", "SETUSER", "ann", "on", "nopass", "+@all") == OK
    before = users_of(a[0])
    fleet.api.post("/clusters/shop/groups", group="c")
    assert wait_for_users([*a, *b, c], names) == before

    fleet.api.wait_job(fleet.api.delete("/clusters/shop/groups/c"))
    eventually(lambda: "cluster" not in (c.dir / "redoubt-users").read_text().splitlines()[1])
    assert c.call("ACL", "DELUSER", "ann") == 1 and a[0].call("ACL", "SETUSER", "late") == OK
    wait_for_users(a + b, names | {"late"})
    wait_for_users([c], names - {"ann"})


def test_a_shared_password_outlasts_a_failed_config_set_and_a_file_that_omits_it(lab):
    (lab.dir / "users.acl").write_text("user ann on\n")
    primary, replica = nodes = lab.fleet(sentinels=1).create_group("g", 2, ("--aclfile", lab.dir / "users.acl"))
    assert primary.call("CONFIG", "SET", "requirepass", "sesame") == OK
    before = wait_for_users(nodes, {"ann"}, "sesame")
    with replica.raw() as client:
        client.call("AUTH", "sesame")
        assert isinstance(client.call("CONFIG", "SET", "requirepass", "other", "hz", "often"), Error)
        assert client.call("CONFIG", "GET", "requirepass") == [b"requirepass", b""]
        assert client.call("ACL", "LOAD") == OK
    assert users_of(replica, "sesame") == before


def test_a_damaged_file_of_users_stops_the_node_rather_than_opening_it(lab):
    (node,) = lab.fleet(sentinels=1).create_group("g", 1)
    node.kill()
    (node.dir / "redoubt-users").write_text("redoubt-users 2\nsome scope\n")
    node.spawn()
    assert node.wait() == 1 and "lacks the default user" in node.log()


def test_a_selector_that_would_not_read_back_is_refused_and_its_other_spelling_travels(fleet):
    nodes = fleet.create_group("g")
    assert "cannot end in ')'" in str(nodes[0].call("ACL", "SETUSER", "ann", "on", "(~f(x) +get)"))
    assert nodes[0].call("ACL", "SETUSER", "ann", "on", "(~f(x[)] +get)") == OK
    assert b"~f(x[)]" in wait_for_users(nodes, {"ann"})["ann"]
    assert nodes[1].call("ACL", "DRYRUN", "ann", "GET", "f(x)") == OK
