"""The manifests on a real API server, with the real controllers and scheduler. There is no kubelet, so no pod runs."""

import json
import subprocess

import pytest

from harness import ROOT, eventually
from harness.programs import peer_program, tool

NAMESPACE = "shop"


@pytest.fixture
def kubectl(lab):
    def program(name):
        return peer_program("kubernetes", name)

    home, port, etcd_port = lab.directory("kubernetes"), lab.port(), lab.port()
    etcd, etcd_peer = f"http://127.0.0.1:{etcd_port}", f"http://127.0.0.1:{lab.port()}"
    flags = ["--listen-client-urls", etcd, "--advertise-client-urls", etcd, "--listen-peer-urls", etcd_peer]
    flags += ["--initial-advertise-peer-urls", etcd_peer, "--initial-cluster", f"default={etcd_peer}"]
    lab.listener("etcd", [tool("etcd"), *flags], etcd_port)

    key, tokens, config = home / "accounts.key", home / "tokens.csv", home / "config"
    subprocess.run([tool("openssl"), "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    tokens.write_text("secret,admin,admin,system:masters\n")
    flags = {
        "etcd-servers": etcd,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "cert-dir": home,
        "token-auth-file": tokens,
        "service-account-key-file": key,
        "service-account-signing-key-file": key,
        "service-account-issuer": "test",
        "service-cluster-ip-range": "10.0.0.0/24",
        "feature-gates": "PodTopologyLabelsAdmission=true",
    }
    lab.listener("apiserver", [program("kube-apiserver"), *(f"--{name}={value}" for name, value in flags.items())], port)
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(home / "apiserver.crt")}
    entries = {"cluster": cluster, "user": {"token": "secret"}, "context": {"cluster": "it", "user": "it", "namespace": NAMESPACE}}
    config.write_text(json.dumps({"current-context": "it"} | {f"{kind}s": [{"name": "it", kind: entry}] for kind, entry in entries.items()}))

    def run(*words, send=None):
        command = [program("kubectl"), "--kubeconfig", config, *map(str, words)]
        result = subprocess.run(command, input=json.dumps(send), env={"HOME": str(home)}, capture_output=True, text=True, timeout=100)
        assert result.returncode == 0, result.stderr
        return result.stdout

    eventually(lambda: run("get", "--raw", "/readyz"), 120)
    common = [f"--kubeconfig={config}", "--secure-port=0", "--leader-elect=false"]
    controllers = "--controllers=statefulset,deployment,replicaset,disruption,serviceaccount,persistentvolume-binder"
    lab.spawn("controllers", [program("kube-controller-manager"), *common, controllers])
    lab.spawn("scheduler", [program("kube-scheduler"), *common])
    return run


def add_hosts_and_volumes(kubectl):
    room = {"cpu": "8", "memory": "32Gi", "pods": "110"}
    items = []
    for zone in "abc":
        labels = {"kubernetes.io/hostname": f"host-{zone}", "topology.kubernetes.io/zone": zone}
        items.append({"kind": "Node", "metadata": {"name": f"host-{zone}", "labels": labels}, "status": {"capacity": room}})
    for number in range(6):
        spec = {"capacity": {"storage": "10Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": f"/volume-{number}"}}
        items.append({"kind": "PersistentVolume", "metadata": {"name": f"volume-{number}"}, "spec": spec})
    kubectl("create", "-f", "-", send={"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1"} | item for item in items]})
    kubectl("taint", "nodes", "--all", "node.kubernetes.io/not-ready-")


def test_the_manifests_are_valid_spread_their_pods_and_hold_back_a_drain(kubectl):
    add_hosts_and_volumes(kubectl)
    kubectl("create", "namespace", NAMESPACE)
    kubectl("label", "namespace", NAMESPACE, *(f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")))
    kubectl("apply", "--validate=strict", "--warnings-as-errors", "--kustomize", ROOT / "configs/kubernetes")

    def all_scheduled():
        pods = json.loads(kubectl("get", "pods", "-o", "json"))["items"]
        assert len(pods) == 7 and all("nodeName" in pod["spec"] for pod in pods), [pod["status"] for pod in pods]
        return {pod["metadata"]["name"]: pod for pod in pods}

    # No pod is ready yet, and all of them exist: a first start waits for nothing.
    pods = eventually(all_scheduled, 120)
    for kind in "node", "sentinel":
        members = [pods[f"{kind}-{number}"] for number in range(3)]
        places = {(pod["spec"]["nodeName"], pod["metadata"]["labels"]["topology.kubernetes.io/zone"]) for pod in members}
        assert places == {(f"host-{zone}", zone) for zone in "abc"}

    def report(pod, ready):
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": str(ready)}]}
        kubectl("patch", "pod", pod, "--subresource=status", "-p", json.dumps({"status": status}))

    def evict(pod):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
        return kubectl("create", "--raw", f"/api/v1/namespaces/{NAMESPACE}/pods/{pod}/eviction", "-f", "-", send=eviction)

    def is_counted(kind, ready):
        budget = json.loads(kubectl("get", "pdb", kind, "-o", "json"))["status"]
        return (budget["expectedPods"], budget["currentHealthy"]) == (3, ready)

    for kind in "node", "sentinel":
        for number in range(3):
            report(f"{kind}-{number}", ready=number > 0)
        eventually(lambda: is_counted(kind, 2))
        with pytest.raises(AssertionError, match="disruption budget"):
            evict(f"{kind}-1")
        report(f"{kind}-0", ready=True)
        eventually(lambda: is_counted(kind, 3))
        evict(f"{kind}-1")
