"""What every example shares: a client that finds the primary through Sentinel, and a way to retry."""

import functools
import os
import time
from typing import Any, Callable, TypeVar, cast

import redis

Client = Any  # redis-py's annotations differ too much between its releases.
Function = TypeVar("Function", bound=Callable[..., Any])
FAILOVER_ERRORS = (redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError)


def connect() -> Client:
    addresses = (each.rpartition(":") for each in os.environ.get("SENTINELS", "127.0.0.1:26379").split(","))
    library: Any = redis
    sentinel = library.Sentinel([(host, int(port)) for host, _, port in addresses], socket_timeout=10)
    return sentinel.master_for(os.environ.get("GROUP", "main"), decode_responses=True)


def retried(function: Function) -> Function:
    """Calls again, for up to a minute, while the group fails over. A call that lost its reply thus runs twice."""

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        deadline = time.monotonic() + 60
        while True:
            try:
                return function(*arguments, **options)
            except (*FAILOVER_ERRORS, redis.ResponseError) as error:
                passing = isinstance(error, FAILOVER_ERRORS) or "NOREPLICAS" in str(error)
                if not passing or time.monotonic() > deadline:
                    raise
                time.sleep(0.05)

    return cast(Function, call)
