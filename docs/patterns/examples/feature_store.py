"""An entity's features in one hash, each with its own freshness."""

from typing import Mapping, Optional, Sequence

from connection import Client, connect, retried


@retried
def put(client: Client, entity: str, features: Mapping[str, float], fresh_ms: int) -> None:
    pairs = [word for pair in features.items() for word in pair]
    client.execute_command("HSETEX", f"features:{entity}", "PX", fresh_ms, "FIELDS", len(features), *pairs)


@retried
def fetch(client: Client, entities: Sequence[str], names: Sequence[str]) -> list[list[Optional[float]]]:
    """One row for each entity, in one round trip. A stale feature is None."""
    pipeline = client.pipeline(transaction=False)
    for entity in entities:
        pipeline.hmget(f"features:{entity}", names)
    return [[None if value is None else float(value) for value in row] for row in pipeline.execute()]


if __name__ == "__main__":
    primary = connect()
    put(primary, "user:17", {"orders_30d": 4}, 86_400_000)
    put(primary, "user:17", {"clicks_5m": 12}, 300_000)
    print(fetch(primary, ["user:17"], ["orders_30d", "clicks_5m"]))
