"""What a proxy learns from the sentinels, and scans that meet more than one node."""

from collections import Counter

from e2e.cluster.support import Shop
from harness import OK, eventually


def test_scans_miss_nothing_through_a_failover_and_a_move(fleet):
    shop = Shop(fleet, nodes=3)
    small = [b"{b}%d" % i for i in range(1000)]  # Slot 3300.
    large = [b"{c}%d" % i for i in range(3000)]  # Slot 7365.
    with fleet.start_proxy("shop").raw() as client:
        assert client.call("MSET", *(word for name in small + large for word in (name, 1))) == OK
        assert client.call("SADD", "set", *large) == len(large)  # Slot 2964.

        def finish(*command, cursor):
            seen = Counter()
            while cursor != b"0":
                cursor, batch = client.call(*command, cursor, "COUNT", 200)
                seen.update(batch)
            return seen

        cursor, batch = client.call("SCAN", 0, "COUNT", 10)
        assert (int(cursor), sorted(batch)) == (7365 << 32, sorted([b"set", *small]))
        key_cursor, batch = client.call("SCAN", cursor, "COUNT", 1500)
        assert 1500 <= len(batch) < len(large)
        member_cursor, _ = client.call("SSCAN", "set", 0, "COUNT", 1500)
        fleet.primary("a").kill()
        assert finish("SSCAN", "set", cursor=member_cursor) == Counter(large)
        assert finish("SCAN", cursor=key_cursor) == Counter(large)
        key_cursor, _ = client.call("SCAN", cursor, "COUNT", 1500)
        shop.move("3300,7365", "b")
        assert finish("SCAN", cursor=key_cursor) == Counter(large)


def test_a_proxy_outlasts_the_sentinel_and_the_group_that_it_was_given(fleet, lab):
    shop = Shop(fleet, nodes=1)
    first = fleet.sentinels[0]
    proxy = fleet.start_proxy("a", sentinels=first.address, dir=lab.directory("routes"))
    eventually(lambda: proxy.metrics()["redoubt_proxy_sentinels_reached"] == 3)
    assert proxy.call("SET", "set", "kept") == OK
    fleet.api.wait_job(fleet.api.delete(f"{shop.path}/groups/a"))
    fleet.api.delete("/groups/a")
    assert proxy.call("GET", "set") == b"kept"
    fleet.create_group("a", nodes=1)
    assert proxy.stop() == 0
    first.kill()
    proxy.start()
    eventually(lambda: proxy.metrics()["redoubt_proxy_sentinels_reached"] == 2)
    assert proxy.call("GET", "set") == b"kept"
