"""What gaps cost."""

from __future__ import annotations

from scripts import datasets
from scripts.bench.data import CSV, PARQUET, Data
from scripts.bench.figures import TIME_RATIO
from scripts.bench.harness import Case
from scripts.bench.programs import FIT, mrpca
from scripts.bench.suites import Cases, suite


@suite
def gaps() -> Cases:
    """A complete table, and the same with 5% of its cells missing: fitted, and then scored."""
    for n, p in (200_000, 200), (2_000_000, 20):
        for form in CSV, PARQUET:
            whole, holed = Data(datasets.paper, n, p, form), Data(datasets.holed, n, p, form)
            yield Case(whole, [FIT, FIT.on(holed).where(TIME_RATIO <= 1.5)])
            score = mrpca(f"transform ../model.npz {{data}} -o scores{form.suffix}")
            yield Case(whole, [score, score.on(holed).where(TIME_RATIO <= 1.5)], setup=(FIT.command,))
