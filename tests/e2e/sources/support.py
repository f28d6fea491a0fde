"""Stock deployments to move in from, and a writer that checks that a move loses nothing."""

import contextlib
import itertools
import socket
import threading

import redis

from e2e.cli.support import environment, run_cli
from harness import COPY_AT_ONCE, OK, Background, Error, as_dict, eventually, peer_program

PASSWORD = "open-sesame"


def ask(server, *words):
    """One command, as the default user, whether that has PASSWORD or none."""
    return server.pipeline([("AUTH", PASSWORD), words])[1]


def info(server, section="replication"):
    lines = ask(server, "INFO", section).decode().splitlines()
    return dict(line.split(":", 1) for line in lines if ":" in line)


def refuses_writes(server, key="probe"):
    reply = ask(server, "SET", key, 1)
    return isinstance(reply, Error) and reply.code in ("NOREPLICAS", "READONLY", "MOVED")


def cli(fleet, *words, status=0):
    return run_cli(environment(fleet) | {"REDOUBT_SOURCE_PASSWORD": PASSWORD}, *words, status=status)


def findings(fleet):
    return {each["code"]: each for each in fleet.api.get("/health")["findings"]}


def wait_following(fleet, *groups, source=None):
    def follow():
        for name in groups:
            group = fleet.group(name)
            assert group["following"]["state"] == "following" and group["state"] == "healthy", group
            assert source is None or group["source"] == source.address, group
        return True

    eventually(follow, 60, f"{groups} to follow")


def put_source(fleet, path, source, **fields):
    return fleet.api.request("PUT", f"{path}/source", {"source": source, **fields})


def stock_server(lab, kind, *lines, **options):
    """With a config file, so that it can rewrite it."""
    config = lab.directory("config") / "server.conf"
    usual = [f"requirepass {PASSWORD}", f"masterauth {PASSWORD}", "repl-diskless-sync-delay 0", 'save ""']
    config.write_text("\n".join([*usual, *lines, ""]))
    return lab.server(kind, peer_program(kind), config=config, **options)


class Deployment:
    """A primary and two replicas with a password, and three stock sentinels unless `watched` is false."""

    def __init__(self, lab, kind, *lines, watched=True):
        first = stock_server(lab, kind, *lines)
        self.servers = [first, *(stock_server(lab, kind, *lines, f"replicaof {first.host} {first.port}") for _ in range(2))]
        eventually(lambda: all(info(replica)["master_link_status"] == "up" for replica in self.servers[1:]))
        settings = [f"monitor shop {first.host} {first.port} 2", f"auth-pass shop {PASSWORD}"]
        settings += ["down-after-milliseconds shop 1000", "failover-timeout shop 3000"]
        text = "".join(f"sentinel {line}\n" for line in settings)
        self.sentinels = [lab.peer_sentinel(kind, text) for _ in range(3 if watched else 0)]
        self.addresses = ",".join(sentinel.address for sentinel in self.sentinels)
        self.source = {"sentinels": self.addresses.split(","), "name": "shop", "password": PASSWORD}
        for sentinel in self.sentinels:
            eventually(lambda asked=sentinel: self.view(asked)["num-other-sentinels"] == "2")
            eventually(lambda asked=sentinel: self.view(asked)["num-slaves"] == "2")

    @staticmethod
    def view(sentinel):
        return {key.decode(): value.decode() for key, value in as_dict(sentinel.call("SENTINEL", "MASTER", "shop")).items()}

    def primary(self):
        _, port = self.sentinels[0].call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "shop")
        return next(server for server in self.servers if server.port == int(port))

    def live(self):
        return [server for server in self.servers if server.running]

    def fail_over(self):
        old = self.primary()
        old.kill()
        eventually(lambda: self.primary() is not old, 60, "the stock sentinels to fail over")
        return self.primary()


