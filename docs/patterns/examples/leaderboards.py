"""A board for each day, merged on demand for any period."""

from typing import Sequence

from connection import Client, connect, retried

SCORE = """
if not redis.call('SET', KEYS[2], 1, 'NX', 'EX', 3600) then return end
redis.call('ZINCRBY', KEYS[1], ARGV[2], ARGV[1])
redis.call('EXPIRE', KEYS[1], 40 * 86400, 'NX')
"""


@retried
def score(client: Client, day: str, game: str, player: str, points: int) -> None:
    """A player's points from one game count once."""
    client.eval(SCORE, 2, f"{{board}}:{day}", f"{{board}}:scored:{game}:{player}", player, points)


@retried
def top(client: Client, days: Sequence[str], count: int) -> list[tuple[str, float]]:
    merged = "{board}:merged"
    transaction = client.pipeline().zunionstore(merged, [f"{{board}}:{day}" for day in days])
    return list(transaction.zrevrange(merged, 0, count - 1, withscores=True).unlink(merged).execute()[1])


if __name__ == "__main__":
    primary = connect()
    score(primary, "05-01", "game-1", "red", 30)
    score(primary, "05-02", "game-2", "red", 12)
    print(top(primary, ["05-01", "05-02"], 10))
