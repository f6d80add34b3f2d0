"""The ways from rows to a model. A method is a module in METHODS with three names:

SUMMARIZER                       the class of the summarizer that its digests hold
fit(source, options) -> Model    its passes over the rows, then `solve`
solve(digest) -> Model           its local step
"""

from __future__ import annotations

from types import ModuleType

from pca_core.base.errors import InputError
from pca_core.base.options import Options
from pca_core.methods import regular
from pca_core.methods.base import Source
from pca_core.methods.kernel import fitting as kernel
from pca_core.methods.randomized import fitting as randomized
from pca_core.model import Model
from pca_core.summaries.digest import Digest

AUTO_COLUMNS = 5_000  # --mode auto is regular up to here, on every machine

METHODS = (regular, randomized, kernel)


def choose(p: int, options: Options) -> ModuleType:
    """The method that the options ask for on p columns."""
    method = options.method
    if options.kernel.kernel is not None:
        return kernel
    if stray := options.kernel.given():
        raise InputError(f"{stray[0]} needs --kernel")
    sketching = [flag for flag in method.given() if flag not in ("--mode", "--seed")]
    if method.mode == "regular" and sketching:
        raise InputError(f"{sketching[0]} is for --mode randomized, not regular")
    if method.mode == "randomized" or (method.mode == "auto" and (p > AUTO_COLUMNS or method.sketch)):
        return randomized
    return regular


def fit(source: Source, options: Options) -> Model:
    return choose(len(source.columns), options).fit(source, options)


def summarize(source: Source, options: Options) -> Digest:
    """The passes alone. Regular mode needs no solution, so even one row gives a digest to add later."""
    method = choose(len(source.columns), options)
    return regular.summarize(source, options) if method is regular else method.fit(source, options).digest


def solve(digest: Digest) -> Model:
    return next(m for m in METHODS if isinstance(digest.summarizer, m.SUMMARIZER)).solve(digest)