class StockCluster:
    """Three shards, each with `replicas` replicas."""

    def __init__(self, lab, kind="redis", replicas=1):
        self.lab, self.kind, self.servers = lab, kind, []
        primaries = [self.add_server() for _ in range(3)]
        for index, primary in enumerate(primaries):
            assert ask(primary, "CLUSTER", "ADDSLOTSRANGE", 16384 * index // 3, 16384 * (index + 1) // 3 - 1) == OK
        for primary in primaries * replicas:
            replica = self.add_server()
            eventually(lambda: ask(replica, "CLUSTER", "REPLICATE", self.id_of(primary)) == OK)  # noqa: B023
            eventually(lambda: info(replica).get("master_link_status") == "up")  # noqa: B023
        self.wait_whole()
        self.source = {"address": primaries[0].address, "password": PASSWORD}

    def add_server(self):
        bus = self.lab.port()
        server = stock_server(self.lab, self.kind, "cluster-enabled yes", f"cluster-port {bus}", "cluster-node-timeout 1500")
        for known in self.live():
            assert ask(known, "CLUSTER", "MEET", server.host, server.port, bus) == OK
        self.servers.append(server)
        return server

    def live(self):
        return [server for server in self.servers if server.running]

    @staticmethod
    def id_of(server):
        return ask(server, "CLUSTER", "MYID")

    def wait_whole(self):
        def whole():
            maps = [ask(server, "CLUSTER", "SLOTS") for server in self.live()]
            owners = [[(first, last, owner[1]) for first, last, owner, *_ in each] for each in maps]
            assert all(sorted(each) == sorted(owners[0]) for each in owners), owners
            assert all(ask(server, "CLUSTER", "NODES").count(b"\n") == len(self.servers) for server in self.live())
            return all(b"cluster_state:ok" in ask(server, "CLUSTER", "INFO") for server in self.live())

        eventually(whole, 60, "the stock cluster to agree")

    def owner_of(self, slot):
        port = next(owner[1] for first, last, owner, *_ in ask(self.live()[0], "CLUSTER", "SLOTS") if first <= slot <= last)
        return next(server for server in self.servers if server.port == port)

    def move_slot(self, slot, target, finish=True):
        """Key by key, as redis-cli does."""
        owner = self.owner_of(slot)
        eventually(lambda: ask(target, "CLUSTER", "SETSLOT", slot, "IMPORTING", self.id_of(owner)) == OK)
        eventually(lambda: ask(owner, "CLUSTER", "SETSLOT", slot, "MIGRATING", self.id_of(target)) == OK)
        keys = ask(owner, "CLUSTER", "GETKEYSINSLOT", slot, 1000)
        assert ask(owner, "MIGRATE", target.host, target.port, "", 0, 5000, "AUTH", PASSWORD, "KEYS", *keys) == OK

        def complete():
            for server in (target, owner):
                assert ask(server, "CLUSTER", "SETSLOT", slot, "NODE", self.id_of(target)) == OK
            self.wait_whole()

        return complete() if finish else complete


class CheckedWriter(Background):
    """Adds numbers to a few sets, on whichever server takes them. `acknowledged` has those that each server took."""

    KEYS = tuple(f"live:{number}" for number in range(12))

    def __init__(self, servers):
        super().__init__(self._write, rest=0.002)
        self.servers = list(servers)
        self.acknowledged = {server: set() for server in self.servers}
        self._numbers = itertools.count()
        self._links = {}
        self._last = {}

    def _write(self):
        number = next(self._numbers)
        key = self.KEYS[number % len(self.KEYS)]
        for server in [self._last.get(key, self.servers[0]), *self.servers]:
            try:
                if server not in self._links:
                    self._links[server] = server.raw(timeout=15)
                _, reply = self._links[server].pipeline([("AUTH", PASSWORD), ("SADD", key, number)])
            except OSError:
                with contextlib.suppress(KeyError):
                    self._links.pop(server).close()
                continue
            if not isinstance(reply, Error):
                self.acknowledged[server].add(number)
                self._last[key] = server
                return

    def _release(self):
        for link in self._links.values():
            link.close()

    def count(self, servers):
        return sum(len(self.acknowledged[server]) for server in servers)

    def wait_for_writes(self, servers):
        goal = self.count(servers) + 50
        eventually(lambda: self.count(servers) >= goal, 60, f"{servers} to take writes")

    def held_by(self, servers):
        replies = (ask(server, "SMEMBERS", key) for server in servers for key in self.KEYS)
        return {int(member) for reply in replies if not isinstance(reply, Error) for member in reply}

    def forgive_losses_of(self, dead, successor):
        """A stock failover may lose the last writes. What the source kept is what must not be lost."""
        self.acknowledged[dead] &= self.held_by([successor])

    def assert_nothing_lost(self, servers):
        assert set().union(*self.acknowledged.values()) - self.held_by(servers) == set()


class Tripwire:
    """Passes connections on to a server. Once armed, it calls `act` as a client sends `words`, before or after they go on."""

    def __init__(self, lab, server):
        self._listener = socket.create_server(("127.0.0.1", lab.port()))
        self.address = "{}:{}".format(*self._listener.getsockname())
        self._server, self._armed = server, None
        threading.Thread(target=self._accept, daemon=True).start()

    def arm(self, words, act, delivers):
        self._armed = (words, act, delivers)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        with contextlib.suppress(OSError), client, socket.create_connection((self._server.host, self._server.port)) as server:
            threading.Thread(target=self._pass, args=(server, client), daemon=True).start()
            self._pass(client, server, watches=True)

    def _pass(self, source, target, watches=False):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if watches and self._armed and self._armed[0] in data:
                    (_, act, delivers), self._armed = self._armed, None
                    act()
                    if not delivers:
                        break
                target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)


def sentinel_client(addresses, **options):
    return redis.Sentinel(addresses, socket_timeout=15).master_for("shop", password=PASSWORD, socket_timeout=15, **options)


def start_nodes(fleet, count=3, *flags):
    return [fleet.start_node(*COPY_AT_ONCE, *flags) for _ in range(count)]
