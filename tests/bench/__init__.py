"""Benchmarks. Each `bench_NAME.py` here has a docstring and a function `run(bench: Bench) -> None`."""
