"""The files in configs/ with the real Prometheus and redis_exporter."""

import re
import shutil
import subprocess
from urllib.parse import quote

import pytest
import yaml

from harness import COPY_AT_ONCE, ROOT, RestClient, eventually, tool

CONFIGS = ROOT / "configs"


def fetch(address, path):
    reply = RestClient(address, None).request("GET", path, base="")
    assert reply.status == 200, reply.body
    return reply


def promtool(*arguments, **options):
    run = subprocess.run([tool("promtool"), *map(str, arguments)], capture_output=True, **options)
    assert run.returncode == 0, run.stdout + run.stderr


def test_promtool_accepts_the_rules_and_the_metrics_that_they_use(lab):
    fleet = lab.fleet(clusterd_flags=["--backup-to", lab.directory("backups")])
    fleet.create_group("kept", 1, backup={"continuous": True})
    source = {"address": lab.node(*COPY_AT_ONCE).address}
    for name in ("standby", "imported"):
        fleet.api.post("/groups", name=name, nodes=[fleet.start_node().address for _ in range(2)], source=source)
    fleet.api.post("/groups/imported/cutover", force=True)

    def scrape():
        text = fleet.api.request("GET", "/metrics", base="").body
        used = set(re.findall(rb"redoubt_(?!proxy_)\w+", (CONFIGS / "alerts.yml").read_bytes()))
        assert used - set(re.findall(rb"^redoubt_\w+", text, re.MULTILINE)) == set()
        return text

    promtool("check", "rules", CONFIGS / "alerts.yml")
    promtool("check", "metrics", input=eventually(scrape))


@pytest.mark.parametrize(
    "alert, metric, good, bad",
    [
        ("RedoubtBackupOverdue", "age_seconds", 5399, 5401),
        ("RedoubtBackupLagging", "lag_seconds", 2, 61),
        ("RedoubtBackupFailing", "up", 1, 0),
        ("RedoubtBackupDamaged", "damaged_objects", 0, 1),
    ],
)
def test_a_backup_alert_fires_for_the_group_or_cluster_at_fault(lab, alert, metric, good, bad):
    values = {'group="well"': good, 'group="g"': bad, 'cluster="c"': bad}
    series = {f"redoubt_backup_{metric}{{{labels}}}": value for labels, value in values.items()}
    series |= {f"redoubt_backup_overdue_after_seconds{{{labels}}}": 5400 for labels in values}
    firing = [{"labels": labels, "value": 1} for labels in ('{group="g"}', '{cluster="c"}')]
    query = f'count by (group, cluster) (ALERTS{{alertname="{alert}", alertstate="firing"}})'
    case = {
        "interval": "1m",
        "input_series": [{"series": name, "values": f"{value}+0x10"} for name, value in series.items()],
        "promql_expr_test": [{"expr": query, "eval_time": "10m", "exp_samples": firing}],
    }
    (lab.dir / "test.yml").write_text(yaml.dump({"rule_files": [str(CONFIGS / "alerts.yml")], "tests": [case]}))
    promtool("test", "rules", lab.dir / "test.yml")


def test_prometheus_scrapes_and_raises_an_alert(fleet, lab):
    primary, replica = fleet.create_group("g", 2)
    config = yaml.safe_load((CONFIGS / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["scrape_configs"][0]["static_configs"] = [{"targets": [fleet.clusterd.address]}]
    proxy = fleet.start_proxy("absent", healthy=False)
    config["scrape_configs"][1]["static_configs"] = [{"targets": [proxy.metrics_address]}]
    (lab.dir / "prometheus.yml").write_text(yaml.dump(config))
    (lab.dir / "prometheus.token").write_text(fleet.api.post("/tokens", name="prometheus", role="viewer")["token"])
    shutil.copy(CONFIGS / "alerts.yml", lab.dir)
    port = lab.port()
    flags = [f"--config.file={lab.dir}/prometheus.yml", f"--web.listen-address=127.0.0.1:{port}", "--storage.tsdb.path=."]
    prometheus = lab.listener("prometheus", [tool("prometheus"), *flags], port)

    def nodes(query, label="node"):
        result = fetch(prometheus.address, f"/api/v1/query?query={quote(query)}").json["data"]["result"]
        return [series["metric"][label] for series in result]

    eventually(lambda: nodes("redoubt_node_primary == 1") == [primary.address], 60)
    primary.kill()
    eventually(lambda: nodes("redoubt_node_primary == 1") == [replica.address])
    eventually(lambda: nodes('ALERTS{alertname="RedoubtNodeDown"}') == [primary.address])
    eventually(lambda: nodes('ALERTS{alertname="RedoubtProxyCannotServe"}', "instance") == [proxy.metrics_address])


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
