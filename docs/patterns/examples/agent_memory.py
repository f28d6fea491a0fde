"""An agent's long-term memory: facts for each user, recalled by meaning. The caller supplies the embeddings."""

import json
from typing import Sequence

from connection import Client, connect, retried


@retried
def remember(client: Client, user: str, fact: str, vector: Sequence[float], importance: int) -> None:
    attributes = json.dumps({"importance": importance})
    client.execute_command("VADD", f"memory:{user}", "VALUES", len(vector), *vector, fact, "SETATTR", attributes)


@retried
def recall(client: Client, user: str, vector: Sequence[float], count: int, least_importance: int = 0) -> list[str]:
    options = ("COUNT", count, "FILTER", f".importance >= {least_importance:d}")
    return list(client.execute_command("VSIM", f"memory:{user}", "VALUES", len(vector), *vector, *options))


@retried
def forget(client: Client, user: str, fact: str) -> None:
    client.execute_command("VREM", f"memory:{user}", fact)


if __name__ == "__main__":
    primary = connect()
    remember(primary, "17", "prefers trains", [0.9, 0.1, 0.0], importance=3)
    print(recall(primary, "17", [0.8, 0.2, 0.0], 3))
