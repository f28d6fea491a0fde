"""clang-tidy, skipping each file that has passed before with the same text, headers, flags and rules."""

import hashlib
import json
import os
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .sources import CACHE, ROOT, with_includes

PROGRAM = "clang-tidy-19"
PASSED = CACHE / "clang-tidy"
BUILD_TYPE_FLAGS = ("-DNDEBUG", "-D_GLIBCXX_ASSERTIONS")


def _compile_flags() -> dict[Path, list[str]]:
    """The flags of each source, less those that differ between checkouts and between build types."""
    folder = ROOT / "build-lint"
    configure = ["cmake", "--preset", "debug", "-B", str(folder), "--log-level=WARNING"]
    subprocess.run(configure, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    flags = {}
    for entry in json.loads((folder / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace(" -isystem ", " -isystem"))
        flags[Path(entry["file"]).relative_to(ROOT)] = ["-Wno-unknown-warning-option"] + [
            word.replace(str(ROOT), ".")
            for word in words
            if word.startswith(("-D", "-I", "-isystem", "-std", "-W")) and word not in BUILD_TYPE_FLAGS
        ]
    return flags


def _stamp(source: Path, flags: list[str], version: bytes) -> Path:
    digest = hashlib.sha256(version + repr(flags).encode())
    for file in [Path(".clang-tidy"), *sorted(with_includes(source))]:
        digest.update(b"\0%b\0%b" % (bytes(file), (ROOT / file).read_bytes()))
    return PASSED / digest.hexdigest()


def _check(source: Path, flags: list[str], stamp: Path) -> bool:
    result = subprocess.run([PROGRAM, "--quiet", source, "--", *flags], cwd=ROOT, capture_output=True, text=True)
    if result.returncode == 0:
        stamp.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def clang_tidy(files: list[Path]) -> bool:
    sources = [file for file in files if file.suffix == ".cpp"]
    if not sources:
        return True
    PASSED.mkdir(parents=True, exist_ok=True)
    flags = _compile_flags()
    if unbuilt := [str(source) for source in sources if source not in flags]:
        print(f"No CMake target builds {', '.join(unbuilt)}")
        return False
    version = subprocess.run([PROGRAM, "--version"], check=True, capture_output=True).stdout.splitlines()[0]
    stamps = {source: _stamp(source, flags[source], version) for source in sources}
    changed = [source for source in sources if not stamps[source].exists()]
    print(f"{len(changed)} of {len(sources)} files have not passed before", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(lambda source: _check(source, flags[source], stamps[source]), changed)))
