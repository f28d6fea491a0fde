import pytest

from harness import eventually

# Nothing but a crash is taken for a failure, so a frozen replica holds replies for as long as a test likes.
PATIENT = {"detection": "fixed", "down_after_ms": 60_000}


def switch_over(fleet, group="g"):
    old = fleet.primary(group)
    fleet.api.wait_job(fleet.api.post(f"/groups/{group}/switchover"))
    new = fleet.wait_new_primary(group, old)
    fleet.wait_in_sync(group)
    return new


def wait_blocked(node, count=1):
    eventually(lambda: node.info("clients")["blocked_clients"] == count, what=f"{count} blocked clients")


def closed_for(proxy, cause):
    return proxy.metrics()[f'redoubt_proxy_clients_closed_total{{cause="{cause}"}}']


def assert_closed(client):
    with pytest.raises(ConnectionError):
        client.read()
