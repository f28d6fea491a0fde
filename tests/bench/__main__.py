import argparse
import importlib
import json
import os
import platform
import resource
import signal
from pathlib import Path

from harness import Unavailable

from .frame import Bench
from .publish import publish


def main() -> None:
    known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(prog="scripts/bench", description="Measures Redoubt beside its peers.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}; by default all but calm")
    parser.add_argument("--only", action="append", default=[], metavar="PART", help="run this part of hosts or calm")
    parser.add_argument("--minutes", type=float, help="how long calm runs; 30 by default")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to check that the benchmarks work")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    parser.add_argument("--publish", action="store_true", help="also rewrite their tables in docs/performance.md")
    arguments = parser.parse_args()
    if arguments.quick and arguments.publish:
        parser.error("the figures of a quick run mean nothing, so they cannot be published")
    for name in set(arguments.names) - set(known):
        parser.error(f"no benchmark is named {name}; choose from {', '.join(known)}")
    if arguments.only and (arguments.names not in (["hosts"], ["calm"]) or arguments.publish):
        parser.error("--only needs one benchmark, hosts or calm, and its figures cannot be published")
    if arguments.minutes is not None and not ("calm" in arguments.names and arguments.minutes > 0):
        parser.error("--minutes needs the benchmark calm, and a positive number")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Some hold thousands of sockets, here and in the processes that they start.
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    results = {}
    # At full length, calm alone takes as long as all the others.
    for name in arguments.names or [name for name in known if arguments.quick or name != "calm"]:
        module = importlib.import_module(f"bench.bench_{name}")
        print(f"\n== {name}: {(module.__doc__ or '').strip()}".rstrip(), flush=True)
        bench = Bench(arguments.quick, arguments.only, arguments.minutes)
        try:
            module.run(bench)
        except Unavailable as reason:
            print(f"Skipped: {reason}")
        else:
            if arguments.publish:
                publish(name, bench.tables)
        results[name] = {title: table.rows for title, table in bench.tables.items()}

    if arguments.json:
        machine = {"system": platform.platform(), "cores": len(os.sched_getaffinity(0))}
        report = {"machine": machine, "quick": arguments.quick, "benchmarks": results}
        arguments.json.write_text(json.dumps(report, indent=2) + "\n")


main()
