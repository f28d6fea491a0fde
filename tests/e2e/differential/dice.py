"""Seeded choices for generators. The pools are small, so that commands keep meeting the same keys and members."""

import os
import random

SEED = os.environ.get("REDOUBT_SEED", "1")

INT64_MAX = 2**63 - 1
INT64_MIN = -(2**63)

# Absolute deadlines start in the year 2200. Deadlines made from a lifetime are earlier, and depend on the clock.
FIXED_DEADLINES_FROM = 7_258_118_400

EDGE_INTEGERS = [127, 128, -4096, 4095, 4096, 32767, -32769, 2**23, -(2**23), 2**31, -(2**31), INT64_MAX, INT64_MIN]
ODD_MEMBERS = [b"", b"007", b"-0", b"+1", b"1.5", b" 1", b"a b", b"\x00", b"\xff\r\n", str(2**63).encode()]
JUNK = [
    "", "junk", "0", "1", "2", "-1", "-2", "1.5", "1e2", "01", "+1", " 1", "nan", "inf", "-inf", "(", "(1", "[a", "-",
    "+", INT64_MAX, INT64_MIN, 2**63, "NX", "XX", "COUNT", "LIMIT", "WITHSCORES",
]  # fmt: skip


class Dice(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        # A sequence leans to numbers or to words, since a collection of numbers alone has its own form.
        self.numeric_share = self.choice([0.1, 0.4, 1.0])
        self.odd_share = self.choice([0.0, 0.05, 0.15])

    def chance(self, probability):
        return self.random() < probability

    def pick(self, *choices):
        return self.choice(choices)

    def maybe(self, *words, chance=0.4):
        return list(words) if self.chance(chance) else []

    def some(self, make, least=1, most=4):
        return [make() for _ in range(self.randint(least, most))]

    def counted(self, items):
        return [len(items), items]

    def shuffled(self, *options):
        return self.sample(options, len(options))

    def key(self, kind):
        """Usually one of a few keys of this kind. Now and then a missing key, or one that holds a string or a list."""
        if self.chance(0.07):
            return self.pick("missing", "other:string", "other:list")
        return f"{kind}:{self.randrange(3)}"

    def keys(self, kind, most=3):
        return self.some(lambda: self.key(kind), 1, most)

    def member(self):
        if self.chance(self.odd_share):
            return self.pick(self.choice(ODD_MEMBERS), self.choice(EDGE_INTEGERS), "x" * self.pick(63, 64, 65, 300))
        return self.randrange(-4, 20) if self.chance(self.numeric_share) else f"m{self.randrange(20)}"

    def members(self, most=4):
        return self.some(self.member, 1, most)

    def index(self):
        return self.pick(INT64_MAX, INT64_MIN, 1000, -1000) if self.chance(0.1) else self.randint(-12, 12)

    def count(self):
        return self.pick(0, 1, 1, 2, 3, 5, 100)

    def integer(self):
        return self.choice(EDGE_INTEGERS) if self.chance(0.2) else self.randint(-20, 20)

    def decimal(self):
        return self.pick(self.randint(-20, 20), self.randint(-80, 80) / 8, round(self.uniform(-9, 9), 3), "1e3", "-0")

    def pattern(self):
        return self.pick("*", "m*", "*1*", "?", "m[0-4]", "[^m]*", "*:0", "\\m1")

    def lifetime(self, milliseconds=False):
        """Long enough never to end during a test, and unlikely to tie with another."""
        return self.randrange(10**5, 10**9) * (1000 if milliseconds else 1)

    def deadline(self, milliseconds=False):
        """Far ahead, or sometimes long past."""
        seconds = 1000 if self.chance(0.15) else FIXED_DEADLINES_FROM + self.randrange(4)
        return seconds * 1000 + self.pick(0, 1, 499, 500) if milliseconds else seconds

    def expiry_option(self):
        relative = ["EX", self.lifetime()], ["PX", self.lifetime(True)]
        return self.pick(*relative, ["EXAT", self.deadline()], ["PXAT", self.deadline(True)])

    def damage(self, arguments):
        """The arguments with one mistake in them."""
        damaged = list(arguments)
        at = self.randrange(len(damaged)) if damaged else 0
        match self.randrange(6) if damaged else 0:
            case 0:
                damaged.append(self.choice(JUNK))
            case 1:
                del damaged[at]
            case 2:
                del damaged[at:]
            case 3:
                damaged.insert(at, self.choice(damaged))
            case _:
                damaged[at] = self.choice(JUNK)
        return damaged
