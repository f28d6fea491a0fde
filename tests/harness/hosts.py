"""Machines that are set up as an operator's are, by `redoubt host init` and `redoubt host join`.

Each has a root folder of its own, filled as the package fills `/`. Its `systemctl` is a stand-in that passes each order
to the `Host`, which runs the unit's real command among the lab's processes.
"""

import contextlib
import json
import os
import re
import select
import shlex
import shutil
import ssl
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import Any, Callable, Mapping, Optional, Sequence

import psutil
import redis
import redis.cluster
import redis.sentinel

from .machine import address_of
from .network import Network
from .programs import ROOT, program
from .resp import RespClient
from .rest import RestClient
from .server import Listener
from .waiting import eventually

API_PORT, SENTINEL_PORT, FIRST_NODE_PORT, FIRST_PROXY_PORT = 8443, 26379, 6379, 7379
SENTINEL, CLUSTERD = "redoubt-sentinel.service", "redoubt-clusterd.service"
SYSTEMCTL = """#!/bin/sh
cd "$(dirname "$0")"
echo "$@" >orders
read -r status <answers
exit "$status"
"""

Ran = subprocess.CompletedProcess[str]


def node_unit(port: int = FIRST_NODE_PORT) -> str:
    return f"redoubt-server@{port}.service"


def proxy_unit(name: str) -> str:
    return f"redoubt-proxy@{name}.service"


