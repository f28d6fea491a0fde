import contextlib
import statistics
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Iterator, Literal, Mapping, Optional, Sequence, TypeVar, Union

from harness import Lab, Unavailable, peer_program

T = TypeVar("T")
Row = Mapping[str, Union[str, int, float, None]]
Better = Literal["higher", "lower"]

PEERS = {"redis": "Redis", "valkey": "Valkey", "haproxy": "HAProxy", "twemproxy": "twemproxy"}
NAMES = {"redoubt": "Redoubt", **PEERS}
RATIO = "ratio"


@dataclass
class Table:
    rows: Sequence[Row]
    better: Better  # Of the figures that the column RATIO compares, if there is one.

    def markdown(self) -> str:
        headings = list(dict.fromkeys(key for row in self.rows for key in row))
        body = [[_cell(row.get(heading)) for heading in headings] for row in self.rows]
        widths = [max(map(len, column)) for column in zip(headings, *body)]
        lines = [headings, ["-" * width for width in widths], *body]
        return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


@dataclass
class Bench:
    """What a benchmark is given. A quick run only shows that it still works, so its figures mean nothing."""

    quick: bool
    only: Sequence[str] = ()
    minutes: Optional[float] = None
    tables: dict[str, Table] = field(default_factory=dict)

    def size(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    def chosen(self, parts: Mapping[str, T]) -> dict[str, T]:
        """Those that --only names, or else all."""
        for name in set(self.only) - set(parts):
            raise SystemExit(f"--only: no part is named {name}; choose from {', '.join(parts)}")
        return {name: part for name, part in parts.items() if name in self.only or not self.only}

    def peers(self) -> list[str]:
        """Those of redis and valkey that are installed."""
        installed = []
        for kind in ("redis", "valkey"):
            try:
                peer_program(kind)
                installed.append(kind)
            except Unavailable as reason:
                print(f"Left out: {reason}")
        return installed

    @contextlib.contextmanager
    def lab(self) -> Iterator[Lab]:
        with tempfile.TemporaryDirectory(prefix="redoubt-bench-") as directory, Lab(Path(directory)) as lab:
            try:
                yield lab
            except Exception:
                print(lab.logs(), file=sys.stderr)
                raise

    def interleaved(self, kinds: Sequence[str], rounds: int, measure: Callable[[str], T]) -> dict[str, list[T]]:
        """Takes turns, so that a machine whose speed drifts treats every system alike."""
        samples: dict[str, list[T]] = {kind: [] for kind in kinds}
        for _ in range(self.size(rounds, 1)):
            for kind in kinds:
                samples[kind].append(measure(kind))
        return samples

    def table(self, title: str, rows: Sequence[Row], better: Better = "lower") -> None:
        """Prints rows as a Markdown table, with their keys as headings, and keeps them for the report."""
        self.tables[title] = Table(rows, better)
        print(f"\n{title}\n\n{self.tables[title].markdown()}", flush=True)


def compared(samples: Mapping[str, Sequence[float]], better: Better) -> Row:
    """Each system's median, then the median and range over the rounds of Redoubt's figure over the better peer's."""
    medians = {kind: statistics.median(values) for kind, values in samples.items()}
    peers = sorted((kind for kind in medians if kind in PEERS), key=lambda kind: medians[kind])
    theirs = samples[peers[-1 if better == "higher" else 0]] if peers else []
    return {**{NAMES.get(kind, kind): median for kind, median in medians.items()}, **ratios(samples["redoubt"], theirs)}


def ratios(ours: Sequence[float], theirs: Sequence[float], heading: str = RATIO) -> Row:
    """The median and range, over the rounds, of one figure over the other."""
    each = [one / other for one, other in zip(ours, theirs) if other > 0]
    row: dict[str, Union[str, float]] = {heading: statistics.median(each)} if each else {}
    if len(each) > 1:
        row["range"] = f"{_cell(min(each))}–{_cell(max(each))}"
    return row


def _cell(value: Union[str, int, float, None]) -> str:
    if value is None or isinstance(value, str):
        return value or "-"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{float(f'{value:.3g}'):,.0f}" if abs(value) >= 100 else f"{value:.3g}"
