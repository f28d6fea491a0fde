"""Which clients a sentinel serves."""

import pytest

from e2e.sentinel.support import Link, start_sentinel, wait_for_majority
from harness import OK, PONG, Error, eventually


@pytest.fixture
def elsewhere(network):
    return network.add_machine()


def test_protected_mode_turns_away_other_machines_until_there_is_a_password(lab, elsewhere):
    sentinel = start_sentinel(lab, "--protected-mode", "yes", on=elsewhere)
    with sentinel.raw() as client:
        assert client.call("SENTINEL", "MASTERS").code == "DENIED"
        with pytest.raises(ConnectionError):
            client.call("PING")
    link = Link(sentinel)
    eventually(lambda: "refusal" not in link.write("links", "need only the secret"))

    with start_sentinel(lab, "--protected-mode", "yes", "--requirepass", "word", on=elsewhere).raw() as client:
        assert client.call("SENTINEL", "MASTERS").code == "NOAUTH"
        assert (client.call("AUTH", "word"), client.call("SENTINEL", "MASTERS")) == (OK, [])


def test_maxclients_refuses_clients_and_admits_links(lab):
    sentinel = start_sentinel(lab, "--maxclients", 2)
    wait_for_majority([sentinel])

    def admitted():
        client = sentinel.raw()
        return client if client.call("PING") == PONG else client.close()

    with eventually(admitted) as first, eventually(admitted):
        assert sentinel.call("PING") == Error("ERR max number of clients reached")
        assert "refusal" not in Link(sentinel).write("key", "value")
        assert first.call("PING") == PONG
    eventually(lambda: sentinel.call("PING") == PONG)
