from harness import eventually, program

MB = 2**20
# These tests are about settings, and a loaded machine must not add failovers to them.
PATIENT = {"down_after_ms": 10_000}


def setting(node, name):
    value = node.call("CONFIG", "GET", name)[1]
    return value.decode() if isinstance(value, bytes) else value


def fill(node, keys=4000):
    node.pipeline(("SET", f"key:{i}", "v" * 2000) for i in range(keys))
    return keys


def bare_node(fleet, *flags, config=None):
    """A node without the harness's `--save ""`."""
    node = fleet.lab.server("node", program("redoubt-server"), *flags, config=config, env=fleet.env)
    fleet.nodes.append(node)
    return node


def refusal(fleet, method, path, **body):
    reply = fleet.api.request(method, path, body)
    assert reply.status == 409, reply.body
    return reply.json["detail"]


def findings(fleet, group):
    return {each["code"]: each for each in fleet.api.get("/health")["findings"] if each["group"] == group}


def wait_for_finding(fleet, group, code):
    return eventually(lambda: findings(fleet, group).get(code))


def wait_until_following(node):
    eventually(lambda: node.info("replication").get("master_link_status") == "up")
