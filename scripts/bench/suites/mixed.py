"""Categories and groups."""

from __future__ import annotations

import pca_core
from pca_core.base.arrays import Vector
from scripts import datasets
from scripts.bench import programs
from scripts.bench.data import SAVED, Data
from scripts.bench.figures import MEMORY, TIME_RATIO
from scripts.bench.harness import Case
from scripts.bench.process import Run
from scripts.bench.programs import FIT, peer
from scripts.bench.suites import Cases, suite

FORMS = SAVED["Parquet", "Polars"], SAVED["CSV", "Polars"]


@suite
def categories() -> Cases:
    """20 numbers and 10 categories. prince finds five components by a randomized SVD, up to 8% off."""
    ours = programs.fit("--categorical 'kind*'").where(MEMORY <= 500)
    theirs = peer("prince", "prince_famd", needs="prince", tolerance=0.1).where(TIME_RATIO >= 5)
    for form in FORMS:
        yield Case(Data(datasets.labelled, 2_000_000, 20, form), [ours, theirs])


@suite
def groups() -> Cases:
    """A model for each of 1,000 groups, against one model of the same file and against a loop."""
    ours = programs.fit("--by shop", "mrpca fit --by", answer=_first_group)
    plain, loop = FIT.but(answer=None), peer("Polars + scikit-learn", "grouped_pca")
    for form in FORMS:
        others = plain.where(TIME_RATIO >= 0.5), loop.where(TIME_RATIO >= 3)
        yield Case(Data(datasets.shops, 5_000_000, 20, form), [ours, *others])


def _first_group(run: Run) -> Vector:
    model = pca_core.load(run.folder / "model.npz").group("shop 0")
    return model.explained_variance_ratio[: model.n_components]
