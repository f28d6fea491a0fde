import threading
from typing import Callable, Optional, TypeVar

B = TypeVar("B", bound="Background")


class Background:
    """Repeats `step` from a thread during a `with` block. What a step raises is raised at the block's end."""

    def __init__(self, step: Callable[[], object], rest: float = 0) -> None:
        self._step = step
        self._rest = rest
        self._failure: Optional[Exception] = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self: B) -> B:
        self._thread.start()
        try:
            self._wait_until_under_way()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        self._release()
        if self._failure:
            raise self._failure

    def _wait_until_under_way(self) -> None:
        """Runs before the block does."""

    def _release(self) -> None:
        """Runs after the last step."""

    def _run(self) -> None:
        try:
            while not self._stopping.wait(self._rest):
                self._step()
        except Exception as failure:
            self._failure = failure
