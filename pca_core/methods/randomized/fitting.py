"""PCA of wide rows from a (p, l) sketch: which passes to make, and what W each one gets."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NoReturn, cast

import numpy as np

from pca_core.base.arrays import EPSILON, SINGLE_EPSILON, Matrix, Vector
from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.base.options import Analysis
from pca_core.features import vectors
from pca_core.features.block import Block
from pca_core.features.recipe import Recipe
from pca_core.methods.base import Options, Source
from pca_core.methods.randomized import solving
from pca_core.methods.randomized.nystrom import Approximation, best_in
from pca_core.methods.randomized.sketchers import NystromSketcher, RandomSketcher, Sketcher, by_name
from pca_core.methods.randomized.solving import ROOMS
from pca_core.models.cut import Cut
from pca_core.models.krylov import Span
from pca_core.models.solution import Solution
from pca_core.summaries.digest import Digest
from pca_core.summaries.margins import Margins

SUMMARIZER = Sketcher
solve = solving.solve

MAX_PASSES = 50
AMPLE_CELLS = 1 << 22  # 32 MB; past this p l, a further pass costs less than a larger sketch
USUAL_CELLS = 1 << 25  # 256 MB; the defaults pass this only to hold --components
CLIFF = 0.02  # a later pass gains nothing from directions under this share of the last kept eigenvalue
SPAN_CELLS = 1 << 23  # and the directions of past passes are thinned out past this, or past SPAN_COLUMNS
SPAN_COLUMNS = 1600
FOUND = 1e-5  # a direction whose product lies this near the span needs no further pass
MAX_CELLS = 1 << 29
SKETCHES_HELD = 6  # (p, l) matrices alive at once


def fit(source: Source, options: Options, otherwise: Callable[[], Solution] | None = None) -> Solution:
    """`otherwise` takes over if the share of the variance is out of the largest sketch's reach."""
    p, k = len(source.recipe.features), options.analysis.count or 0
    if (missing := options.intake.missing) in ("pairwise", "em"):
        raise InputError(
            f"--missing {missing} needs sums for every pair of columns, which randomized mode does not keep; "
            "use --missing mean or drop, or --mode regular"
        )
    if k > p:
        raise InputError(f"--components is {k}, but there are only {p}")
    if options.method.sketch in ("sign", "fjlt"):
        return _fit_random(source, options)
    solution = _fit_nystrom(source, options, give_up=otherwise is not None)
    source.expect_passes(None)
    return solution or cast(Callable[[], Solution], otherwise)()


def scatter(solution: Solution, analysis: Analysis, purpose: str) -> NoReturn:
    raise InputError(
        f"{purpose} needs the full matrix, which a randomized model lacks; fit with --mode regular"
    )


def spectrum_of(solution: Solution) -> Vector:
    """Those that the sketch lacks share the rest of the variance evenly."""
    projection = solution.projection
    values, p = projection.eigenvalues, len(projection.columns)
    count = max(int(projection.dimensions) - len(values), 0)
    rest = np.full(count, max(projection.total_variance - values.sum(), 0) / max(count, 1))
    return np.pad(np.append(values, rest), (0, p - len(values) - count))


def _fit_random(source: Source, options: Options) -> Solution:
    method, kind = options.method, str(options.method.sketch)
    solving.require_components(kind, options.analysis)
    asked = {
        "--weights": options.intake.weights,
        "--passes": (method.passes or 1) > 1,
        "--rotate": options.analysis.rotate,
    }
    if flag := next(filter(asked.get, asked), None):
        raise InputError(f"{flag} needs --sketch nystrom; --sketch {kind} is one rough, unweighted pass")
    k = options.analysis.count or 0
    rows = k + (max(10, k) if method.extra_components is None else int(method.extra_components))
    _require_memory(len(source.recipe.features), rows)
    sketcher = RandomSketcher(columns=source.recipe.features, kind=kind, rows=rows, seed=int(method.seed))
    digest = source.summarize(sketcher)
    if digest.summary.has_gaps:
        digest = source.summarize(replace(sketcher, fill=digest.summary.margins.mean, passes=2))
    return solve(digest)


