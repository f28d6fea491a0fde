import time
from typing import Callable, Optional, TypeVar

import redis

T = TypeVar("T")


def eventually(check: Callable[[], Optional[T]], timeout: float = 30, what: str = "") -> T:
    """Returns the first truthy result of `check`. A failed assertion, socket or command counts as "not yet"."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while True:
        error: Optional[Exception] = None
        try:
            result = check()
            if result:
                return result
        except (AssertionError, OSError, redis.RedisError) as caught:
            error = caught
        if time.monotonic() > deadline:
            last = repr(error or result)
            raise AssertionError(f"waited {timeout} s for {what or 'a condition'}; last result: {last}") from error
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
