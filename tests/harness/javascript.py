"""Runs the scripts in tests/clients, which drive stock Node.js libraries."""

import functools
import json
import subprocess
from typing import Any

from .programs import ROOT, tool

CLIENTS = ROOT / "tests/clients"


@functools.cache
def _install_modules() -> None:
    subprocess.run([ROOT / "scripts/lib/node-modules", CLIENTS], check=True)


def js_command(script: str, *arguments: object) -> list[str]:
    """The command line of a script, for `Lab.spawn` when it must run in the background."""
    node = tool("node")
    _install_modules()
    return [node, str(CLIENTS / script), *map(str, arguments)]


def run_js(script: str, *arguments: object, timeout: float = 120) -> Any:
    """Runs a script, which must succeed. Returns its last line of output, read as JSON, if it printed any."""
    result = subprocess.run(js_command(script, *arguments), capture_output=True, text=True, timeout=timeout)
    assert result.returncode == 0, f"{script} exited with {result.returncode}:\n{result.stdout}{result.stderr}"
    lines = result.stdout.splitlines()
    return json.loads(lines[-1]) if lines else None