def _kill_with_descendants(child: "subprocess.Popen[bytes]") -> None:
    if child.poll() is not None:
        return
    for process in [psutil.Process(child.pid), *psutil.Process(child.pid).children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    child.wait()


class Host:
    """`settings` has lines to add to the packaged files, such as {"clusterd.conf": "certificate-lifetime 10"}."""

    def __init__(self, network: Network, name: str, settings: Mapping[str, str] = {}) -> None:
        self.network = network
        self.name = name
        self.settings = settings
        self.machine = network.add_machine()
        self.address = self.machine.host
        self.root = network.lab.directory(name)
        self.etc = self.root / "etc/redoubt"
        self.proxy_etc = self.root / "etc/redoubt-proxy"
        self.ca = self.etc / "host/tls/ca.crt"
        self.services: dict[str, Listener] = {}
        self.enabled: set[str] = set()
        # Sees the words of each call of systemctl. If it returns True, the command that called is killed there.
        self.cut_off: Callable[[list[str]], bool] = lambda _: False
        self._one_command = threading.Lock()
        self._install()

    def __repr__(self) -> str:
        return f"<host {self.name} at {self.address}>"

    def _install(self) -> None:
        self.etc.mkdir(parents=True)
        for path in (ROOT / "packaging/etc" / name for name in ("node.conf", "sentinel.conf", "clusterd.conf")):
            (self.etc / path.name).write_text(f"{self._rooted(path.read_text())}{self.settings.get(path.name, '')}\n")
        (self.etc / "fleet.secret").write_text(os.urandom(32).hex())
        users = (f"{user}:x:{os.getuid()}:{os.getgid()}::/:/usr/sbin/nologin\n" for user in ("redoubt", "redoubt-proxy"))
        (self.root / "etc/passwd").write_text("".join(users))
        (self.root / "bin").mkdir()
        (self.root / "bin/systemctl").write_text(SYSTEMCTL)
        (self.root / "bin/systemctl").chmod(0o755)
        for pipe in ("orders", "answers"):
            os.mkfifo(self.root / "bin" / pipe)

    def _rooted(self, text: str) -> str:
        return text.replace("/etc/redoubt", str(self.etc))

    # Commands

    def run(self, *words: object, timeout: float = 180) -> Ran:
        """`redoubt WORDS...`, as root would run it there, with no URL or token given."""
        env = {key: value for key, value in os.environ.items() if not key.startswith("REDOUBT_")}
        env |= {"REDOUBT_ROOT": str(self.root), "PATH": f"{self.root}/bin:{env['PATH']}"}
        command = [*self.machine.prefix, program("redoubt"), *map(str, words)]
        with self._one_command, tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            child = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
            try:
                self._serve(child, time.monotonic() + timeout)
            finally:
                _kill_with_descendants(child)
            out.seek(0)
            err.seek(0)
            return subprocess.CompletedProcess(command, child.returncode, out.read(), err.read())

    def cli(self, *words: object, timeout: float = 180) -> str:
        """The output of a command that must succeed."""
        ran = self.run(*words, timeout=timeout)
        assert ran.returncode == 0, f"{self.name}: {ran.args} exited with {ran.returncode}:\n{ran.stdout}{ran.stderr}"
        return ran.stdout

    def init(self, *options: object) -> list[list[str]]:
        """Returns the lines that it printed for other hosts, for `join`."""
        return join_lines(self.cli("host", "init", "--host-name", self.name, *options))

    def invite(self, *options: object) -> list[str]:
        [line] = join_lines(self.cli("host", "invite", *options))
        return line

    def join(self, line: Sequence[str], *options: object) -> str:
        return self.cli(*line, "--host-name", self.name, *options)

    # The service manager

    def _serve(self, child: "subprocess.Popen[bytes]", deadline: float) -> None:
        # Both stay open for writing, so that neither side ever reads the end of a pipe.
        pipes = self.root / "bin"
        with open(pipes / "orders", "r+b", buffering=0) as orders, open(pipes / "answers", "r+b", buffering=0) as answers:
            while child.poll() is None:
                assert time.monotonic() < deadline, f"{child.args!r} did not end"
                if not select.select([orders], [], [], 0.01)[0]:
                    continue
                words = orders.readline().decode().split()
                if self.cut_off(words):
                    return _kill_with_descendants(child)
                answers.write(b"%d\n" % self.systemctl(*words))

    def systemctl(self, verb: str, *words: str) -> int:
        units = [word for word in words if not word.startswith("-")]
        assert verb in ("daemon-reload", "enable", "disable", "start", "restart", "stop"), verb
        if verb in ("enable", "disable"):
            self.enabled = self.enabled | set(units) if verb == "enable" else self.enabled - set(units)
            return 0
        for unit in units:
            if verb != "start" and unit in self.services and self.services[unit].running:
                self.services[unit].stop()
            if verb != "stop" and not (service := self._service(unit)).running:
                try:
                    service.start()
                except RuntimeError:
                    return 1
        return 0

    def _service(self, unit: str) -> Listener:
        name, _, instance = unit.removesuffix(".service").partition("@")
        text = (ROOT / "packaging/systemd" / f"{name}{'@' if instance else ''}.service").read_text()
        fields = dict(re.findall(r"^(\w+)=(.*)", self._rooted(text).replace("%i", instance), re.MULTILINE))
        assignments = fields.get("Environment", "")
        if (path := Path(fields.get("EnvironmentFile", "").removeprefix("-"))).is_file():
            assignments += "\n" + path.read_text()
        variables: dict[str, str] = dict(re.findall(r"^(\w+)=(.*)", assignments, re.MULTILINE))
        executable, *arguments = shlex.split(re.sub(r"\$\{(\w+)\}", lambda use: variables[use[1]], fields["ExecStart"]))
        directory = self.root / "var/lib" / fields["StateDirectory"]
        directory.mkdir(parents=True, exist_ok=True)
        if unit not in self.services:
            title = f"proxy-{instance}" if name == "redoubt-proxy" else directory.name
            service = Listener(f"{self.name}-{title}", [], directory, {}, self.address, 0)
            service.log_path = self.root.with_name(f"{self.root.name}-{title}.log")
            self.services[unit] = self.network.lab.adopt(service, start=False)
        self.services[unit].command = [*self.machine.prefix, program(executable), *arguments]
        self.services[unit].host = self.address
        self.services[unit].port = self._port_of(name, instance)
        self.services[unit].address = address_of(self.address, self.services[unit].port)
        return self.services[unit]

    def _port_of(self, name: str, instance: str) -> int:
        if name == "redoubt-proxy":
            proxies = json.loads((self.etc / "host/host.json").read_text())["settings"]["proxies"]
            return next(int(proxy["port"]) for proxy in proxies if proxy["name"] == instance)
        return {SENTINEL: SENTINEL_PORT, CLUSTERD: API_PORT}.get(f"{name}.service") or int(instance)

    # Faults

    def power_off(self) -> None:
        self.network.power_off(self.machine)

    def power_on(self) -> None:
        """What was running starts again."""
        self.network.power_on(self.machine)

    def wipe(self) -> None:
        """As if the system were installed anew, on the same address. The power must be on."""
        for service in self.services.values():
            service.kill()
        self.enabled.clear()
        shutil.rmtree(self.root)
        self._install()

    # Clients, which run beside the test

    @property
    def password(self) -> str:
        return (self.etc / "host/login.conf").read_text().rpartition("requirepass ")[2].strip()

    @property
    def tls(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self.ca)

    @property
    def api(self) -> RestClient:
        token = (self.root / "var/lib/redoubt/clusterd/admin.token").read_text().strip()
        return RestClient(address_of(self.address, API_PORT), token, self.tls)

    @property
    def redis_options(self) -> dict[str, Any]:
        """What any of redis-py's clients needs for this fleet."""
        tls = {"ssl": True, "ssl_ca_certs": str(self.ca), "ssl_check_hostname": True}
        return {**tls, "password": self.password, "decode_responses": True, "socket_timeout": 30}

    def raw(self, port: int = FIRST_NODE_PORT, timeout: float = 30, address: Optional[str] = None) -> RespClient:
        """Logged in to one of its nodes or to its sentinel, or to one at another address of its fleet."""
        connection = RespClient(address or self.address, port, 2, timeout, self.tls)
        connection.call("AUTH", self.password)
        return connection

    def client(self, port: int = FIRST_NODE_PORT, **options: Any) -> Any:
        return redis.Redis(self.address, port, **(self.redis_options | options))


def join_lines(output: str) -> list[list[str]]:
    """The words after `sudo redoubt` of each line that a new host is to run."""
    return [shlex.split(line) for line in re.findall(r"sudo redoubt (host join .*)", output)]


def wait_for_voters(first: Host, count: int) -> None:
    """Until the fleet that `first` founded has grown to that many voters, and can lose any one of them."""
    eventually(lambda: [each["state"] for each in first.api.get("/sentinels")["items"]] == ["up"] * count, 60)
    eventually(lambda: first.services[SENTINEL].log().count("The change of sentinels is finished") >= count - 1, 60)


def group_client(hosts: Sequence[Host], group: str, **options: Any) -> Any:
    """Follows the group's primary, through those hosts' sentinels."""
    options = hosts[0].redis_options | options
    sentinels = [(host.address, SENTINEL_PORT) for host in hosts]
    sentinel_class: Any = redis.sentinel.Sentinel
    return sentinel_class(sentinels, sentinel_kwargs=options, **options).master_for(group)


def cluster_client(hosts: Sequence[Host], nodes: Sequence[str], **options: Any) -> Any:
    """`nodes` are the addresses, as host:port, to start from."""
    cluster: Any = redis.cluster
    start = [cluster.ClusterNode(host, int(port)) for host, _, port in (node.rpartition(":") for node in nodes)]
    return cluster.RedisCluster(startup_nodes=start, **(hosts[0].redis_options | options))
