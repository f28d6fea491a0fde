"""Runs Node.js scripts: a name in tests/clients, or the full path of one that has its own package.json."""

import functools
import json
import subprocess
from pathlib import Path
from typing import Any, Union

from .fleet import Fleet
from .programs import ROOT, tool

CLIENTS = ROOT / "tests/clients"


@functools.cache
def _install_modules(folder: Path) -> None:
    subprocess.run([ROOT / "scripts/lib/node-modules", folder], check=True)


def js_command(script: Union[str, Path], *arguments: object) -> list[str]:
    """The command line of a script, for `Lab.spawn` when it must run in the background."""
    node = tool("node")
    path = CLIENTS / script
    _install_modules(next(folder for folder in path.parents if (folder / "package.json").exists()))
    return [node, str(path), *map(str, arguments)]


def run_js(script: Union[str, Path], *arguments: object, timeout: float = 120) -> Any:
    """Runs a script, which must succeed. Returns its last line of output, read as JSON, if it printed any."""
    result = subprocess.run(js_command(script, *arguments), capture_output=True, text=True, timeout=timeout)
    assert result.returncode == 0, f"{script} exited with {result.returncode}:\n{result.stdout}{result.stderr}"
    lines = result.stdout.splitlines()
    return json.loads(lines[-1]) if lines else None


def run_browser(script: str, fleet: Fleet, timeout: float = 540, **scenario: object) -> Any:
    """Runs a script of tests/browser against the fleet's console. It gets the id of each process, by address."""
    pids = {process.address: process.pid for process in (fleet.clusterd, *fleet.sentinels, *fleet.nodes)}
    setup = {"chromium": tool("chromium"), "url": fleet.url, "token": fleet.token, "pids": pids}
    return run_js(ROOT / "tests/browser" / script, json.dumps(scenario | setup), timeout=timeout)
