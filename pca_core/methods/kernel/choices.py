"""From the options and the row sample to a feature map: the scaling, the kernel and the landmarks."""

from __future__ import annotations

import re
from dataclasses import dataclass, fields
from numbers import Real

import numpy as np

from pca_core.base.arrays import Matrix, Vector, dense, squared_norms
from pca_core.base.errors import InputError
from pca_core.base.options import COUNT, Analysis, KernelOptions
from pca_core.features.checks import LARGEST
from pca_core.features.scaling import Scaling
from pca_core.methods.base import Options, Source
from pca_core.methods.kernel import kmeans
from pca_core.methods.kernel.basis import Basis
from pca_core.methods.kernel.features import FeaturesSummarizer
from pca_core.methods.kernel.kernels import (
    KERNELS,
    Cosine,
    Kernel,
    Linear,
    Poly,
    Rbf,
    directions,
    squared_distances,
)
from pca_core.summaries.digest import Digest
from pca_core.summaries.sample import Sample, SampleSummarizer

EXACT_ROWS = 2_000  # by default, up to this many distinct rows are all landmarks
DEFAULT_LANDMARKS = 500  # and more rows get this many
MAX_LANDMARKS = 5_000
SAMPLE_ROWS = 10_000  # or more, for many landmarks
ROWS_PER_LANDMARK = 10
MAX_SAMPLE_CELLS = 1 << 24  # 134 MB


@dataclass(frozen=True, eq=False)
class Unscaled(Scaling):
    """--no-scale: the kernel sees rows as they are. Even a constant column changes its values."""

    @property
    def used(self) -> Vector:
        return np.flatnonzero(~np.isnan(self.means))


@dataclass(frozen=True, eq=False)
class Request:
    """The kernel options, checked before any pass."""

    options: Options
    sampler: SampleSummarizer
    count: int | None  # how many landmarks, if the user said
    table: Matrix | None  # the user's own landmarks

    @classmethod
    def of(cls, source: Source, options: Options) -> Request:
        _refuse_senseless(options)
        wish, table, columns = options.kernel.landmarks, None, source.recipe.features
        if isinstance(wish, str) and re.fullmatch(r"-?\d+(\.\d+)?", wish):
            wish = float(wish) if "." in wish else int(wish)
        if isinstance(wish, Real):
            if not (np.isfinite(float(wish)) and COUNT[0](wish)):
                raise InputError(f"--landmarks must be {COUNT[1]}, not {wish!r}")
        elif wish is not None:
            try:
                table = source.recipe.block(source.other_rows(wish)).widened().X
            except InputError as error:
                raise InputError(f"--landmarks: {error}") from None
            if not (wish := table.shape[0]):
                raise InputError("--landmarks: the table has no rows")
        count = None if wish is None else int(float(wish))
        sampler = SampleSummarizer(columns, _sample_size(count or 1, len(columns)), int(options.method.seed))
        return cls(options, sampler, count, None if table is None else dense(table))

    def counts(self, sample: Sample) -> Vector | None:
        """(m,) how often each landmark occurs in the input, if every row is a landmark."""
        if not sample.complete or len(sample.X) > (self.count or EXACT_ROWS):
            return None
        if self.table is None:
            return sample.weights
        _, found, place = np.intersect1d(sample.keys, self.sampler.keys(self.table), return_indices=True)
        return np.bincount(place, sample.weights, len(self.table)) if len(found) == len(sample.X) else None

    def summarizer(self, digest: Digest) -> FeaturesSummarizer:
        sample = digest.summary
        scaling, block = _scaling(digest), sample.block()
        Y = scaling.apply(block.X[:, scaling.used])
        kernel, usual_gamma = _kernel(self.options.kernel, Y)
        if self.table is not None:
            Z = scaling.apply(self.table[:, scaling.used])
        elif self.counts(sample) is not None:
            Z = Y
        else:
            assert block.weights is not None
            seen = directions(Y) if isinstance(kernel, Cosine) else Y
            labels = kmeans.clusters(seen, block.weights, self.count or DEFAULT_LANDMARKS, self.sampler.seed)
            Z = kmeans.centres(Y, block.weights, labels)
        basis = Basis(kernel, Z)
        with np.errstate(over="ignore"):
            refuse_overflow(max(basis.diagonal(Y).max(), basis.diagonal(Z).max()) / LARGEST < 1)
        return FeaturesSummarizer(scaling, basis, usual_gamma)


