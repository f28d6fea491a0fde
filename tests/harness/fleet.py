import secrets
from typing import TYPE_CHECKING, Any, Mapping, Optional, Sequence, Union

from .certificates import Certificates
from .machine import LOOPBACK, Machine, address_of
from .programs import program
from .proxy import Proxy, flags_of
from .rest import RestClient
from .server import Listener, Server
from .waiting import eventually

if TYPE_CHECKING:
    from .lab import Lab

# How many processes to run on loopback, or the machine of each.
Placement = Union[int, Sequence[Machine]]


def _machines(placement: Placement) -> Sequence[Machine]:
    return [LOOPBACK] * placement if isinstance(placement, int) else placement


def _site_flags(host: Optional[str], zone: Optional[str]) -> list[str]:
    return [*(["--host-name", host] if host else []), *(["--availability-zone", zone] if zone else [])]


class Fleet:
    """Sentinels, clusterd and managed nodes, started with the documented command lines."""

    def __init__(
        self,
        lab: "Lab",
        sentinels: Placement = 3,
        sentinel_flags: Sequence[object] = (),
        clusterd_flags: Sequence[object] = (),
        clusterd_on: Machine = LOOPBACK,
        env: Mapping[str, str] = {},
        tls: Optional[Certificates] = None,
    ) -> None:
        self.lab = lab
        self.tls = tls
        self.token = secrets.token_hex(24)
        self.env = {"REDOUBT_FLEET_SECRET": secrets.token_hex(24), "REDOUBT_ADMIN_TOKEN": self.token, **env}
        self.nodes: list[Server] = []

        places = [(machine, lab.port()) for machine in _machines(sentinels)]
        self.sentinel_addresses = [(machine.host, port) for machine, port in places]
        self.peers = ",".join(address_of(host, port) for host, port in self.sentinel_addresses)
        flags = ["--peers", self.peers, *sentinel_flags]
        self.sentinels = [
            lab.server("sentinel", program("redoubt-sentinel"), *flags, port=port, on=machine, env=self.env, tls=tls)
            for machine, port in places
        ]
        self.clusterd = self.start_clusterd(*clusterd_flags, on=clusterd_on)
        self.url = f"{'https' if tls else 'http'}://{self.clusterd.address}"
        self.api = RestClient(self.clusterd.address, self.token, tls.context(None) if tls else None)
        self.clusterd.wait_until(lambda: self.api.get("/topology"), "to see a quorum")

    def start_clusterd(self, *flags: object, on: Machine = LOOPBACK) -> Listener:
        directory, port = self.lab.directory("clusterd"), self.lab.port()
        command = [*on.prefix, program("redoubt-clusterd"), *flags]
        command += ["--listen", address_of(on.host, port), "--sentinels", self.peers]
        command += ["--https", "yes", *self.tls.flags] if self.tls else []
        return self.lab.adopt(Listener(directory.name, command, directory, self.env, on.host, port))

    def start_node(self, *flags: object, on: Machine = LOOPBACK) -> Server:
        """A managed node that belongs to no group yet."""
        node = self.lab.node("--managed", "yes", *flags, on=on, env=self.env, tls=self.tls)
        self.nodes.append(node)
        return node

    def start_spare(
        self, *flags: object, host: Optional[str] = None, zone: Optional[str] = None, on: Machine = LOOPBACK
    ) -> Server:
        """A managed node that announces itself. The sentinels may not have heard it yet."""
        return self.start_node("--sentinels", self.peers, *_site_flags(host, zone), *flags, on=on)

    def start_standby(
        self, *flags: object, host: Optional[str] = None, zone: Optional[str] = None, on: Machine = LOOPBACK
    ) -> Server:
        """A sentinel that seeks out the fleet, and offers to vote. It is not among `sentinels`."""
        flags = ("--peers", self.peers, "--join", "yes", *_site_flags(host, zone), *flags)
        return self.lab.server("sentinel", program("redoubt-sentinel"), *flags, on=on, env=self.env, tls=self.tls)

    def start_proxy(self, name: str, on: Machine = LOOPBACK, healthy: bool = True, **settings: object) -> Proxy:
        """A proxy for a group or a cluster, with settings such as `request_timeout_ms=500`. It has no fleet secret.

        In a TLS fleet its clients use TLS too. With `healthy=False` this waits only until it listens.
        """
        directory, port, metrics_port = self.lab.directory("proxy"), self.lab.port(), self.lab.port()
        address = address_of(on.host, port)
        usual: dict[str, object] = {"listen": "", "tls_listen": address} if self.tls else {"listen": address}
        usual |= {"name": name, "sentinels": self.peers, "metrics_listen": address_of(on.host, metrics_port)}
        command = [*on.prefix, program("redoubt-proxy"), *(self.tls.flags if self.tls else [])]
        command += flags_of(usual | settings)
        env = {key: value for key, value in self.env.items() if key not in ("REDOUBT_FLEET_SECRET", "REDOUBT_ADMIN_TOKEN")}
        proxy = Proxy(directory.name, command, directory, env, on.host, port, metrics_port)
        proxy.tls = self.tls
        self.lab.adopt(proxy)
        if healthy:
            proxy.wait_healthy()
        return proxy

    def create_group(
        self, name: str, nodes: Placement = 3, node_flags: Sequence[object] = (), **settings: object
    ) -> list[Server]:
        """Returns the group's nodes, primary first, once every replica has caught up."""
        members = [self.start_node(*node_flags, on=machine) for machine in _machines(nodes)]
        self.api.post("/groups", name=name, nodes=[node.address for node in members], **settings)
        self.wait_in_sync(name)
        return members

    def group(self, name: str) -> Any:
        return self.api.get(f"/groups/{name}")

    def node_at(self, address: str) -> Server:
        return next(node for node in self.nodes if node.address == address)

    def primary(self, name: str) -> Server:
        """The primary that the topology names now."""
        address = self.group(name)["primary"]
        assert address, f"{name} has no primary"
        return self.node_at(address)

    def replicas(self, name: str) -> list[Server]:
        group = self.group(name)
        return [self.node_at(node["address"]) for node in group["nodes"] if node["address"] != group["primary"]]

    def wait_in_sync(self, name: str, count: Optional[int] = None, timeout: float = 60) -> None:
        """Waits until exactly `count` nodes, by default all, are in sync. The primary counts."""

        def reached() -> bool:
            nodes = self.group(name)["nodes"]
            assert sum(node["in_sync"] for node in nodes) == (len(nodes) if count is None else count), nodes
            return True

        eventually(reached, timeout, f"{name} to be in sync")

    def wait_new_primary(self, name: str, old: Server, timeout: float = 60) -> Server:
        def promoted() -> Optional[Server]:
            primary = self.primary(name)
            return primary if primary is not old and primary.info("replication")["role"] == "master" else None

        return eventually(promoted, timeout, f"{name} to fail over")
