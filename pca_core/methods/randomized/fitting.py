"""PCA of wide rows from a (p, l) sketch: which passes to make, and what W each one gets."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pca_core.base.arrays import EPSILON, Matrix, Vector
from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.base.options import Options
from pca_core.features.block import Block
from pca_core.features.scaling import Scaling
from pca_core.methods.base import Source
from pca_core.methods.randomized import solving as sketched
from pca_core.methods.randomized.nystrom import Approximation
from pca_core.methods.randomized.sketchers import NystromSketcher, RandomSketcher, Sketcher, by_name
from pca_core.model import Model
from pca_core.models import limits as outliers
from pca_core.summaries.digest import Digest
from pca_core.summaries.margins import Margins

SUMMARIZER = Sketcher
solve = sketched.solve

MAX_PASSES = 5
ROOMS = (25, 100, 400)  # without --components: the k that the sketch is sized for, as it grows
AMPLE_CELLS = 1 << 23  # 64 MB; past this p l, a further pass costs less than a larger sketch
USUAL_CELLS = 1 << 25  # 256 MB; the defaults pass this only to hold --components
CLIFF = 0.02  # a later pass gains nothing from directions under this share of the last kept eigenvalue
MAX_CELLS = 1 << 29
SKETCHES_HELD = 6  # (p, l) matrices alive at once


def fit(source: Source, options: Options) -> Model:
    p, k = len(source.columns), options.analysis.components or 0
    if options.intake.missing == "pairwise":
        raise InputError(
            "--missing pairwise needs sums for every pair of columns, which randomized mode does not keep; "
            "use --missing mean or drop, or --mode regular"
        )
    if k > p:
        raise InputError(f"--components is {k}, but there are only {p}")
    return (_fit_random if options.method.sketch in ("sign", "fjlt") else _fit_nystrom)(source, options)


def _fit_random(source: Source, options: Options) -> Model:
    method, kind = options.method, str(options.method.sketch)
    sketched.require_components(kind, options.analysis)
    asked = {
        "--weights": options.intake.weights,
        "--passes": (method.passes or 1) > 1,
        "--rotate": options.analysis.rotate,
    }
    if flag := next(filter(asked.get, asked), None):
        raise InputError(f"{flag} needs --sketch nystrom; --sketch {kind} is one rough, unweighted pass")
    k = int(options.analysis.components or 0)
    rows = k + (max(10, k) if method.extra_components is None else int(method.extra_components))
    _require_memory(len(source.columns), rows)
    sketcher = RandomSketcher(columns=source.columns, kind=kind, rows=rows, seed=int(method.seed))
    digest = source.summarize(sketcher)
    if digest.summary.has_gaps:
        digest = source.summarize(replace(sketcher, fill=digest.summary.margins.mean, passes=2))
    return solve(digest)


def _fit_nystrom(source: Source, options: Options) -> Model:
    p, analysis, passes = len(source.columns), options.analysis, options.method.passes
    rooms = [int(analysis.components)] if analysis.components else list(ROOMS)
    size, sample = _size(p, rooms[0], options), source.sample()
    digest, left = _first_pass(source, sample, size, options), (passes or MAX_PASSES) - 1
    while True:
        scaling = sketched.scaling_of(digest)
        found = sketched.approximation(digest, scaling)
        total = sketched.total_variance(scaling, digest.summary.n)
        k = sketched.at_stake(found, total, analysis)
        short = sketched.falls_short(found.values, total, analysis)
        if rooms[1:] and sketched.falls_short(found.ceilings[: rooms[0]], total, analysis):
            rooms.pop(0)
        size = _size(p, rooms[0], options)
        settled = found.error(k) <= sketched.TOLERANCE and not (short and size > len(found.values))
        if not left or (settled and not passes):
            return outliers.calibrated(sketched.nystrom_model(digest, scaling, found), sample)
        if analysis.components and options.method.extra_components is None and size < p:
            size = min(size, max(_past_the_cliff(found, k) or size, analysis.components + 10))
        sketcher = _aimed(digest.summarizer, scaling, found, k, size, options)
        del digest, found  # four (p, l) matrices, which the next pass can do without
        digest, left = source.summarize(sketcher), left - 1


def _first_pass(source: Source, sample: Block, size: int, options: Options) -> Digest:
    """A pass with a random W. If it meets gaps it yields only the margins, and is made again with them."""
    digest = source.summarize(_sketcher(source.columns, *_rough(sample), size, options))
    if not digest.summary.has_gaps:
        return digest
    scaling = sketched.scaling_of(digest)
    del digest
    sketcher = _sketcher(source.columns, scaling.means, scaling.deviations, size, options)
    return source.summarize(replace(sketcher, fill=scaling.means, passes=2))


def _past_the_cliff(found: Approximation, k: int) -> int | None:
    """If the eigenvalues fall off a cliff after the kept ones, the l that reaches just past it."""
    cliff = CLIFF * found.values[k - 1]
    if found.hidden > cliff or found.values[-1] > cliff:
        return None
    return int(np.count_nonzero(found.values > cliff)) + 10


def _aimed(
    last: NystromSketcher, scaling: Scaling, found: Approximation, k: int, size: int, options: Options
) -> NystromSketcher:
    """The next pass's W: the eigenvectors just found, and random columns in the room that is left."""
    count = min(int(np.count_nonzero(found.values)), size)
    if found.hidden > found.values[:k].min():  # a kept component could be where W barely looked: look again
        count = min(count, size // 3)
    known = found.vectors(count)
    if scaling.skipped:
        known, used = np.zeros((len(last.columns), count)), known
        known[scaling.used] = used
    sketcher = _sketcher(last.columns, scaling.means, scaling.deviations, size, options, known, last.passes)
    return replace(sketcher, fill=last.fill, passes=last.passes + 1)


def _sketcher(
    columns: Names,
    means: Vector,
    deviations: Vector,
    size: int,
    options: Options,
    known: Matrix | None = None,
    draw: int = 0,
) -> NystromSketcher:
    """W in standard units is `known` and then random columns; or the identity if it fits, which is exact."""
    p, analysis = len(columns), options.analysis
    random = size if known is None or size == p else size - known.shape[1]
    rng = np.random.default_rng([int(options.method.seed), draw])
    W = np.empty((p, size))
    W[by_name(columns), size - random :] = np.eye(p) if size == p else rng.standard_normal((p, random))
    if random < size:
        W[:, : size - random] = known
    if analysis.scale:
        W /= np.where(deviations > 0, deviations, np.inf)[:, None]
    return NystromSketcher(
        columns=columns,
        W=W,
        random=random,
        anchor=np.nan_to_num(means),
        scaled=analysis.scale,
        centered=analysis.center,
    )


def _rough(sample: Block) -> tuple[Vector, Vector]:
    """The sample's means and deviations. A column that it says little about gets at least the usual one."""
    p = sample.X.shape[1]
    if not sample.n:
        return np.zeros(p), np.ones(p)
    margins = Margins.of(sample, *sample.about_origin())
    deviations = np.sqrt(margins.squares / sample.n)
    varies = deviations > 4 * EPSILON * np.abs(margins.origin)
    usual = np.median(deviations[varies]) if varies.any() else 1.0
    trusted = varies & ((sample.X != 0).sum(axis=0) > 3)
    return margins.mean, np.where(trusted, deviations, np.maximum(deviations, usual))


def _size(p: int, k: int, options: Options) -> int:
    """l for k components. A single pass needs a far larger sketch than several do."""
    if options.method.extra_components is not None:
        size = k + int(options.method.extra_components)
    else:
        several = max(min(3 * k + 20, AMPLE_CELLS // p), 2 * k, k + 10)
        size = 10 * max(k, 20) if options.method.passes == 1 else several
        size = min(size, max(USUAL_CELLS // p, int(options.analysis.components or ROOMS[0]) + 10))
    _require_memory(p, min(size, p))
    return min(size, p)


def _require_memory(p: int, size: int) -> None:
    if p * size > MAX_CELLS:
        raise InputError(
            f"a sketch of {size:,} rows by {p:,} columns would need about "
            f"{SKETCHES_HELD * 8 * p * size / 1e9:,.0f} GB, and its limit is {MAX_CELLS:,} cells; "
            "use fewer --components, --extra-components or --columns"
        )
