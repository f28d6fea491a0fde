"""Ways to say that our answer agrees with Redis's. Each takes two Answers, ours first."""

import os
import re
from dataclasses import dataclass
from typing import Any

from harness import Error, Map, Push, Set

from .dice import FIXED_DEADLINES_FROM

# How far two clocks may be read apart on a loaded machine.
SLACK_SECONDS = 120


@dataclass
class Answer:
    value: Any
    raw: bytes


def excerpts(ours, theirs):
    """Each as text, from a little before where they part."""
    ours, theirs = repr(ours), repr(theirs)
    start = max(len(os.path.commonprefix([ours, theirs])) - 100, 0)
    return ours[start : start + 400], theirs[start : start + 400]


def exactly(ours, theirs):
    return ours.raw == theirs.raw


_ZERO_OR_LONG_DOUBLE = re.compile(rb"(,|\$\d+\r\n)(-?0|-?[\d.]{15,}(?:e[-+]?\d+)?)(?=\r\n)")


def with_equal_doubles(ours, theirs):
    """Exact, but for two spellings of one double: Redis's is not always the shortest, and it sometimes keeps -0."""

    def respell(raw):
        return _ZERO_OR_LONG_DOUBLE.sub(lambda found: found[1][:1] + repr(float(found[2]) + 0.0).encode(), raw)

    return respell(ours.raw) == respell(theirs.raw)


def after(normalise):
    """Errors must be the same. Other replies must be the same once normalised."""

    def compare(ours, theirs):
        if isinstance(ours.value, Error) or isinstance(theirs.value, Error):
            return exactly(ours, theirs)
        return ours.raw[:1] == theirs.raw[:1] and normalise(ours.value) == normalise(theirs.value)

    return compare


def items_of(value):
    """The elements of any aggregate, with a map's keys and values in turn."""
    if isinstance(value, Map):
        return [item for pair in value.pairs for item in pair]
    return value.items if isinstance(value, (Set, Push)) else value


def pairs_of(value):
    """Pairs, whether they came as a map, nested, or flat."""
    items = items_of(value)
    if items and isinstance(items[0], list):
        return [tuple(item) for item in items]
    return list(zip(items[::2], items[1::2], strict=True))


in_any_order = after(lambda value: sorted(items_of(value), key=repr))
pairs_in_any_order = after(lambda value: sorted(pairs_of(value), key=repr))
same_type = after(type)


def times_agree(ours, theirs, per_second, absolute):
    """Codes such as -1, and deadlines that a command gave outright, must be equal. Other times depend on the clock."""
    if isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        return all(times_agree(a, b, per_second, absolute) for a, b in zip(ours, theirs))
    if not (isinstance(ours, int) and isinstance(theirs, int)):
        return ours == theirs
    if min(ours, theirs) < 0 or (absolute and FIXED_DEADLINES_FROM <= theirs / per_second < 2 * FIXED_DEADLINES_FROM):
        return ours == theirs
    return abs(ours - theirs) <= SLACK_SECONDS * per_second


def as_time(per_second, absolute=False):
    return lambda ours, theirs: times_agree(ours.value, theirs.value, per_second, absolute)
