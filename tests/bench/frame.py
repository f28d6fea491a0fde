import contextlib
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator, Mapping, Sequence, TypeVar, Union

from harness import Lab, Unavailable, peer_program

T = TypeVar("T")
Row = Mapping[str, Union[str, int, float, None]]


@dataclass
class Bench:
    """What a benchmark is given. A quick run only shows that it still works, so its figures mean nothing."""

    quick: bool
    tables: dict[str, Sequence[Row]] = field(default_factory=dict)

    def size(self, full: T, quick: T) -> T:
        return quick if self.quick else full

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

    def table(self, title: str, rows: Sequence[Row]) -> None:
        """Prints rows as a Markdown table, with their keys as headings, and keeps them for the JSON report."""
        self.tables[title] = rows
        headings = list(dict.fromkeys(key for row in rows for key in row))
        body = [[_cell(row.get(heading)) for heading in headings] for row in rows]
        widths = [max(map(len, column)) for column in zip(headings, *body)]
        print(f"\n{title}\n")
        for line in [headings, ["-" * width for width in widths], *body]:
            print("| " + " | ".join(cell.ljust(width) for cell, width in zip(line, widths)) + " |", flush=True)


def _cell(value: Union[str, int, float, None]) -> str:
    if value is None or isinstance(value, str):
        return value or "-"
    return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 100 else f"{value:.3g}"
