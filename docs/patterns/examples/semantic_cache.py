"""Answers that are reused for questions of similar meaning. The caller supplies the embeddings."""

import hashlib
from typing import Optional, Sequence

from connection import Client, connect, retried

QUESTIONS = "{answers}:questions"
LEAST_SIMILARITY = 0.97  # VSIM scores run from 0, opposite, to 1, alike.


@retried
def store(client: Client, question: str, vector: Sequence[float], answer: str, ttl_ms: int = 3_600_000) -> None:
    name = hashlib.sha256(question.encode()).hexdigest()
    transaction = client.pipeline().set(f"{{answers}}:{name}", answer, px=ttl_ms)
    transaction.execute_command("VADD", QUESTIONS, "VALUES", len(vector), *vector, name)
    transaction.execute()


@retried
def look_up(client: Client, vector: Sequence[float]) -> Optional[str]:
    found = client.execute_command("VSIM", QUESTIONS, "VALUES", len(vector), *vector, "WITHSCORES", "COUNT", 5)
    for name, similarity in zip(found[::2], found[1::2]):
        if float(similarity) < LEAST_SIMILARITY:
            break
        if (answer := client.get(f"{{answers}}:{name}")) is not None:
            return str(answer)
        client.execute_command("VREM", QUESTIONS, name)  # Its answer has expired.
    return None


if __name__ == "__main__":
    primary = connect()
    store(primary, "When do you open?", [0.1, 0.2, 0.9], "At nine.")
    print(look_up(primary, [0.1, 0.25, 0.9]))
