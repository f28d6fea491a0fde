import argparse
import subprocess
import sys
from pathlib import Path
from typing import Callable, Sequence, Union

from .layers import layers
from .sources import ROOT, list_files
from .tidy import clang_tidy


def run(command: Sequence[Union[str, Path]]) -> bool:
    return subprocess.run(command, cwd=ROOT).returncode == 0


def run_on(files: list[Path], *command: str) -> bool:
    return not files or run([*command, *files])


def ending(files: list[Path], *suffixes: str) -> list[Path]:
    return [file for file in files if file.suffix in suffixes]


def node_modules(*folders: str) -> bool:
    return all(run(["scripts/lib/node-modules", folder]) for folder in folders)


def clang_format(files: list[Path]) -> bool:
    return run_on(ending(files, ".cpp", ".h"), "clang-format-19", "--dry-run", "--Werror")


def shellcheck(files: list[Path]) -> bool:
    def is_shell(file: Path) -> bool:
        return file.suffix == ".sh" or (ROOT / file).read_bytes().startswith((b"#!/usr/bin/env bash", b"#!/bin/"))

    scripts = [file for file in ending(files, "", ".sh") if is_shell(file)]
    return run_on(scripts, "shellcheck", "--external-sources")


def mypy(files: list[Path]) -> bool:
    typed = ("scripts/", "docs/", "tests/harness/", "tests/bench/", "tests/soak/")
    return run_on([file for file in ending(files, ".py") if str(file).startswith(typed)], "mypy")


def tsc(files: list[Path]) -> bool:
    if not ending(files, ".ts", ".tsx"):
        return True
    return node_modules("admin-ui") and run(["admin-ui/node_modules/.bin/tsc", "--project", "admin-ui"])


def eslint(files: list[Path]) -> bool:
    scripts = ending(files, ".js", ".mjs", ".cjs", ".ts", ".tsx")
    command = ["scripts/eslint/node_modules/.bin/eslint", "--config=scripts/eslint/config.js", "--max-warnings=0"]
    return not scripts or (node_modules("scripts/eslint", "admin-ui") and run_on(scripts, *command))


def prettier(files: list[Path]) -> bool:
    folders = ("admin-ui/", "tests/browser/")
    sources = [file for file in ending(files, ".js", ".ts", ".tsx", ".css") if str(file).startswith(folders)]
    command = ["scripts/eslint/node_modules/.bin/prettier", "--check", "--log-level=warn"]
    return not sources or (node_modules("scripts/eslint") and run_on(sources, *command))


CHECKS: dict[str, Callable[[list[Path]], bool]] = {
    check.__name__.replace("_", "-"): check
    for check in (layers, clang_format, shellcheck, mypy, prettier, tsc, eslint, clang_tidy)
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/lint", description="Checks format, lint rules and types.")
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="files or folders; by default all")
    parser.add_argument("--only", action="append", choices=CHECKS, help="run this check alone; may be repeated")
    arguments = parser.parse_args()
    for path in arguments.paths:
        if not path.exists():
            parser.error(f"{path} does not exist")

    files = list_files([path.resolve() for path in arguments.paths])
    failed = []
    for name in arguments.only or CHECKS:
        print(f"== {name}", flush=True)
        if not CHECKS[name](files):
            failed.append(name)
    print(f"FAILED: {', '.join(failed)}" if failed else "All checks passed.")
    return 1 if failed else 0


sys.exit(main())
