"""The formats of a data lake."""

from __future__ import annotations

from scripts import datasets
from scripts.bench.data import JSON_LINES, LAKES, ORC, Data
from scripts.bench.figures import MEMORY_RATIO, TIME_RATIO
from scripts.bench.harness import Case
from scripts.bench.programs import FIT, peer
from scripts.bench.suites import Cases, suite

SHAPES = (400_000, 200), (5_000_000, 20)


@suite
def lake_files() -> Cases:
    """ORC and JSON Lines against scikit-learn with their fastest reader, and memory at thrice the rows."""
    sklearn = peer("scikit-learn", "lake_pca").where(TIME_RATIO >= 2)
    for form in ORC, JSON_LINES:
        for n, p in SHAPES:
            data = Data(datasets.paper, n, p, form)
            yield Case(data, [FIT, sklearn, FIT.on(data.but(n=3 * n)).where(MEMORY_RATIO <= 1.15)])


@suite
def lake_tables() -> Cases:
    """Delta Lake and Iceberg, which should take at most a second more than their plain files."""
    for table, files in LAKES.items():
        data = Data(datasets.paper, *SHAPES[1], files)
        yield Case(data, [FIT, FIT.on(data.but(form=table))])
