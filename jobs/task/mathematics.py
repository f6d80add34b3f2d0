"""The types of the mathematics that travel to or from tasks."""

from __future__ import annotations

from pca_core.base.options import Scoring
from pca_core.features.block import Block
from pca_core.features.extremes import Extremes, Suspect
from pca_core.methods.em import Expecter
from pca_core.models.alarms.calibration import Calibrator, Exceedances
from pca_core.models.alarms.watch import Watch
from pca_core.models.grouped import GroupScorer
from pca_core.models.scorer import Scorer
from pca_core.stored import schema
from pca_core.summaries.draw import Draw
from pca_core.summaries.rows import RowsSummarizer, Stack
from pca_core.summaries.sample import Sample, SampleSummarizer
from pca_core.summaries.tally import Tally

MATHEMATICS = (
    *(cls for cls, _ in (*schema.TYPES.values(), *schema.PROJECTIONS.values())),
    *(Block, RowsSummarizer, Stack, Sample, SampleSummarizer, Tally, Extremes, Suspect, Scorer, Scoring),
    *(Draw, Expecter, Calibrator, Exceedances, Watch, GroupScorer),
)
