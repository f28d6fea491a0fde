"""Every signal for a payment, gathered in one round trip."""

import time

from connection import Client, connect, retried

WINDOW_SECONDS, MOST_PAYMENTS = 600, 3


@retried
def trust_device(client: Client, card: str, device: str) -> None:
    client.sadd(f"devices:{card}", device)


@retried
def block(client: Client, card: str) -> None:
    client.sadd("cards:blocked", card)


@retried
def check(client: Client, payment: str, card: str, device: str) -> list[str]:
    """Returns the reasons for suspicion."""
    now, payments = time.time(), f"payments:{card}"
    pipeline = client.pipeline(transaction=False)
    pipeline.zremrangebyscore(payments, "-inf", now - WINDOW_SECONDS)
    pipeline.zadd(payments, {payment: now}, nx=True).expire(payments, WINDOW_SECONDS).zcard(payments)
    pipeline.sismember("cards:blocked", card).sismember(f"devices:{card}", device)
    *_, recent, blocked, known = pipeline.execute()
    signals = {"too many payments": recent > MOST_PAYMENTS, "blocked card": blocked, "new device": not known}
    return [reason for reason, raised in signals.items() if raised]


if __name__ == "__main__":
    print(check(connect(), "payment-1", "card-17", "phone"))
