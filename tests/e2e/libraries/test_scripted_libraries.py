"""Libraries that lean on Lua and streams work unmodified."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from redis.exceptions import LockNotOwnedError

from harness import eventually, run_js


def bullmq(node, scenario):
    return run_js("job-queue.js", node.host, node.port, scenario)


def test_bullmq_honours_delays_and_priorities(node):
    result = bullmq(node, "delays")
    assert result["waited"] >= 400
    assert result["order"] == ["high", "low"]


def test_bullmq_retries_with_backoff(node):
    assert bullmq(node, "retries") == {"outcomes": [2, "not yet"], "counts": {"completed": 1, "failed": 1}}


def test_bullmq_recovers_a_stalled_job(node):
    assert bullmq(node, "stalls") == {"stalled": True, "result": "rescued"}


def test_bullmq_runs_a_parent_after_its_children(node):
    assert bullmq(node, "flows") == 42


def test_redlock_across_three_nodes(lab):
    addresses = [lab.node().address for _ in range(3)]
    assert run_js("locks-and-limits.js", "redlock", *addresses) == {"rival": "ExecutionError", "counter": "10"}


def test_rate_limiter_flexible_shares_a_limit_between_clients(node):
    result = run_js("locks-and-limits.js", "limiter", node.address)
    assert result == {"outcomes": ["allowed"] * 7 + ["limited"] * 13, "remainingPoints": 5}


def test_redis_py_lock_excludes_extends_and_expires(node):
    client = node.client()

    def count(_):
        with client.lock("lock", timeout=60, sleep=0.002):
            client.set("counter", int(client.get("counter") or 0) + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(40)))
    assert client.get("counter") == "40"

    lock = client.lock("lock", timeout=60)
    assert lock.acquire() and not client.lock("lock").acquire(blocking=False)
    lock.extend(600)
    assert client.ttl("lock") > 600
    lock.extend(0.01, replace_ttl=True)
    eventually(lambda: not lock.locked())
    with pytest.raises(LockNotOwnedError):
        lock.release()
