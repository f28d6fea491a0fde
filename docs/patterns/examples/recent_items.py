"""The last few items that a user viewed, newest first and without repeats."""

from connection import Client, connect, retried

KEPT = 5


@retried
def view(client: Client, user: str, item: str) -> None:
    key = f"recent:{user}"
    client.pipeline().lrem(key, 0, item).lpush(key, item).ltrim(key, 0, KEPT - 1).execute()


@retried
def recent(client: Client, user: str) -> list[str]:
    return list(client.lrange(f"recent:{user}", 0, -1))


if __name__ == "__main__":
    primary = connect()
    for viewed in ("kettle", "teapot", "kettle"):
        view(primary, "17", viewed)
    print(recent(primary, "17"))
