"""Time mrpca and its peers side by side, and check that their answers agree.

Seconds are the median wall time of the whole process, with its input in the page cache. Memory is the
sum of the peaks of its process tree. A ratio is a program's figure over that of its case's first line.
The exit status is 1 if a program fails or gives a wrong answer; a missed target is only reported.
"""

from __future__ import annotations

import argparse
import json
import os
import platform
import sys
import time
from dataclasses import asdict
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from scripts.bench import markdown
from scripts.bench.harness import Bench, Case, Result
from scripts.bench.programs import RESULTS
from scripts.bench.suites import SUITES

PACKAGES = {"mrpca", "numpy", "scipy", "pyarrow", "polars", "scikit-learn", "dask-ml", "pyspark", "mrjob"}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m scripts.bench",
        description=__doc__,
        epilog="suites:\n" + "\n".join(f"  {name:12}{suite.__doc__}" for name, suite in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help="default: all")
    add("--quick", action="store_true", help="one run of each suite's first two cases, on 5%% of the rows")
    add("--prepare", action="store_true", help="only write the inputs and compute the reference answers")
    add("--only", default="", metavar="TEXT", help="only the cases whose input's name contains TEXT")
    add("--scale", type=float, help="multiply every input's rows by this")
    add("--repeats", type=int, metavar="N", help="runs of each quick program (default: 3)")
    add("--data", type=Path, default=RESULTS / "data", metavar="DIR", help="default: build/bench/data")
    args = parser.parse_args()
    if unknown := set(args.suites) - set(SUITES):
        parser.error(f"no suite {', '.join(sorted(unknown))}; there are {', '.join(SUITES)}")
    return args


def machine() -> dict[str, Any]:
    cpu = (line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name"))
    return {
        "cpu": next(cpu, platform.machine()).split(": ")[-1],
        "cores": len(os.sched_getaffinity(0)),
        "memory GB": round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9),
        "python": platform.python_version(),
        **{package.name: package.version for package in distributions() if package.name in PACKAGES},
    }


def run_suite(name: str, cases: list[Case], bench: Bench, folder: Path) -> list[Result]:
    """Measure, save and print."""
    start, measured = time.perf_counter(), []
    for case in cases:
        print(f"{name}: {case.data.scaled(bench.scale)}", file=sys.stderr)
        measured.append(bench.measure(case))
    results = [[asdict(result) for result in case] for case in measured]
    text = f"## {name}\n\n{SUITES[name].__doc__}\n\n{markdown.table(measured)}\n"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.json").write_text(json.dumps({"machine": machine(), "cases": results}, indent=1))
    (folder / f"{name}.md").write_text(text)
    print(text, flush=True)
    print(f"{name} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
    return [result for case in measured for result in case]


def main() -> int:
    args = arguments()
    bench = Bench(
        args.data.resolve(),
        args.scale or (0.05 if args.quick else 1),
        args.repeats or (1 if args.quick else 3),
    )
    whole = bench.scale == 1 and not args.quick and not args.only
    results: list[Result] = []
    for name in args.suites or SUITES:
        cases = [case for case in SUITES[name]() if args.only in str(case.data)][: 2 if args.quick else None]
        for case in cases:
            bench.prepare(case)
        if cases and not args.prepare:
            os.sync()  # so that new inputs are not being written to disk during the runs
            results += run_suite(name, cases, bench, RESULTS if whole else RESULTS / "partial")
    if args.prepare:
        return 0
    verdicts = [holds for result in results for holds in result.targets.values()]
    failures = sum(result.status == "FAILED" for result in results)
    print("Targets: {} held, {} missed, {} not judged.".format(*map(verdicts.count, (True, False, None))))
    if bench.scale != 1:
        print("The targets are set for the full sizes; at these, start-up time dominates.")
    if failures:
        print(f"FAILED: {failures} of the programs; see above.", file=sys.stderr)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
