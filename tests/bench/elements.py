"""The contents of the collections that are measured."""

from typing import Callable, Iterator

from .load import Words


def name(number: int) -> str:
    return f"m{number:010d}"


# The words that add one element, after the command and the key.
ELEMENTS: dict[str, tuple[str, Callable[[int], Words]]] = {
    "set": ("SADD", lambda n: [name(n)]),
    "hash": ("HSET", lambda n: [name(n), name(n)]),
    "list": ("RPUSH", lambda n: [name(n)]),
    "zset": ("ZADD", lambda n: [n * 7919 % 1_000_003, name(n)]),
}


def filling(value_type: str, key: str, size: int) -> Iterator[Words]:
    command, element = ELEMENTS[value_type]
    for first in range(0, size, 10):
        yield [command, key, *(word for n in range(first, min(first + 10, size)) for word in element(n))]
