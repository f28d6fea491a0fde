"""The commands of the systemd units, the Compose file and the Kubernetes manifests form a fleet that fails over.

Each host or container is a network namespace. No service manager or container engine takes part.
"""

import re
import shlex
import subprocess

import pytest
import redis.sentinel
import yaml

from harness import ROOT, RestClient, eventually, program

SECRET, TOKEN, PASSWORD = "s" * 32, "t" * 32, "p" * 32


def check_failover(api, sentinel_hosts, nodes, password):
    """`nodes` has each node's process, by the address that an operator would give."""
    eventually(lambda: api.get("/topology"))
    eventually(lambda: api.post("/groups", name="main", nodes=list(nodes)))
    eventually(lambda: all(node["in_sync"] for node in api.get("/groups/main")["nodes"]))
    login = {"password": password, "socket_timeout": 10}
    sentinels = redis.sentinel.Sentinel([(host, 26379) for host in sentinel_hosts], sentinel_kwargs=login)
    client = sentinels.master_for("main", **login)
    assert eventually(lambda: client.set("order:1", "paid"))
    first, primary = next(iter(nodes.items()))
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
    """`containers` has a command and an environment for each host name."""
    machines = {name: network.add_machine() for name in containers}
    names = lab.directory("names") / "hosts"
    names.write_text("".join(f"{machine.host} {name}\n" for name, machine in machines.items()))
    with_names = [network.unshare, "--mount", "sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"', names]
    if subprocess.run([*with_names, "true"]).returncode != 0:
        pytest.skip("mount namespaces are not permitted here")
    started = {
        name: lab.spawn(name, [*machines[name].prefix, *with_names, program(command[0]), *command[1:]], env)
        for name, (command, env) in containers.items()
    }
    sentinels = [machine.host for name, machine in machines.items() if name.startswith("sentinel")]
    nodes = {f"{name}:6379": process for name, process in started.items() if name.startswith("node")}
    check_failover(RestClient(f"{machines['clusterd'].host}:8080", TOKEN), sentinels, nodes, password)


def test_the_commands_of_the_compose_file(lab, network):
    values = {"REDOUBT_FLEET_SECRET": SECRET, "REDOUBT_ADMIN_TOKEN": TOKEN}
    containers = {
        name: (shlex.split(service["command"]), {variable: values[variable] for variable in service["environment"]})
        for name, service in yaml.safe_load((ROOT / "configs/docker/compose.yaml").read_text())["services"].items()
    }
    check_containers(lab, network, containers)


def test_the_commands_of_the_kubernetes_manifests(lab, network):
    secrets = lab.directory("secrets")
    for name, text in {"fleet.secret": SECRET, "admin.token": TOKEN, "login.conf": f"requirepass {PASSWORD}"}.items():
        (secrets / name).write_text(text)
    containers = {}
    for path in (ROOT / "configs/kubernetes").glob("*.yaml"):
        for manifest in yaml.safe_load_all(path.read_text()):
            if manifest["kind"] not in ("StatefulSet", "Deployment"):
                continue
            name, spec = manifest["metadata"]["name"], manifest["spec"]
            [container] = spec["template"]["spec"]["containers"]
            for pod in (f"{name}-{number}" for number in range(spec["replicas"])):
                command = [word.replace("$(POD_NAME)", pod).replace("/run/redoubt", str(secrets)) for word in container["command"]]
                containers[f"{pod}.{spec['serviceName']}" if "serviceName" in spec else name] = (command, {})
    check_containers(lab, network, containers, PASSWORD)
