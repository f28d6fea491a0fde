import signal

from .background import Background
from .process import Process


class Throttle(Background):
    """Stops a process for the first `paused` seconds of every `period`, as a CPU quota does."""

    def __init__(self, process: Process, paused: float, period: float) -> None:
        super().__init__(self._pause_and_resume)
        self._process = process
        self._paused = paused
        self._period = period

    def _pause_and_resume(self) -> None:
        self._process.signal(signal.SIGSTOP)
        self._stopping.wait(self._paused)
        self._process.thaw()
        self._stopping.wait(self._period - self._paused)
