"""Redoubt and Redis side by side."""

from harness import OK, encode

from .comparisons import exactly, excerpts
from .contents import differences, read_contents
from .sequences import prepare, receive, send


class Mismatch(AssertionError):
    def __init__(self, report, subject=None):
        super().__init__(report)
        self.subject = subject


def show(words):
    return " ".join(repr(word)[1:] if not word.isalnum() else word.decode() for word in words)[:600]


def _read_unless_last(connection):
    answer = receive(connection, blocking=False)
    return None if b"that is all" in answer.raw else answer


class EventLog:
    """The keyspace events of one server."""

    def __init__(self, server):
        assert server.call("CONFIG", "SET", "notify-keyspace-events", "EA") == OK
        self.connection = server.raw()
        self.connection.call("PSUBSCRIBE", "__keyevent@*")

    def ask(self):
        self.connection.send("PING")

    def collect(self):
        events = []
        while (message := self.connection.read())[0] == b"pmessage":
            events.append((message[2].removeprefix(b"__keyevent@"), message[3]))
        return events


class Pair:
    """For one sequence. `ours` and `theirs` are its connections, and `bystanders` are a second one to each server."""

    def __init__(self, node, redis, protocol):
        self.servers = (node, redis)
        self.ours, self.theirs = self.connections = [server.raw(protocol) for server in self.servers]
        self.bystanders = [server.raw(protocol) for server in self.servers]
        self.logs = [EventLog(server) for server in self.servers]

    def close(self):
        for connection in self.connections + self.bystanders + [log.connection for log in self.logs]:
            connection.close()

    def ask(self, words, blocking=False, as_bystander=False):
        """Our Answer and Redis's."""
        connections = self.bystanders if as_bystander else self.connections
        for connection in connections:
            send(connection, words, blocking)
        return [receive(connection, blocking) for connection in connections]

    def hear_all(self, words=None):
        """For each server, all that the connection has been sent, up to the end of what `words` brings."""
        heard = []
        for connection in self.connections:
            connection.send_bytes((encode(*words) if words else b"") + encode("PING", "that is all"))
            heard.append(list(iter(lambda: _read_unless_last(connection), None)))
        return heard

    def check(self, words, compare=exactly, blocking=False, as_bystander=False):
        ours, theirs = self.ask(words, blocking, as_bystander)
        self.require(compare(ours, theirs), ours.raw, theirs.raw)
        return ours.value

    @staticmethod
    def require(condition, ours, theirs):
        if not condition:
            raise Mismatch("ours:  {}\n  Redis: {}".format(*excerpts(ours, theirs)))

    def take_events(self):
        """Ours and Redis's, since the last call."""
        for log in self.logs:
            log.ask()
        return [log.collect() for log in self.logs]

    def run(self, sequence):
        """Raises Mismatch at the first reply or event that differs, or if the data does at the end."""
        for connection in self.connections:
            prepare(connection, sequence)
        self.take_events()
        for number, (generator, words) in enumerate(sequence.steps):
            try:
                if generator.run:
                    generator.run(self, words)
                else:
                    self.check(words, generator.compare, generator.blocking)
                ours, theirs = self.take_events()
                self.require(ours == theirs, ours, theirs)
            except Mismatch as mismatch:
                report = f"{show(words)}\n  {mismatch}\n  at step {number}, with {sequence.settings}"
                raise Mismatch(report, generator.name) from None
        if report := differences(*map(read_contents, self.servers), same_clock=False):
            raise Mismatch(f"final data\n{report}")
