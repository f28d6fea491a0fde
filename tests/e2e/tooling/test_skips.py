"""What a run does without a peer: it fails where peers are required, and elsewhere says what it skipped."""

import os
import subprocess
import sys

from harness import ROOT

NEEDS_BOTH_PEERS = "tests/e2e/tooling/test_harness.py::test_a_process_freezes_thaws_and_restarts"


def run_without_peers(folder, *flags, required):
    skips = folder / "skipped.txt"
    env = {"XDG_CACHE_HOME": str(folder), "REDOUBT_SKIPS_FILE": str(skips), "REDOUBT_REQUIRE_PEERS": required}
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", f"--basetemp={folder}/run", *flags]
    result = subprocess.run([*command, NEEDS_BOTH_PEERS], cwd=ROOT, env=os.environ | env, capture_output=True, text=True)
    return result, skips


def test_a_missing_peer_fails_where_peers_are_required(tmp_path):
    result, skips = run_without_peers(tmp_path, required="1")
    assert result.returncode == 1
    assert "RuntimeError: Valkey 9.1 is not installed" in result.stdout
    assert not skips.exists()


def test_elsewhere_one_line_says_what_was_skipped(tmp_path):
    result, skips = run_without_peers(tmp_path, "--numprocesses=1", required="")
    assert result.returncode == 0
    [line] = skips.read_text().splitlines()
    assert line.startswith("SKIPPED 2 of the end-to-end tests: Redis 8.8 is not installed")
    assert "; Valkey 9.1 is not installed" in line
