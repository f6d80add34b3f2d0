"""Format 2: every stored type, and its fields. docs/formats.md says what they mean.

Classes may change freely. A change to this table is a change of format, and needs a step in `upgrades`.
"""

from __future__ import annotations

from pca_core.base.codec import Codec, Form
from pca_core.base.options import Analysis
from pca_core.features.census import Census
from pca_core.features.intake import Intake
from pca_core.features.recipe import Recipe
from pca_core.features.scaling import Scaling
from pca_core.methods.kernel import kernels
from pca_core.methods.kernel.basis import Basis
from pca_core.methods.kernel.choices import Unscaled
from pca_core.methods.kernel.features import Features, FeaturesSummarizer
from pca_core.methods.kernel.projection import KernelProjection
from pca_core.methods.randomized.sketch import Sketch
from pca_core.methods.randomized.sketchers import NystromSketcher, RandomSketcher
from pca_core.methods.randomized.solving import Rough
from pca_core.models.alarms.first_format import SeparateLimits
from pca_core.models.alarms.limits import Histogram, Limits, Ruler
from pca_core.models.linear import Exact, Linear
from pca_core.models.rotation import Rotation
from pca_core.stored.state_schema import STATE
from pca_core.summaries.crossed import Crossed
from pca_core.summaries.crosser import Crosser
from pca_core.summaries.digest import Digest
from pca_core.summaries.margins import Margins
from pca_core.summaries.moments import Moments, MomentsSummarizer
from pca_core.summaries.pairs import Pairs
from pca_core.summaries.rows import Factor

_SCALING = "names means deviations centered scaled levels fixed"
_PROJECTION = "n_samples scaling eigenvalues components total_variance rotation scores_observed"

TYPES: dict[str, tuple[type, str]] = {
    "digest": (Digest, "summarizer summary census recipe analysis sources snapshot"),
    "census": (Census, "rows dropped missing skipped bad_rows labels"),
    "recipe": (Recipe, "features intake first_place last_place vectors described"),
    "intake": (
        Intake,
        "columns exclude missing na_values weights log log1p where categorical supplementary by",
    ),
    "analysis": (Analysis, "variance components min_eigenvalue scale center rotate"),
    "moments summarizer": (MomentsSummarizer, "columns pairwise"),
    "moments": (Moments, "columns fingerprint n origin e U pairs rounding"),
    "pairs": (Pairs, "N E F"),
    "crosser": (Crosser, "columns categories by"),
    "crossed": (Crossed, "columns fingerprint categories by levels groups moments lacking"),
    "factor": (Factor, "columns fingerprint n counts origin e F"),
    "nystrom sketcher": (NystromSketcher, "columns fill passes W random anchor scaled centered"),
    "random sketcher": (RandomSketcher, "columns fill passes kind rows seed"),
    "sketch": (Sketch, "columns fingerprint n margins B h image"),
    "margins": (Margins, "counts origin s f"),
    "features summarizer": (FeaturesSummarizer, "scaling basis usual_gamma"),
    "basis": (Basis, "kernel Z"),
    "rbf kernel": (kernels.Rbf, "gamma"),
    "poly kernel": (kernels.Poly, "gamma degree coef0"),
    "linear kernel": (kernels.Linear, ""),
    "cosine kernel": (kernels.Cosine, ""),
    "features": (Features, "columns fingerprint moments trace counts"),
    "scaling": (Scaling, _SCALING),
    "unscaled": (Unscaled, _SCALING),
    "rotation": (Rotation, "matrix variances converged"),
    "limits": (Limits, "ruler levels basis watches"),
    "ruler": (Ruler, "centres spreads"),
    "levels": (Histogram, "buckets weights squares"),
    "separate limits": (SeparateLimits, "sampled_q"),
}

# A model is one flat object: these fields, and those of the projection that its `kind` names.
MODEL = ("kind", "digest", "method", "notes", "limits", "group_limits")
PROJECTIONS: dict[str, tuple[type, str]] = {
    "exact": (Exact, f"{_PROJECTION} rounding"),
    "sketched": (Linear, _PROJECTION),
    "rough": (Rough, _PROJECTION),
    "kernel": (KernelProjection, f"{_PROJECTION} basis coefficients centre kernel_mean"),
}


def codec(**classes: type) -> Codec:
    table = TYPES | {tag: (cls, STATE[tag]) for tag, cls in classes.items()}
    return Codec({tag: Form(make, tuple(fields.split())) for tag, (make, fields) in table.items()})
