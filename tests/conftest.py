import os
import re
import signal
from collections import Counter
from pathlib import Path

import pytest

from harness import Lab
from harness.network import Network

OPEN_LABS = []
SANITIZER_REPORT = re.compile(r"(?:(?:Address|Leak|Thread)Sanitizer|: runtime error: ).{,8000}", re.DOTALL)


def pytest_configure():
    # Run fixture teardown, and so end every child, when the suite itself is told to stop.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.failed:
        report.sections.extend(("process logs", lab.logs()) for lab in OPEN_LABS)


def pytest_terminal_summary(terminalreporter):
    """Leaves one line on what was skipped, for scripts/test to end with."""
    skipped = terminalreporter.stats.get("skipped", [])
    if skipped and (path := os.getenv("REDOUBT_SKIPS_FILE")):
        reasons = Counter(" ".join(report.longrepr[2].removeprefix("Skipped: ").split()) for report in skipped)
        counts = "; ".join(f"{reason} ({count})" for reason, count in reasons.most_common())
        Path(path).write_text(f"SKIPPED {len(skipped)} of the end-to-end tests: {counts}\n")


def open_lab(directory):
    with Lab(directory) as lab:
        OPEN_LABS.append(lab)
        yield lab
        OPEN_LABS.remove(lab)
    # A fleet survives the death of a member, so a test could pass over what a sanitizer found.
    for process in lab.processes:
        if report := SANITIZER_REPORT.search(log := process.log()):
            pytest.fail(f"{process.name}:\n{log[max(0, report.start() - 300) : report.end()]}", pytrace=False)


@pytest.fixture
def lab(tmp_path):
    yield from open_lab(tmp_path)


@pytest.fixture(scope="module")
def module_lab(tmp_path_factory):
    """For processes that the tests of one file share."""
    yield from open_lab(tmp_path_factory.mktemp("lab"))


@pytest.fixture
def node(lab):
    return lab.node()


@pytest.fixture
def fleet(lab):
    return lab.fleet()


@pytest.fixture
def network(lab):
    with Network(lab) as made:
        yield made


@pytest.fixture(params=["redis", "valkey"])
def peer(request, lab):
    """Runs the test once with Redis 8.8 and once with Valkey 9.1."""
    return lab.peer(request.param)
