"""A move that fails leaves no functions or indexes on a group with no slots."""

import pytest

from e2e.cluster.support import Shop, fill
from harness import OK, as_dict, eventually
from harness.cluster import tag_in


def library(name, function):
    return f"#!lua name={name}\nredis.register_function('{function}', function() return '{name}' end)"


def libraries(node):
    return {as_dict(each)[b"library_name"] for each in node.call("FUNCTION", "LIST")}


@pytest.mark.parametrize("ending", ["cancel", "failover"])
def test_what_the_source_deleted_does_not_outlive_the_move(fleet, ending):
    shop = Shop(fleet, groups=("a",))
    source, target = shop.groups["a"][0], shop.join("b", nodes=2)
    source.call("FUNCTION", "LOAD", library("old", "f"))
    target.call("FUNCTION", "LOAD", library("own", "g"))
    assert source.call("FT.CREATE", "j", "SCHEMA", "n", "NUMERIC") == OK
    fill(source, [f"{tag_in(9)}{i}" for i in range(500)], size=200)
    job = shop.start_move(9, "b", max_bytes_per_second=2000, force=True)
    eventually(lambda: all(node.call("FT._LIST") == [b"j"] for node in shop.groups["b"]))
    eventually(lambda: all(libraries(node) == {b"old", b"own"} for node in shop.groups["b"]))

    if ending == "cancel":
        shop.api.post(f"/jobs/{job['id']}/cancel")
        eventually(lambda: libraries(target) == {b"own"} and target.call("FT._LIST") == [])
    assert source.call("FUNCTION", "DELETE", "old") == OK
    assert source.call("FUNCTION", "LOAD", library("new", "f")) == b"new"
    assert source.call("FT.DROPINDEX", "j") == OK
    if ending == "cancel":
        shop.move(9, "b", force=True)
    else:
        target.kill()
        shop.finish(job)

    owner = shop.primary_of(9)
    assert (shop.owner(9), libraries(owner), owner.call("FT._LIST")) == ("b", {b"new", b"own"}, [])
