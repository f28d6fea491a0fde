"""The commands of the systemd units, the Compose file and the Kubernetes manifests form a fleet that fails over.

Each host or container is a network namespace. No service manager or container engine takes part.
"""

import re
import shlex
import socket
import subprocess
from unittest import mock

import pytest
import redis.sentinel
import yaml

from harness import ROOT, RestClient, eventually, program

SECRET, TOKEN, PASSWORD = "s" * 32, "t" * 32, "p" * 32


def check_failover(api, sentinel_hosts, nodes, password, size=None):
    """`nodes` has each node's process, by its address. With `size`, the fleet chooses among them."""
    eventually(lambda: api.get("/topology"))
    eventually(lambda: api.post("/groups", name="main", **({"size": size} if size else {"nodes": list(nodes)})))
    eventually(lambda: all(node["in_sync"] for node in api.get("/groups/main")["nodes"]))
    login = {"password": password, "socket_timeout": 10}
    sentinels = redis.sentinel.Sentinel([(host, 26379) for host in sentinel_hosts], sentinel_kwargs=login)
    client = sentinels.master_for("main", **login)
    assert eventually(lambda: client.set("order:1", "paid"))
    first = api.get("/groups/main")["primary"]
    primary = nodes[first]
    primary.kill()
    assert eventually(lambda: client.get("order:1")) == b"paid"
    primary.start()
    eventually(lambda: (group := api.get("/groups/main"))["primary"] != first and group["state"] == "healthy")
    assert all(sentinel["state"] == "up" for sentinel in api.get("/sentinels")["items"])


def test_three_hosts_as_the_manual_sets_them_up(lab, network):
    page = (ROOT / "docs/setting-up-by-hand.md").read_text()
    additions = dict(re.findall(r"```\n# /etc/redoubt/(\S+)\n(.*?)```", page, re.DOTALL))
    hosts = network.add_machines(3)
    started = {}
    for host in hosts:
        etc = lab.directory("etc")
        (etc / "fleet.secret").write_text(SECRET)
        for name, lines in additions.items():
            text = (ROOT / "packaging/etc" / name).read_text() + lines
            text = text.replace("THIS_HOST", host.host).replace("PASSWORD", PASSWORD).replace("/etc/redoubt", str(etc))
            (etc / name).write_text(re.sub(r"10\.0\.0\.(\d)", lambda n: hosts[int(n[1]) - 1].host, text))
        for unit in ("sentinel", "server", "clusterd"):
            text = (ROOT / f"packaging/systemd/redoubt-{unit}.service").read_text()
            name, *words = re.search("ExecStart=(.*)", text)[1].replace("/etc/redoubt", str(etc)).split()
            # The test is not on the host, so it cannot use the loopback address of the manual.
            words += ["--listen", f"{host.host}:8080"] if unit == "clusterd" else []
            started[host.host, unit] = lab.spawn(unit, [*host.prefix, program(name), *words])
    token = eventually((started[hosts[0].host, "clusterd"].dir / "admin.token").read_text).strip()
    nodes = {f"{host.host}:6379": started[host.host, "server"] for host in hosts}
    check_failover(RestClient(f"{hosts[0].host}:8080", token), [host.host for host in hosts], nodes, PASSWORD)


def check_containers(lab, network, containers, password=None):
    """`containers` has a command, an environment and a probe for each host name. Returns the group that they form."""
    machines = {name: network.add_machine() for name in containers}
    names = lab.directory("names") / "hosts"
    names.write_text("".join(f"{machine.host} {name}\n" for name, machine in machines.items()))
    with_names = [network.unshare, "--mount", "sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"', names]
    if subprocess.run([*with_names, "true"]).returncode != 0:
        pytest.skip("mount namespaces are not permitted here")

    def inside(name, command):
        return [*machines[name].prefix, *with_names, program(command[0]), *command[1:]]

    def all_are_ready():
        probes = [inside(name, probe) for name, (_, _, probe) in containers.items() if probe]
        return len(probes) >= 6 and all(subprocess.run(probe, capture_output=True).returncode == 0 for probe in probes)

    started = {name: lab.spawn(name, inside(name, command), env) for name, (command, env, _) in containers.items()}
    sentinels = [machine.host for name, machine in machines.items() if name.startswith("sentinel")]
    nodes = {f"{name}:6379": process for name, process in started.items() if name.startswith("node")}
    api = RestClient(f"{machines['clusterd'].host}:8080", TOKEN)
    eventually(all_are_ready)
    eventually(lambda: {spare["address"] for spare in api.get("/spares")["items"]} == set(nodes))
    # The sentinels give clients the nodes' names, which this process must resolve as the containers do.
    known = {each: machine.host for name, machine in machines.items() for each in (name, machine.host)}
    resolve = socket.getaddrinfo
    with mock.patch("socket.getaddrinfo", lambda host, *rest: resolve(known[host], *rest)):
        check_failover(api, sentinels, nodes, password, size=3)
    eventually(all_are_ready)
    return api.get("/groups/main")


def test_the_commands_of_the_compose_file(lab, network):
    values = {"REDOUBT_FLEET_SECRET": SECRET, "REDOUBT_ADMIN_TOKEN": TOKEN}
    containers = {
        name: (
            shlex.split(service["command"]),
            {variable: values[variable] for variable in service["environment"]},
            service.get("healthcheck", {}).get("test", [])[1:],
        )
        for name, service in yaml.safe_load((ROOT / "configs/docker/compose.yaml").read_text())["services"].items()
    }
    check_containers(lab, network, containers)


def expand(words, container, fields):
    """As a kubelet expands $(VARIABLE), given the pod's `fields`."""
    variables = {}

    def expanded(text):
        return re.sub(r"\$\((\w+)\)", lambda name: variables[name[1]], text)

    for each in container["env"]:
        variables[each["name"]] = expanded(each["value"]) if "value" in each else fields[each["valueFrom"]["fieldRef"]["fieldPath"]]
    return [expanded(word) for word in words]


def test_the_commands_of_the_kubernetes_manifests(lab, network):
    secrets = lab.directory("secrets")
    for name, text in {"fleet.secret": SECRET, "admin.token": TOKEN, "login.conf": f"requirepass {PASSWORD}"}.items():
        (secrets / name).write_text(text)
    containers = {}
    for path in (ROOT / "configs/kubernetes").glob("*.yaml"):
        for manifest in yaml.safe_load_all(path.read_text().replace("/run/redoubt", str(secrets))):
            if manifest["kind"] not in ("StatefulSet", "Deployment"):
                continue
            name, spec = manifest["metadata"]["name"], manifest["spec"]
            [container] = spec["template"]["spec"]["containers"]
            for number, zone in zip(range(spec["replicas"]), ("a", "b", "")):
                fields = {
                    "metadata.name": f"{name}-{number}",
                    "metadata.namespace": "shop",
                    "spec.nodeName": f"worker-{number}.example",
                    "metadata.labels['topology.kubernetes.io/zone']": zone,
                }
                # Only full names resolve, as for a client in another namespace.
                host = f"{name}-{number}.{spec['serviceName']}.shop.svc.cluster.local" if "serviceName" in spec else name
                probe = container["readinessProbe"].get("exec", {}).get("command")
                containers[host] = (expand(container["command"], container, fields), {}, probe)
    group = check_containers(lab, network, containers, PASSWORD)
    places = {node["host"]: node["zone"] for node in group["nodes"]}
    assert places == {"worker-0.example": "a", "worker-1.example": "b", "worker-2.example": None}
