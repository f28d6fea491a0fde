"""The stock clients, each in a process of its own, and what their keys must hold in the end."""

import json
import signal
import sys
from pathlib import Path
from typing import Any, Callable, Iterator

from harness import Lab, Process, Proxy, eventually, js_command
from harness.cluster import tag_in

SLOTS_PER_TAG = 2048
TAGS = [tag_in(first, first + SLOTS_PER_TAG - 1) for first in range(0, 16384, SLOTS_PER_TAG)]
LIBRARIES = ("redis-py", "ioredis", "node-redis", "bullmq")


class Application:
    """It checks each reply itself, and exits at the first that is wrong."""

    def __init__(self, lab: Lab, proxy: Proxy, library: str) -> None:
        if library == "redis-py":
            command = [sys.executable, str(Path(__file__).with_name("redis_py.py"))]
        else:
            command = js_command("exactly_once.js", library)
        self.library = library
        self.process: Process = lab.spawn(library, [*command, proxy.host, proxy.port, *TAGS])
        self.laps: dict[str, int] = {}
        self._pause_ms = 0.0
        self._bytes_read = 0

    def catch_up(self) -> None:
        """Reads what it has printed. Raises RuntimeError if it has failed."""
        if not self.process.running and self.process.wait() != 0:
            complaints = [line for line in self.process.log().splitlines() if not line.startswith('{"laps"')]
            raise RuntimeError(f"{self.library} failed:\n" + "\n".join(complaints[-40:]))
        with self.process.log_path.open("rb") as log:
            log.seek(self._bytes_read)
            lines = [line for line in log if line.endswith(b"\n")]
        self._bytes_read += sum(map(len, lines))
        for status in (json.loads(line) for line in lines if line.startswith(b'{"laps"')):
            self.laps = status["laps"]
            self._pause_ms = max(self._pause_ms, status["pause_ms"])

    def take_longest_pause_ms(self) -> float:
        """Since the last call."""
        longest, self._pause_ms = self._pause_ms, 0
        return longest

    def expectations(self) -> Iterator[tuple[tuple[object, ...], object]]:
        """Commands, and their replies once it has stopped."""
        counts = {name: b"%d" % laps for name, laps in self.laps.items()}
        for tag in TAGS:
            prefix = f"{tag}:{self.library}"
            if self.library == "bullmq":
                yield ("GET", f"{prefix}:id"), counts["job"]
                yield ("HGET", f"{prefix}:metrics:completed", "count"), counts["job"]
                yield ("EXISTS", *(f"{prefix}:{state}" for state in ("wait", "active", "failed"))), 0
                continue
            yield ("GET", f"{prefix}:incr"), counts["incr"]
            for name, keys in (("pipeline", len(TAGS)), ("transaction", 2), ("script", 2)):
                yield ("MGET", *(f"{prefix}:{name}:{index}" for index in range(keys))), [counts[name]] * keys
            yield ("LLEN", f"{prefix}:todo"), 0
            yield ("LRANGE", f"{prefix}:done", 0, -1), [b"%d" % (lap + 1) for lap in range(self.laps["queue"])]


class Applications:
    def __init__(self, lab: Lab, proxy: Proxy) -> None:
        self.each = [Application(lab, proxy, library) for library in LIBRARIES]
        self._wait(lambda: all(application.laps for application in self.each), "every application to start")
        self.wait_for_progress()

    def wait_for_progress(self) -> None:
        """Until each loop has run a whole lap that began after this call."""
        # The first count may be an old one, but the second was printed after it was read.
        for more in (1, 2):
            self._catch_up()
            goals = [(each, name, laps + more) for each in self.each for name, laps in each.laps.items()]
            self._wait(lambda: all(each.laps[name] >= goal for each, name, goal in goals), "every loop to go on")

    def take_longest_pause_ms(self) -> float:
        return max(application.take_longest_pause_ms() for application in self.each)

    def stop(self) -> None:
        for application in self.each:
            application.process.signal(signal.SIGTERM)
        self._wait(lambda: not any(each.process.running for each in self.each), "every application to finish")
        self._catch_up()

    def audit(self, call: Callable[..., Any]) -> list[str]:
        """What is wrong with the keys, which `call` reads."""
        return [
            f"{' '.join(map(str, words))} gives {str(reply)[-200:]}, and not {str(wanted)[-200:]}"
            for application in self.each
            for words, wanted in application.expectations()
            if (reply := call(*words)) != wanted
        ]

    def _catch_up(self) -> None:
        for application in self.each:
            application.catch_up()

    def _wait(self, condition: Callable[[], bool], what: str) -> None:
        def holds() -> bool:
            self._catch_up()
            return condition()

        eventually(holds, 60, what)
