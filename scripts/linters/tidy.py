"""clang-tidy, once for each unit that the build compiles, which is usually a folder.

A unit's sources are joined into one text, because some checks and compiler warnings ignore included files. They are
joined in the reverse of the build's order, so a source that relies on what its neighbour includes fails in one of the
two. A unit is skipped if it has passed before with the same text, headers, flags and rules.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .sources import CACHE, ROOT, with_includes

PROGRAM = "clang-tidy-19"
PASSED = CACHE / "clang-tidy"
BUILD = ROOT / "build-lint"
BUILD_TYPE_FLAGS = ("-DNDEBUG", "-D_GLIBCXX_ASSERTIONS")
# At any change to a macro, readability-duplicate-include forgets the includes that it has seen.
SEPARATOR = ["#define REDOUBT_NEXT_SOURCE", "#undef REDOUBT_NEXT_SOURCE"]


@dataclass(frozen=True)
class Unit:
    sources: tuple[Path, ...]
    flags: tuple[str, ...]  # Less those that differ between checkouts and between build types.


def _sources_of(compiled: Path) -> list[Path]:
    if compiled.parent.name != "Unity":
        return [compiled]
    return [Path(name) for name in re.findall(r'^#include "(.+)"', compiled.read_text(), re.MULTILINE)]


def _units() -> set[Unit]:
    configure = ["cmake", "--preset", "debug", "-B", str(BUILD), "--log-level=WARNING"]
    subprocess.run(configure, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    units = set()
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace(" -isystem ", " -isystem"))
        flags = [
            word.replace(str(ROOT), ".")
            for word in words
            if word.startswith(("-D", "-I", "-isystem", "-std", "-W")) and word not in BUILD_TYPE_FLAGS
        ]
        sources = [source.resolve().relative_to(ROOT) for source in _sources_of(Path(entry["file"]))]
        units.add(Unit(tuple(reversed(sources)), ("-Wno-unknown-warning-option", *flags)))
    return units


def _stamp(unit: Unit, version: bytes) -> Path:
    digest = hashlib.sha256(version + repr(unit).encode())
    files = {file for source in unit.sources for file in with_includes(source)}
    for file in [Path(".clang-tidy"), *sorted(files)]:
        digest.update(b"\0%b\0%b" % (bytes(file), (ROOT / file).read_bytes()))
    return PASSED / digest.hexdigest()


def _check(unit: Unit, stamp: Path) -> bool:
    lines: list[str] = []
    origins: list[str] = []  # The file and line that each of `lines` came from.
    for source in unit.sources:
        own = [*(ROOT / source).read_text().split("\n"), *SEPARATOR]
        lines += own
        origins += (f"{source}:{number}" for number in range(1, len(own) + 1))
    joined = BUILD / f"{stamp.name}.cpp"
    joined.write_text("\n".join(lines) + "\n")
    command = [PROGRAM, "--quiet", str(joined), "--", f"-iquote{unit.sources[0].parent}", *unit.flags]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    joined.unlink()
    if result.returncode == 0:
        stamp.touch()
        return True
    place = rf"\S*{re.escape(joined.name)}:(\d+)"
    print(re.sub(place, lambda found: origins[int(found[1]) - 1], result.stdout or result.stderr), flush=True)
    return False


def clang_tidy(files: list[Path]) -> bool:
    sources = {file for file in files if file.suffix == ".cpp"}
    if not sources:
        return True
    PASSED.mkdir(parents=True, exist_ok=True)
    units = [unit for unit in _units() if sources.intersection(unit.sources)]
    if unbuilt := sources.difference(*(unit.sources for unit in units)):
        print(f"No CMake target builds {', '.join(map(str, sorted(unbuilt)))}")
        return False
    version = subprocess.run([PROGRAM, "--version"], check=True, capture_output=True).stdout.splitlines()[0]
    stamps = {unit: _stamp(unit, version) for unit in units}
    # The largest go first, so that no core is left alone with one at the end.
    changed = sorted((unit for unit in units if not stamps[unit].exists()), key=lambda unit: -len(unit.sources))
    print(f"{len(changed)} of {len(units)} units have not passed before", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(lambda unit: _check(unit, stamps[unit]), changed)))
