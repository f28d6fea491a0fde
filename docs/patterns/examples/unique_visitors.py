"""Distinct visitors for any run of days, in at most 12 KB a day."""

from connection import Client, connect, retried


@retried
def visit(client: Client, day: str, *visitors: str) -> None:
    client.pipeline().pfadd(f"{{visitors}}:{day}", *visitors).expire(f"{{visitors}}:{day}", 400 * 86400).execute()


@retried
def count(client: Client, *days: str) -> int:
    return int(client.pfcount(*(f"{{visitors}}:{day}" for day in days)))


if __name__ == "__main__":
    primary = connect()
    visit(primary, "05-01", "17", "18")
    visit(primary, "05-02", "18", "19")
    print(count(primary, "05-01", "05-02"))
