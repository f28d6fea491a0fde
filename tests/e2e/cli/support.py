import os
import subprocess

from harness import program


def environment(fleet):
    return {"PATH": os.environ["PATH"], "REDOUBT_URL": fleet.url, "REDOUBT_ADMIN_TOKEN": fleet.token}


def run_cli(env, *words, status=0, stdin=subprocess.DEVNULL):
    """Runs `redoubt`, which must end with `status`."""
    command = [program("redoubt"), *map(str, words)]
    result = subprocess.run(command, env=env, stdin=stdin, capture_output=True, text=True, timeout=100)
    assert result.returncode == status, result.stdout + result.stderr
    return result
