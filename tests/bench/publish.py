"""Rewrites a benchmark's tables and chart in docs/performance.md."""

import math
import re
from html import escape

from harness import ROOT

from .frame import RATIO, Table

DOCS = ROOT / "docs"
WIDTH, LINE, AXIS, BAR_ROOM = 760, 20, 400, 300


def chart(tables: dict[str, Table]) -> str:
    """A bar for each ratio, on a logarithmic scale: to the right of the axis, Redoubt is ahead."""
    leads = {
        title: [
            (str(next(iter(row.values()))), math.log(ratio) * (1 if table.better == "higher" else -1))
            for row in table.rows
            if isinstance(ratio := row.get(RATIO), float) and ratio > 0
        ]
        for title, table in tables.items()
    }
    scale = BAR_ROOM / max([math.log(4), *(lead for bars in leads.values() for _, lead in bars)])
    shapes = []
    y = 0
    for title, bars in leads.items():
        if bars:
            y += LINE * 3 // 2
            shapes.append(f'<text x="10" y="{y}" font-weight="bold">{escape(title)}</text>')
        for label, lead in bars:
            y += LINE
            length = min(abs(lead) * scale, BAR_ROOM if lead > 0 else 100)
            left, colour, word = (AXIS, "#2a7f62", "better") if lead >= 0 else (AXIS - length, "#c2452d", "worse")
            shapes += [
                f'<text x="20" y="{y}">{escape(label)}</text>',
                f'<rect x="{left:.0f}" y="{y - 12}" width="{max(length, 1):.0f}" height="14" fill="{colour}"/>',
                f'<text x="{left + length + 6:.0f}" y="{y}">{math.exp(abs(lead)):.3g}× {word}</text>',
            ]
    if not shapes:
        return ""
    size = f'width="{WIDTH + 30}" height="{y + LINE}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])


def publish(name: str, tables: dict[str, Table]) -> None:
    parts = [f"{title}:\n\n{table.markdown()}" for title, table in tables.items()]
    if drawing := chart(tables):
        (DOCS / "images" / f"{name}.svg").write_text(drawing)
        parts.append(f"![The ratios above, as bars](images/{name}.svg)")
    page = DOCS / "performance.md"
    opening, closing = f"<!-- {name} -->\n", "<!-- end -->"
    text, found = re.subn(
        f"{opening}.*?{closing}", lambda _: opening + "\n\n".join(parts) + "\n" + closing, page.read_text(), flags=re.S
    )
    if not found:
        raise SystemExit(f"{page} has no place marked {opening.strip()}")
    page.write_text(text)