def refuse_analysis(analysis: Analysis) -> None:
    if analysis.rotate:
        raise InputError("--rotate needs loadings on the columns, and --kernel gives none")
    if analysis.is_parallel:
        raise InputError("--components parallel knows the noise of correlations, not that of a --kernel")
    if not analysis.center:
        raise InputError("--no-center does not go with --kernel, which always centres in feature space")


def refuse_overflow(fits: bool) -> None:
    if not fits:
        raise InputError("the kernel's values overflow; scale the columns, or lower --degree or --gamma")


def _refuse_senseless(options: Options) -> None:
    refuse_analysis(options.analysis)
    method, kernel = options.method, options.kernel
    if method.mode == "randomized":
        raise InputError("--mode randomized does not go with --kernel; --landmarks sets its cost")
    if stray := [flag for flag in method.given() if flag not in ("--mode", "--seed")]:
        raise InputError(f"{stray[0]} is for --mode randomized, not --kernel")
    if (missing := options.intake.missing) in ("pairwise", "em"):
        raise InputError(
            f"--missing {missing} does not go with --kernel, which needs whole rows; use mean or drop"
        )
    known = ["kernel", "landmarks", *(spec.name for spec in fields(KERNELS[str(kernel.kernel)]))]
    if stray := [flag for flag in kernel.given() if flag[2:] not in known]:
        raise InputError(f"{stray[0]} is not a parameter of --kernel {kernel.kernel}")
    if not 0 <= (kernel.coef0 or 0) < np.inf:
        raise InputError(f"--coef0 must be 0 or more, not {kernel.coef0!r}: variances could be negative")


def _sample_size(landmarks: int, p: int) -> int:
    if landmarks > MAX_LANDMARKS:
        raise InputError(
            f"--landmarks: {landmarks:,} are more than the limit of {MAX_LANDMARKS:,}, as each task holds "
            f"several matrices of {8 * landmarks**2 / 1e6:,.0f} MB; a few hundred are usually enough"
        )
    room = MAX_SAMPLE_CELLS // p
    if landmarks >= room:
        raise InputError(
            f"--landmarks: the sample that they come from is limited to {MAX_SAMPLE_CELLS:,} cells, so "
            f"{p:,} columns allow {room - 1:,} landmarks, not {landmarks:,}; use fewer, or fewer --columns"
        )
    return min(max(SAMPLE_ROWS, ROWS_PER_LANDMARK * landmarks), room)


def _scaling(digest: Digest) -> Scaling:
    margins = digest.summary.margins
    s = digest.scaling(margins.counts, margins.mean, margins.squares / (digest.summary.n - 1))
    return s if s.scaled else Unscaled(s.names, s.means, s.deviations, centered=False, scaled=False)


def _kernel(options: KernelOptions, Y: Matrix) -> tuple[Kernel, float | None]:
    """The kernel, and the gamma that suits the rows Y if it has one."""
    if options.kernel == Rbf.name:
        usual = 1 / (2 * _median_squared_distance(Y[:EXACT_ROWS]))
        return Rbf(float(options.gamma or usual)), usual
    if options.kernel == Poly.name:
        gamma, degree = options.gamma or 1 / Y.shape[1], options.degree or Poly.degree
        coef0 = Poly.coef0 if options.coef0 is None else options.coef0
        return Poly(float(gamma), int(degree), float(coef0)), float(1 / squared_norms(Y).mean())
    return Linear() if options.kernel == Linear.name else Cosine(), None


def _median_squared_distance(Y: Matrix) -> float:
    Y = Y - np.median(Y, axis=0)
    distances = squared_distances(Y, Y)[np.tri(len(Y), k=-1, dtype=bool)]
    return float(np.median(distances[distances > 0], overwrite_input=True))
