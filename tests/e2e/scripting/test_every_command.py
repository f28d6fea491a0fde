from harness import PONG


def names(commands):
    for name, arity, *_, subcommands in commands:
        yield name.split(b"|"), abs(arity)
        yield from names(subcommands)


def test_every_command_answers_a_script_at_once(node):
    """A script can neither wait nor leave state behind, whatever it calls."""
    with node.raw() as connection:
        for words, arity in names(connection.call("COMMAND")):
            padded = words + [b"0"] * (arity - len(words))
            reply = connection.call("EVAL", "redis.pcall(unpack(ARGV)) return redis.call('PING')", 0, *padded)
            assert reply == PONG, words
