"""Telling the first sight of an event from a repeat: exactly, or in little memory."""

from connection import Client, connect, retried


@retried
def claim(client: Client, event: str, attempt: str) -> bool:
    """`attempt` is unique to this delivery, so a retry recognises its own claim."""
    earlier = client.set(f"event:{event}", attempt, nx=True, get=True, ex=86400)
    return earlier in (None, attempt)


@retried
def probably_new(client: Client, day: str, event: str) -> bool:
    """Takes at most about one new event in 10,000 for a repeat."""
    transaction = client.pipeline()
    transaction.execute_command("BF.INSERT", f"seen:{day}", "CAPACITY", 100_000, "ERROR", 0.0001, "ITEMS", event)
    return bool(transaction.expire(f"seen:{day}", 2 * 86400).execute()[0][0])


if __name__ == "__main__":
    primary = connect()
    print(claim(primary, "paid:17", "first"), claim(primary, "paid:17", "second"))
    print(probably_new(primary, "05-01", "click:1"), probably_new(primary, "05-01", "click:1"))
