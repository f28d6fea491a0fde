"""Random command sequences. REDOUBT_SEED picks other ones, and REDOUBT_ROUNDS sets how many each test runs."""

import os
from dataclasses import dataclass

from harness import OK, Error, encode

from .comparisons import Answer
from .dice import SEED, Dice

ROUNDS = int(os.environ.get("REDOUBT_ROUNDS", "8"))
STEPS = 200
DAMAGE_SHARE = 0.2

PRELUDE = [("SET", "other:string", "text"), ("RPUSH", "other:list", "a", "b", "c")]


@dataclass
class Sequence:
    label: str
    settings: dict
    prelude: tuple
    steps: list  # Of (generator, words).


def make_sequence(family, label):
    label = f"{SEED}/{family.name}/{label}"
    dice = Dice(label)
    defaults = dice.chance(0.3)
    settings = {name: values[0] if defaults else dice.choice(values) for name, values in family.settings.items()}
    generators = [family.choose(dice) for _ in range(STEPS)]
    steps = [(generator, generator.words(dice, DAMAGE_SHARE)) for generator in generators]
    return Sequence(label, settings, family.prelude, steps)


def make_portable_sequence(family, label):
    """For comparing with a server that has the default settings. This one changes the bytes of a value."""
    sequence = make_sequence(family, label)
    sequence.settings.pop("hll-sparse-max-bytes", None)
    return sequence


def prepare(connection, sequence, database=None):
    """Starts from an empty server, or else adds to the given database."""
    start = [("FLUSHALL",), ("SELECT", 0)] if database is None else [("SELECT", database)]
    commands = [*start, ("DEL", "other:string", "other:list"), *PRELUDE, *sequence.prelude]
    for words in commands + [("CONFIG", "SET", name, value) for name, value in sequence.settings.items()]:
        reply = connection.call(*words)
        assert not isinstance(reply, Error), (words, reply)


def send(connection, words, blocking):
    connection.send_bytes(encode("MULTI") + encode(*words) + encode("EXEC") if blocking else encode(*words))


def receive(connection, blocking):
    if blocking:
        assert connection.read() == OK
        queued = Answer(connection.read(), connection.last_bytes)
        results = connection.read()
        return queued if isinstance(queued.value, Error) else Answer(results[0], connection.last_bytes[len("*1\r\n") :])
    return Answer(connection.read(), connection.last_bytes)


def play(connection, sequence):
    """Runs a sequence for its effect alone."""
    for generator, words in sequence.steps:
        send(connection, words, generator.blocking)
    for generator, _ in sequence.steps:
        receive(connection, generator.blocking)
