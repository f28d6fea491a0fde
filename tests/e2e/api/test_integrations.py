"""The files in configs/ with the real Prometheus, redis_exporter and HAProxy."""

import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import quote

import redis
import yaml

from harness import ROOT, RestClient, eventually, tool

CONFIGS = ROOT / "configs"


def fetch(address, path):
    reply = RestClient(address, None).request("GET", path, base="")
    assert reply.status == 200, reply.body
    return reply


def promtool(*arguments, **options):
    run = subprocess.run([tool("promtool"), *map(str, arguments)], capture_output=True, **options)
    assert run.returncode == 0, run.stdout + run.stderr


def test_promtool_accepts_the_rules_and_the_metrics_that_they_use(shared):
    def scrape():
        text = shared.api.request("GET", "/metrics", base="").body
        used = set(re.findall(rb"redoubt_\w+", (CONFIGS / "alerts.yml").read_bytes()))
        assert used - set(re.findall(rb"^redoubt_\w+", text, re.MULTILINE)) == set()
        return text

    promtool("check", "rules", CONFIGS / "alerts.yml")
    promtool("check", "metrics", input=eventually(scrape))


def test_prometheus_scrapes_and_raises_an_alert(fleet, lab):
    primary, replica = fleet.create_group("g", 2)
    config = yaml.safe_load((CONFIGS / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["scrape_configs"][0]["static_configs"] = [{"targets": [fleet.clusterd.address]}]
    (lab.dir / "prometheus.yml").write_text(yaml.dump(config))
    (lab.dir / "prometheus.token").write_text(fleet.api.post("/tokens", name="prometheus", role="viewer")["token"])
    shutil.copy(CONFIGS / "alerts.yml", lab.dir)
    port = lab.port()
    flags = [f"--config.file={lab.dir}/prometheus.yml", f"--web.listen-address=127.0.0.1:{port}", "--storage.tsdb.path=."]
    prometheus = lab.listener("prometheus", [tool("prometheus"), *flags], port)

    def nodes(query):
        result = fetch(prometheus.address, f"/api/v1/query?query={quote(query)}").json["data"]["result"]
        return [series["metric"]["node"] for series in result]

    eventually(lambda: nodes("redoubt_node_primary == 1") == [primary.address], 60)
    primary.kill()
    eventually(lambda: nodes("redoubt_node_primary == 1") == [replica.address])
    eventually(lambda: nodes('ALERTS{alertname="RedoubtNodeDown"}') == [primary.address])


def test_the_redis_exporter_reads_a_node_and_a_sentinel(shared, lab):
    primary, port = shared.primary("g"), lab.port()
    primary.call("SET", "k", "v")
    flags = ["-web.listen-address", f"127.0.0.1:{port}", "-redis.addr", primary.address]
    exporter = lab.listener("exporter", [tool("prometheus-redis-exporter"), *flags], port)

    node = fetch(exporter.address, "/metrics").body.decode()
    for line in ("redis_up 1", "redis_connected_slaves 2", 'redis_db_keys{db="db0"} 1', 'redis_commands_total{cmd="set"} 1'):
        assert f"\n{line}\n" in node
    sentinel = fetch(exporter.address, f"/scrape?target={shared.sentinels[0].address}").body.decode()
    labels = f'master_address="{primary.address}",master_name="g"'
    for line in ("redis_up 1", "redis_sentinel_masters 1", f"redis_sentinel_master_ok_slaves{{{labels}}} 2"):
        assert f"\n{line}\n" in sentinel


def start_haproxy(lab, check_port, nodes):
    """Returns the ports that stand in for those of the file."""
    ports = {"6400": lab.port(), "6401": lab.port(), "8080": check_port}
    ports |= {str(7001 + index): node.port for index, node in enumerate(nodes)}
    config = re.sub("|".join(ports), lambda port: str(ports[port[0]]), (CONFIGS / "haproxy.cfg").read_text())
    (lab.dir / "haproxy.cfg").write_text(config)
    lab.listener("haproxy", [tool("haproxy"), "-db", "-n", "100", "-f", lab.dir / "haproxy.cfg"], ports["6400"])
    return ports


def test_haproxy_follows_a_failover_and_goes_on_without_sentinels(fleet, lab):
    nodes = fleet.create_group("g", 3)
    ports = start_haproxy(lab, fleet.clusterd.port, nodes)

    def leads_to(port, *expected):
        reached = {redis.Redis("127.0.0.1", ports[port], socket_timeout=5).info("server")["tcp_port"] for _ in range(6)}
        return reached == {node.port for node in expected}

    eventually(lambda: leads_to("6400", nodes[0]) and leads_to("6401", *nodes[1:]))
    writer = redis.Redis("127.0.0.1", ports["6400"], socket_timeout=5)
    assert writer.incr("count") == 1
    nodes[0].kill()
    new = fleet.wait_new_primary("g", nodes[0])
    eventually(lambda: leads_to("6400", new) and leads_to("6401", *set(nodes[1:]) - {new}))
    assert eventually(lambda: writer.incr("count")) == 2

    for sentinel in fleet.sentinels:
        sentinel.kill()
    eventually(lambda: fleet.api.get("/topology")["stale"])
    # A proxy that starts now sends nothing to the replica only once its checks have had their answers.
    ports = start_haproxy(lab, fleet.clusterd.port, nodes)
    eventually(lambda: leads_to("6400", new) and leads_to("6401", *set(nodes[1:]) - {new}))
    assert redis.Redis("127.0.0.1", ports["6400"], socket_timeout=5).incr("count") == 3


def test_haproxy_keeps_sessions_through_one_failed_check(node, lab):
    script, asked = [], []  # The primary's next answers, after which it passes again, and those that it has given.

    class Checks(BaseHTTPRequestHandler):
        def do_GET(self):
            status = 503
            if self.path == f"/healthz/primary/{node.address}":
                status = script.pop(0) if script else 200
                asked.append(status)
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", lab.port()), Checks) as checks:
        threading.Thread(target=checks.serve_forever, daemon=True).start()
        try:
            ports = start_haproxy(lab, checks.server_port, [node, lab.node(), lab.node()])
            client = redis.Redis("127.0.0.1", ports["6400"], socket_timeout=5)
            eventually(lambda: len(asked) >= 3 and client.info("server")["tcp_port"] == node.port)
            session = client.client_id()

            def survives(*answers):
                script.extend([*answers, 200, 200])
                eventually(lambda: not script)
                return bool(node.client().client_list(client_id=[str(session)]))

            assert survives(503, 200, 503)
            assert not survives(503, 503)
        finally:
            checks.shutdown()
