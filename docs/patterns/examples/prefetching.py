"""Reference data, loaded ahead of use and replaced in one step."""

from typing import Mapping, Optional

from connection import Client, connect, retried


@retried
def publish(client: Client, table: str, rows: Mapping[str, str]) -> None:
    transaction = client.pipeline().unlink(f"reference:{table}")
    if rows:
        transaction.hset(f"reference:{table}", mapping=rows)
    transaction.execute()


@retried
def lookup(client: Client, table: str, name: str) -> Optional[str]:
    """None means that there is no such row: the database is never asked."""
    row: Optional[str] = client.hget(f"reference:{table}", name)
    return row


if __name__ == "__main__":
    primary = connect()
    publish(primary, "currencies", {"EUR": "Euro", "JPY": "Yen"})
    print(lookup(primary, "currencies", "JPY"))
