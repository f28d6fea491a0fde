"""Checks that each part's folders include each other only in the order of its layers.txt.

A line of that file names a folder, which may be nested, and then says what it holds. A file belongs to the most deeply
nested folder that is listed. Files at the part's root come last. Subfolders that are not listed themselves may include
each other in any order that makes no cycle.
"""

import graphlib
from pathlib import Path
from typing import Iterator

from .sources import ROOT, direct_includes, list_files

PARTS = ("common", "server", "sentinel", "clusterd", "proxy", "cli")


def _read_order(listing: Path) -> dict[Path, str]:
    """What each listed folder holds, in order."""
    lines = (line.strip() for line in (ROOT / listing).read_text().splitlines())
    entries = (line.partition(" ") for line in lines if line and not line.startswith("#"))
    return {listing.parent / folder: holds for folder, _, holds in entries}


def _cycle(includes: dict[Path, dict[Path, str]]) -> Iterator[str]:
    try:
        graphlib.TopologicalSorter(includes).prepare()
    except graphlib.CycleError as error:
        folders = error.args[1][::-1]
        steps = (includes[folder][included] for folder, included in zip(folders, folders[1:]))
        yield "\n  ".join([f"These folders form a cycle: {' -> '.join(map(str, folders))}", *steps])


def _faults(part: Path) -> Iterator[str]:
    listing = part / "layers.txt"
    if not (ROOT / listing).is_file():
        yield f"{listing} is missing"
        return
    order = _read_order(listing)
    sources = [file for file in list_files([part]) if file.suffix in (".cpp", ".h")]
    for folder, holds in order.items():
        if not holds:
            yield f"{listing} does not say what {folder} holds"
        if not any(file.is_relative_to(folder) for file in sources):
            yield f"{listing} lists {folder}, which has no sources"

    ranks = {folder: rank for rank, folder in enumerate(order)}
    rank_of = {part: len(ranks)}
    for folder in sorted({file.parent for file in sources} - {part}):
        listed = [each for each in (folder, *folder.parents) if each in ranks]
        if listed:
            rank_of[folder] = ranks[listed[0]]
        else:
            yield f"{folder} is not listed in {listing}"

    within_layers: dict[Path, dict[Path, str]] = {}  # For each pair of folders, one include as an example.
    for file in sources:
        for header in direct_includes(file):
            include = f"{file} includes {header}"
            if header.parts[0] not in ("common", part.name):
                yield f"{include}, which belongs to another part"
            elif header.parent == file.parent or not {file.parent, header.parent} <= rank_of.keys():
                continue
            elif rank_of[header.parent] > rank_of[file.parent]:
                yield f"{include}, which comes later in {listing}"
            elif rank_of[header.parent] == rank_of[file.parent]:
                within_layers.setdefault(file.parent, {}).setdefault(header.parent, include)
    yield from _cycle(within_layers)


def layers(files: list[Path]) -> bool:
    """Checks the whole of each part that has one of `files`."""
    named = {file.parts[0] for file in files}
    faults = [fault for part in PARTS if part in named for fault in _faults(Path(part))]
    for fault in faults:
        print(fault)
    return not faults
