"""A session that lasts while it is used, and a cart whose lines expire one by one."""

from typing import Mapping

from connection import Client, connect, retried

IDLE_SECONDS = 1800


@retried
def log_in(client: Client, session: str, details: Mapping[str, str]) -> None:
    client.pipeline().hset(f"session:{session}", mapping=details).expire(f"session:{session}", IDLE_SECONDS).execute()


@retried
def resume(client: Client, session: str) -> dict[str, str]:
    return dict(client.pipeline().hgetall(f"session:{session}").expire(f"session:{session}", IDLE_SECONDS).execute()[0])


@retried
def set_quantity(client: Client, user: str, product: str, quantity: int, hold_ms: int = 900_000) -> None:
    client.execute_command("HSETEX", f"cart:{user}", "PX", hold_ms, "FIELDS", 1, product, quantity)


@retried
def cart(client: Client, user: str) -> dict[str, int]:
    return {product: int(quantity) for product, quantity in client.hgetall(f"cart:{user}").items()}


if __name__ == "__main__":
    primary = connect()
    log_in(primary, "5f3a", {"user": "17"})
    set_quantity(primary, "17", "kettle", 2)
    print(resume(primary, "5f3a"), cart(primary, "17"))
