import functools
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "redoubt"
_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def list_files(paths: list[Path]) -> list[Path]:
    """The files under `paths` that Git does not ignore, relative to the root."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *map(str, paths)]
    names = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout.split("\0")
    return sorted({Path(name) for name in names if (ROOT / name).is_file()})


@functools.cache
def direct_includes(file: Path) -> list[Path]:
    """The project's own headers that `file` names."""
    names = _INCLUDE.findall((ROOT / file).read_text())
    candidates = (folder / name for name in names for folder in (ROOT / file.parent, ROOT))
    return [path.resolve().relative_to(ROOT) for path in candidates if path.is_file()]


def with_includes(file: Path) -> set[Path]:
    found, waiting = {file}, [file]
    while waiting:
        fresh = set(direct_includes(waiting.pop())) - found
        found |= fresh
        waiting += fresh
    return found
