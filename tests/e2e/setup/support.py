def refusal(host, *words):
    """What a command that must fail says."""
    ran = host.run(*words)
    assert ran.returncode != 0, ran.stdout
    return ran.stderr


def files_of(host):
    return {path: path.read_bytes() for path in host.etc.rglob("*") if path.is_file()}


def pids_of(host):
    return {unit: service.pid for unit, service in host.services.items() if service.running}


def findings(host, code):
    return [each for each in host.api.get("/health")["findings"] if each["code"] == code]
