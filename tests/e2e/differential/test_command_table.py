"""The command table agrees with Redis's, and the generators keep up with it."""

import pytest

from e2e.differential.comparisons import items_of, pairs_of
from e2e.differential.family import all_families
from harness import as_dict

# Every command that Redis lists in these groups must exist here.
COMPLETE_GROUPS = {
    b"string", b"bitmap", b"generic", b"hash", b"list", b"set", b"sorted-set", b"stream", b"hyperloglog", b"geo",
    b"transactions", b"scripting", b"pubsub",
}  # fmt: skip
INTERNAL_TO_REDIS = {"pfdebug", "pfselftest"}

# docs/compatibility.md lists these.
KNOWN_DIFFERENCES = {
    ("migrate", "keys"),
    ("restore-asking", "flags"),
    ("asking", "flags"),
    ("cluster", "flags"),
    ("cluster", "arity"),
}


def read_table(server):
    def rows(commands):
        for name, arity, flags, first, last, step, categories, tips, key_specs, subcommands in commands:
            yield name.decode(), {
                "arity": arity,
                "flags": sorted(flag.text for flag in flags),
                "keys": (first, last, step),
                "categories": sorted(category.text for category in categories),
                "tips": sorted(tips),
                "key specs": [as_dict(spec) | {b"notes": None} for spec in key_specs],
            }
            yield from rows(subcommands)

    return dict(rows(server.call("COMMAND")))


@pytest.fixture(scope="module")
def redis(module_lab):
    return module_lab.peer("redis")


@pytest.fixture(scope="module")
def ours(module_lab):
    return read_table(module_lab.node())


def test_each_command_is_compared_or_has_a_reason_not_to_be(ours):
    compared = {generator.name for family in all_families() for generator in family.generators}
    excused = {name for family in all_families() for name in family.not_compared}
    containers = {name.partition("|")[0] for name in ours if "|" in name}
    unaccounted = [name for name in ours if not {name, name.partition("|")[0] + "|*"} & (compared | excused)]
    unaccounted = sorted(set(unaccounted) - containers)
    assert not unaccounted, " ".join(unaccounted)
    assert sorted(compared & excused) == []
    assert sorted(compared - ours.keys()) == []


def test_arity_flags_keys_categories_tips_and_key_specs_match(ours, redis):
    theirs = read_table(redis)
    wrong = [
        f"{name} {part}: {value}, but Redis has {theirs[name][part]}"
        for name in sorted(ours.keys() & theirs.keys())
        for part, value in ours[name].items()
        if value != theirs[name][part] and (name.partition("|")[0], part) not in KNOWN_DIFFERENCES
    ]
    assert not wrong, "\n".join(wrong)


def test_no_command_of_a_supported_group_is_missing(ours, redis):
    def names(docs):
        for name, fields in pairs_of(docs):
            doc = as_dict(items_of(fields))
            if doc[b"group"] in COMPLETE_GROUPS:
                yield name.decode()
                yield from names(doc.get(b"subcommands", []))

    assert sorted(set(names(redis.call("COMMAND", "DOCS"))) - ours.keys() - INTERNAL_TO_REDIS) == []
