"""A family is a group of commands that are tested together. Each file in families/ defines one, as FAMILY."""

import importlib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

from .comparisons import exactly


@dataclass
class Generator:
    """How to make and check one command.

    name       As COMMAND LIST spells it, such as "object|encoding".
    arguments  Given a Dice, returns what follows the name. Nested lists are flattened.
    compare    Given our Answer and Redis's, says whether they agree.
    run        Given the Pair and the words, does the whole check instead. For commands that choose at random.
    weight     How often it is chosen, relative to the others.
    blocking   It runs inside MULTI, where it cannot block.
    allow      Given damaged words, says whether they are safe to send. Use it to keep out short lifetimes and the like.
    """

    name: str
    arguments: Callable
    compare: Callable = exactly
    run: Callable = None
    weight: float = 1
    blocking: bool = False
    allow: Callable = lambda words: True

    def words(self, dice, damage_share):
        name = [part.encode() for part in self.name.split("|")]
        arguments = flatten(self.arguments(dice))
        if dice.chance(damage_share):
            damaged = name + flatten(dice.damage(arguments))
            if self.allow(damaged) and not _has_short_lifetime_option(damaged):
                return damaged
        return name + arguments


@dataclass
class Family:
    """Each sequence starts on new connections and an empty server.

    settings    Maps a setting to its default, then other values. Each sequence runs under one choice of them.
    prelude     Commands that undo what an earlier sequence left and FLUSHALL does not remove.
    replicated  Its sequences are worth checking on a replica. Then each command must give exactly one reply.
    """

    name: str
    settings: dict = field(default_factory=dict)
    prelude: tuple = ()
    replicated: bool = True
    generators: list = field(default_factory=list)
    not_compared: dict = field(default_factory=dict)

    def add(self, names, arguments, **options):
        """`names` are separated by spaces. For the rest, see Generator."""
        self.generators += [Generator(name, arguments, **options) for name in names.split()]

    def leave_out(self, names, reason):
        self.not_compared |= dict.fromkeys(names.split(), reason)

    def choose(self, dice):
        return dice.choices(self.generators, [generator.weight for generator in self.generators])[0]


def flatten(words):
    if isinstance(words, (list, tuple)):
        return [word for item in words for word in flatten(item)]
    return [words if isinstance(words, bytes) else str(words).encode()]


def undamaged(words):
    """An `allow` rule for commands that are only ever sent as generated."""
    return False


def is_short_lifetime(word):
    return re.fullmatch(rb"[1-9]\d{0,4}", word) is not None


def no_short_lifetime_at(position):
    """An `allow` rule. What expires during a test would do so at different moments on the two servers."""
    return lambda words: len(words) <= position or not is_short_lifetime(words[position])


def _has_short_lifetime_option(words):
    return any(word.upper() in (b"EX", b"PX") and is_short_lifetime(after) for word, after in zip(words, words[1:]))


def all_families():
    files = sorted((Path(__file__).parent / "families").glob("*.py"))
    return [importlib.import_module(f"{__package__}.families.{file.stem}").FAMILY for file in files]
