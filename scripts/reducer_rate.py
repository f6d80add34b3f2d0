"""How long the reducer takes over each mapper's summary. Run: python -m scripts.reducer_rate"""

from __future__ import annotations

import io
import time
from dataclasses import replace

import numpy as np

from jobs.mr_summarize import MRSummarize
from jobs.task.work import Outcome
from pca_core.base import parallel
from pca_core.base.names import numbered
from pca_core.features.intake import Intake
from pca_core.features.recipe import Recipe
from pca_core.summaries.moments import MomentsSummarizer
from pca_core.summaries.tally import Tally
from pca_core.tables.files import File
from pca_core.tables.layout import Split


def measure(p: int, mappers: int) -> tuple[float, float]:
    """The megabytes shuffled and the reducer's seconds, for each mapper."""
    rows = np.random.default_rng(0).normal(size=(100, p))
    outcome = Outcome({"": Tally.of(rows, Recipe(numbered(p), Intake()), MomentsSummarizer(numbered(p)), "")})
    mapper = MRSummarize([]).sandbox()
    for i in range(mappers):
        mapper.emit([(None, replace(outcome, done=(Split(File("/data", mappers, 0), 0, i, i + 1),)))])
    shuffled = mapper.stdout.getvalue()
    start = time.perf_counter()
    with parallel.one_blas_thread():
        MRSummarize([]).sandbox(stdin=io.BytesIO(shuffled)).run_reducer()
    return len(shuffled) / mappers / 1e6, (time.perf_counter() - start) / mappers


if __name__ == "__main__":
    for p, mappers in (200, 1000), (1000, 100), (4000, 10):
        print("p = {:,}: {:.2f} MB and {:.4f} s for each mapper".format(p, *measure(p, mappers)))
