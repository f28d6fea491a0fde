"""What a script's flags mean in a cluster."""

from harness import eventually

# Both hash to slots of the first group, and to different ones.
KEYS = ("b", "c")


def test_flags_govern_slots_and_cluster_use(lab):
    fleet = lab.fleet(sentinels=1)
    [node] = fleet.create_group("first", 1)
    fleet.create_group("second", 1)
    fleet.api.post("/clusters", name="shop", groups=["first", "second"])
    eventually(lambda: b"cluster_size:2" in node.call("CLUSTER", "INFO"))

    def run(shebang):
        return node.call("EVAL", shebang + "return redis.call('INCR', KEYS[1]) + redis.call('INCR', ARGV[1])", 1, *KEYS)

    assert run("") == 2
    assert run("#!lua flags=allow-cross-slot-keys\n") == 4
    assert "do not hash to the same slot" in run("#!lua\n").text
    assert "'no-cluster' flag" in run("#!lua flags=no-cluster\n").text
