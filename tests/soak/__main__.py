import argparse
import random
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from typing import Union

from harness import Lab

from .proxy.run import ProxyReport, soak_proxy
from .report import Report
from .run import Plan, soak


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/soak",
        description="Runs a cluster under load, kills, freezes, partitions, silent hosts, lossy links, bad disks, "
        "switchovers and moves. "
        "Fails if an acknowledged write is lost, a process crashes or leaks, or the cluster does not heal.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--minutes", type=float, default=30, help="how long it runs; at least one fault of each kind")
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000), help="picks the faults and the load")
    parser.add_argument("--groups", type=int, default=Plan.groups, help="groups of three nodes")
    parser.add_argument("--rate", type=float, default=Plan.rate, help="the most writes a second")
    parser.add_argument(
        "--proxy",
        type=int,
        metavar="FAULTS",
        help="instead, run stock clients that never retry behind a proxy, through this many faults",
    )
    arguments = parser.parse_args()
    if arguments.proxy is not None:
        shaped = [name for name in ("minutes", "groups", "rate") if getattr(arguments, name) != parser.get_default(name)]
        if shaped or arguments.proxy < 1:
            parser.error("--proxy needs at least one fault, and takes no other option but --seed")
    if not 2 <= arguments.groups <= 64 or not arguments.rate >= 1 or not arguments.minutes >= 0:
        parser.error("--groups is from 2 to 64, --rate is at least 1, and --minutes cannot be negative")
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    directory = Path(tempfile.mkdtemp(prefix="redoubt-soak-"))
    print(f"Seed {arguments.seed}. Logs and data are in {directory}, which is kept if the run fails.", flush=True)
    with Lab(directory) as lab:
        plan = Plan(arguments.minutes * 60, arguments.seed, arguments.groups, arguments.rate)
        report: Union[Report, ProxyReport]
        report = soak_proxy(lab, arguments.proxy, arguments.seed) if arguments.proxy else soak(lab, plan)
    print(f"\n{report}")
    if report.findings:
        return 1
    shutil.rmtree(directory)
    return 0


sys.exit(main())
