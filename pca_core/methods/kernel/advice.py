"""What the reader of a kernel model must be told: a bad gamma, and what the landmarks miss."""

from __future__ import annotations

import numpy as np

from pca_core.base.arrays import Matrix
from pca_core.methods.kernel.features import FeaturesSummarizer
from pca_core.methods.kernel.kernels import Rbf

FAR_OFF = 5  # a gamma within this factor of the usual one is never blamed
FLAT = 0.01  # of the mean k(x, x): a total variance below this means a nearly constant kernel
APART = 0.05  # a kernel value below this, between neighbours, means that each row stands alone
MUCH_MISSED = 0.1


def on_gamma(summarizer: FeaturesSummarizer, variation: float) -> list[str]:
    """`variation` is the total variance in feature space over the mean of k(x, x)."""
    basis, usual = summarizer.basis, summarizer.usual_gamma
    gamma = getattr(basis.kernel, "gamma", None)
    if gamma is None or usual is None:
        return []
    if gamma < usual / FAR_OFF and variation < FLAT:
        fault = "so small that the kernel is almost constant, and finds only what linear PCA does"
    elif gamma > usual * FAR_OFF and isinstance(basis.kernel, Rbf) and _stand_alone(basis.gram):
        fault = "so large that each row resembles only itself, and the eigenvalues are all alike"
    else:
        return []
    return [f"--gamma {gamma:g} is {fault}. Try --gamma {usual:.3g}."]


def on_landmarks(missed: float, kept: float, unreached: float | None) -> list[str]:
    """All three are shares of the total variance. `unreached` was asked for, if it is out of reach."""
    missing = f"The landmarks miss {missed:.1%} of the variance in feature space"
    if unreached is not None:
        return [
            f"{missing}, so {unreached:.1%} is out of reach. The components hold {kept / (1 - missed):.1%} "
            f"of what the landmarks capture, which is {kept:.1%} of the total. More --landmarks capture more."
        ]
    return [f"{missing}. More --landmarks capture more."] if missed > MUCH_MISSED else []


def _stand_alone(gram: Matrix) -> bool:
    return len(gram) > 2 and bool(np.median(np.partition(gram, -2, axis=1)[:, -2]) < APART)
