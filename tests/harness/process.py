import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path
from typing import Callable, Mapping, Optional, Sequence

import psutil

from .waiting import eventually


class Process:
    """A child that runs in `directory`, with both output streams appended to one log across restarts."""

    def __init__(self, name: str, command: Sequence[object], directory: Path, env: Mapping[str, str]) -> None:
        self.name = name
        self.command = [str(word) for word in command]
        self.dir = directory
        self.env = dict(env)
        self.log_path = directory.parent / f"{name}.log"
        self._child: Optional[subprocess.Popen[bytes]] = None

    @property
    def _popen(self) -> "subprocess.Popen[bytes]":
        assert self._child is not None, f"{self.name} was never started"
        return self._child

    @property
    def pid(self) -> int:
        return self._popen.pid

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def log(self) -> str:
        return self.log_path.read_text(errors="replace") if self.log_path.exists() else ""

    def files(self) -> dict[Path, bytes]:
        """All that is in its directory."""
        try:
            return {path: path.read_bytes() for path in self.dir.rglob("*") if path.is_file()}
        except FileNotFoundError:  # A draft has just taken another file's name, which must then be read again.
            return self.files()

    def cpu_seconds(self) -> float:
        """Of all its threads. This is Linux's id for a process's CPU clock, which is finer than /proc's 10 ms."""
        return time.clock_gettime(~self.pid << 3 | 2)

    def resident_bytes(self) -> int:
        return int(psutil.Process(self.pid).memory_info().rss)

    def spawn(self) -> None:
        """Starts the process without waiting for it to be ready."""
        assert not self.running, f"{self.name} is already running"
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(("REDOUBT_", "AWS_"))}
        with self.log_path.open("ab") as log:
            self._child = subprocess.Popen(
                self.command, cwd=self.dir, env=inherited | self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def wait_ready(self) -> None:
        """A plain process is ready once it runs."""

    def start(self) -> None:
        self.spawn()
        self.wait_ready()

    def restart(self) -> None:
        """Kills the process if it runs, then starts the same command in the same directory."""
        self.kill()
        self.start()

    def wait_until(self, check: Callable[[], object], what: str, timeout: float = 60) -> None:
        """Like `eventually`, but gives up at once if the process exits."""

        def alive_and_true() -> object:
            if not self.running:
                raise RuntimeError(f"{self.name} exited with {self._popen.returncode}:\n{self.log()[-2000:]}")
            return check()

        eventually(alive_and_true, timeout, f"{self.name} {what}")

    def wait_for_log(self, text: str, timeout: float = 30) -> None:
        eventually(lambda: text in self.log(), timeout, f"{self.name} to log {text!r}")

    def wait(self, timeout: float = 60) -> int:
        return self._popen.wait(timeout)

    def signal(self, number: int) -> None:
        self._popen.send_signal(number)

    def stop(self) -> int:
        """Asks for a clean exit with SIGTERM, and returns the exit status."""
        self.signal(signal.SIGTERM)
        return self.wait()

    def kill(self) -> None:
        """SIGKILL for the process and its descendants, as when a machine loses power."""
        if not self.running:
            return
        descendants = psutil.Process(self.pid).children(recursive=True)
        self._popen.kill()
        for descendant in descendants:
            with contextlib.suppress(psutil.NoSuchProcess):
                descendant.kill()
        self.wait()

    def freeze(self) -> None:
        self.signal(signal.SIGSTOP)
        self.wait_until(lambda: psutil.Process(self.pid).status() == psutil.STATUS_STOPPED, "to freeze")

    def thaw(self) -> None:
        self.signal(signal.SIGCONT)
