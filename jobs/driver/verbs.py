"""The verbs as Python's users get them: with every keyword in the signature, and in the errors."""

from jobs.driver import fitting, scoring
from jobs.driver.output import OUTPUT_GROUPS
from jobs.driver.scoring import Gaps, Shape
from jobs.runners.launch import Launch
from pca_core.base.keywords import verb
from pca_core.base.options import Scoring
from pca_core.methods.base import Options
from pca_core.tables.reading import Reading

fit = verb(*Options.GROUPS, Reading, Launch)(fitting.fit)
summarize = verb(*Options.GROUPS, Reading, Launch)(fitting.summarize)
calibrate = verb(Gaps, Reading, Launch)(fitting.calibrate)
sample = verb(Gaps, Reading, Launch)(scoring.sample)
transform = verb(Scoring, Shape, Gaps, *OUTPUT_GROUPS)(scoring.transform)
reconstruct = verb(
    Scoring,
    Shape,
    Gaps,
    *OUTPUT_GROUPS,
    without=("outliers", "explain", "cos2", "normalize", "alpha", "vector"),
)(scoring.reconstruct)
impute = verb(Gaps, *OUTPUT_GROUPS)(scoring.impute)