def _fit_nystrom(source: Source, options: Options, give_up: bool) -> Solution | None:
    """Block Krylov. Each pass multiplies what the span of the earlier ones lacks of their best products."""
    p, analysis, passes = len(source.recipe.features), options.analysis, options.method.passes
    rooms = [analysis.count] if analysis.count else list(ROOMS)
    size = _size(p, rooms[0], options)
    digest = _first_pass(source, size, options)
    scaling, span = solving.scaling_of(digest), Span()
    diagonal, random = scaling.diagonal(digest.summary.n), digest.summarizer.random
    total, (Q, Y) = float(diagonal.sum()), solving.product(digest, scaling)
    # k components hold at most sqrt(k) times the matrix's Frobenius norm, which a random product shows.
    fewest = ((analysis.share or 0) * total) ** 2 / (np.vdot(Y, Y) / np.vdot(Q, Q) * len(Q))
    if give_up and fewest > 2 * rooms[-1]:
        return None
    made, exploring, cut = 1, False, Cut.of(analysis, digest.summary.n, scaling.used.size)
    while True:
        found = Approximation.of(Q, Y, diagonal, random)
        k = solving.at_stake(found, total, cut)
        if cut.falls_short(found.ceilings[: rooms[0]], total):
            if give_up and not rooms[1:]:
                return None
            rooms = rooms[1:] or rooms
        size = _size(p, rooms[0], options)
        short = cut.falls_short(found.values, total) and size > len(found.values)
        if made == passes or (not (passes or short or exploring) and found.error(k) <= solving.TOLERANCE):
            span.clear()
            digest = solving.with_product(digest, scaling, Q, Y) if made > 1 else digest
            return solving.nystrom_model(digest, scaling, found)
        if made == MAX_PASSES and not passes:
            raise InputError(
                f"after {made} passes an eigenvalue may still be {found.error(k):.2%} too low; give more "
                f"--extra-components or --mode regular, or --passes {made} to accept that"
            )
        if analysis.count and options.method.extra_components is None and size < p:
            size = min(size, max(_past_the_cliff(found, k) or size, analysis.count + 10))
        # A kept component could be where the first W barely looked: then most of the next one is random.
        aimed = size // 3 if found.hidden > found.values[:k].min() else size
        if made == 1:
            span.add(Q, Y)
            Y = found.vectors(min(aimed, Y.shape[1]))
        fill, draw = digest.summarizer.fill, digest.summarizer.passes
        del digest, found, Q  # (p, l) matrices, which the pass can do without
        W, fresh = span.beyond(Y[:, :aimed], FOUND), size - min(aimed, Y.shape[1])
        del Y
        _thin(span, size, p)
        width = min(W.shape[1] + (fresh if W.size else size), p)
        W = solving.every_column(W, scaling)
        sketcher = _sketcher(scaling.names, scaling.means, scaling.deviations, width, options, W, draw)
        exploring = 0 < sketcher.random < p  # the error estimate assumes that every direction was aimed
        del W
        digest = source.summarize(replace(sketcher, fill=fill, passes=draw + 1))
        del sketcher
        span.add(*solving.product(digest, scaling))
        exploring &= span.size < scaling.used.size
        (Q, Y), random, made = span.combine(_best(span, size)), 0, made + 1


def _first_pass(source: Source, size: int, options: Options) -> Digest:
    """A pass with a random W. If it meets gaps it yields only the margins, and is made again with them."""
    columns = source.recipe.features
    if options.method.passes != 1:
        source.expect_passes(RandomSketcher(columns=columns, kind="sign", rows=size, seed=0))
    digest = source.summarize(
        _sketcher(columns, *_rough(source.sample().widened(), source.recipe), size, options)
    )
    if not digest.summary.has_gaps:
        return digest
    scaling = solving.scaling_of(digest)
    del digest
    sketcher = _sketcher(columns, scaling.means, scaling.deviations, size, options)
    return source.summarize(replace(sketcher, fill=scaling.means, passes=2))


def _best(span: Span, size: int) -> Matrix:
    """`size` combinations of the span's directions. Zeros stand for those past the rank."""
    C = best_in(span)[:, :size]
    return np.pad(C, ((0, 0), (0, min(size, span.size) - C.shape[1])))


def _thin(span: Span, size: int, p: int) -> None:
    """Make room for another block, by a new start from the best directions."""
    room = min(SPAN_CELLS // p, SPAN_COLUMNS)
    if span.size > max(room - size, size):
        Q, Y = span.combine(best_in(span)[:, : max(size, room // 2)])
        span.clear()
        span.add(Q, Y)


def _past_the_cliff(found: Approximation, k: int) -> int | None:
    """If the eigenvalues fall off a cliff after the kept ones, the l that reaches just past it."""
    cliff = CLIFF * found.values[k - 1]
    if found.hidden > cliff or found.values[-1] > cliff:
        return None
    return int(np.count_nonzero(found.values > cliff)) + 10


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
    if random:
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


def _rough(sample: Block, recipe: Recipe) -> tuple[Vector, Vector]:
    """The sample's means and deviations. A column that it says little about gets at least the usual one."""
    p = sample.X.shape[1]
    if not sample.n:
        return np.zeros(p), np.ones(p)
    margins = Margins.of(sample, *sample.about_origin())
    deviations = np.sqrt(margins.squares / sample.n)
    sizes = vectors.sizes(recipe.vectors, recipe.features, margins.mean, deviations)
    varies = deviations > 4 * np.maximum(EPSILON * np.abs(margins.origin), SINGLE_EPSILON * sizes)
    usual = np.median(deviations[varies]) if varies.any() else 1.0
    trusted = varies & ((sample.X != 0).sum(axis=0) > 3)
    return margins.mean, np.where(trusted, deviations, np.maximum(deviations, usual))


def _size(p: int, k: int, options: Options) -> int:
    """l for k components. A single pass needs a far larger sketch than several do."""
    if options.method.extra_components is not None:
        size = k + int(options.method.extra_components)
    else:
        several = max(min(3 * k + 20, AMPLE_CELLS // p), k + max(k // 2, 10))
        size = 10 * max(k, 20) if options.method.passes == 1 else several
        size = min(size, max(USUAL_CELLS // p, (options.analysis.count or ROOMS[0]) + 10))
    _require_memory(p, min(size, p))
    return min(size, p)


def _require_memory(p: int, size: int) -> None:
    if p * size > MAX_CELLS:
        raise InputError(
            f"a sketch of {size:,} rows by {p:,} columns would need about "
            f"{SKETCHES_HELD * 8 * p * size / 1e9:,.0f} GB, and its limit is {MAX_CELLS:,} cells; "
            "use fewer --components, --extra-components or --columns"
        )
