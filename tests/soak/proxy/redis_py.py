"""The loops of tests/clients/exactly_once.js, in redis-py. Usage: redis_py.py HOST PORT TAG..."""

import json
import os
import signal
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

HOST, PORT, *TAGS = sys.argv[1:]
SCRIPT = "return {redis.call('INCR', KEYS[1]), redis.call('INCR', KEYS[2])}"


def connect() -> Any:
    return redis.Redis(HOST, int(PORT), retry=Retry(NoBackoff(), 0), socket_timeout=None, decode_responses=True)


def key(tag: str, name: str) -> str:
    return f"{tag}:redis-py:{name}"


def expect(reply: object, wanted: object) -> None:
    assert reply == wanted, f"got {reply}, and not {wanted}"


def incr(client: Any, tag: str, number: int) -> None:
    expect(client.incr(key(tag, "incr")), number)


def pipeline(client: Any, tag: str, number: int) -> None:
    batch = client.pipeline(transaction=False)
    for each in TAGS:
        name = key(each, f"pipeline:{TAGS.index(tag)}")
        batch.incr(name).get(name)
    expect(batch.execute(), [number, str(number)] * len(TAGS))


def transaction(client: Any, tag: str, number: int) -> None:
    batch = client.pipeline().incr(key(tag, "transaction:0")).incr(key(tag, "transaction:1"))
    expect(batch.execute(), [number, number])


def script(client: Any, tag: str, number: int) -> None:
    expect(client.evalsha(digest, 2, key(tag, "script:0"), key(tag, "script:1")), [number, number])


def queue(client: Any, tag: str, number: int) -> None:
    moved = consumer_thread.submit(consumer.blmove, key(tag, "todo"), key(tag, "done"), 0, "RIGHT", "RIGHT")
    expect([client.lpush(key(tag, "todo"), number), moved.result()], [1, str(number)])


def repeat(step: Callable[[Any, str, int], None]) -> None:
    try:
        client = connect()
        while not stopping.is_set():
            for tag in TAGS:
                began = time.monotonic()
                step(client, tag, laps[step.__name__] + 1)
                pauses.append(time.monotonic() - began)
            laps[step.__name__] += 1
    except Exception:
        traceback.print_exc()
        os._exit(1)


def report() -> None:
    latest = [pauses.pop() for _ in range(len(pauses))]
    print(json.dumps({"laps": laps, "pause_ms": 1000 * max(latest, default=0)}), flush=True)


consumer, consumer_thread = connect(), ThreadPoolExecutor(1)
digest = consumer.script_load(SCRIPT)
steps = (incr, pipeline, transaction, script, queue)
laps = {step.__name__: 0 for step in steps}
pauses: list[float] = []
stopping = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopping.set())
threads = [threading.Thread(target=repeat, args=[step]) for step in steps]
for thread in threads:
    thread.start()
while any(thread.is_alive() for thread in threads):
    time.sleep(0.05)
    report()
report()
