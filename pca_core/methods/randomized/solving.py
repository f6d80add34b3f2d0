"""Randomized mode's local step: sketch -> eigenpairs -> model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pca_core.base.arrays import Matrix, Vector
from pca_core.base.errors import InputError
from pca_core.base.names import listed
from pca_core.base.options import Analysis
from pca_core.features.scaling import Scaling
from pca_core.methods.randomized.nystrom import Approximation
from pca_core.methods.randomized.sketchers import NystromSketcher
from pca_core.models import spectrum
from pca_core.models.cut import Cut
from pca_core.models.linear import Linear
from pca_core.models.solution import Solution
from pca_core.summaries.digest import Digest

TOLERANCE = 0.001  # a fit has converged when no kept eigenvalue is estimated to be further off than this
ROOMS = (25, 100, 400)  # without --components: the k that the sketch is sized for, as it grows


@dataclass(frozen=True, eq=False, kw_only=True)
class Rough(Linear):
    """From a sign or fjlt sketch, whose eigenvalues run high."""

    caveat = " (an overestimate)"

    def variances(self, purpose: str) -> Vector:
        raise InputError(
            f"{purpose} needs true eigenvalues, and those of --sketch sign and fjlt are overestimates; "
            "fit with --sketch nystrom"
        )


def solve(digest: Digest) -> Solution:
    scaling = scaling_of(digest)
    if digest.summary.has_gaps:
        raise InputError(
            f"the sketch was made before the means that fill the gaps in {listed(digest.census.missing)} "
            "were known; fit all the rows again, or use --missing drop"
        )
    if isinstance(digest.summarizer, NystromSketcher):
        return nystrom_model(digest, scaling, approximation(digest, scaling))
    return _random_model(digest, scaling)


def scaling_of(digest: Digest) -> Scaling:
    digest.require_rows()
    sketch, fill = digest.summary, digest.summarizer.fill
    margins, variances = sketch.margins, sketch.margins.squares / (sketch.n - 1)
    counts = margins.counts if fill is None else np.where(np.isnan(fill) & (variances == 0), 0, sketch.n)
    return digest.scaling(counts, margins.mean, variances)


def approximation(digest: Digest, scaling: Scaling) -> Approximation:
    return Approximation.of(
        *product(digest, scaling), scaling.diagonal(digest.summary.n), digest.summarizer.random
    )


def product(digest: Digest, scaling: Scaling) -> tuple[Matrix, Matrix]:
    """A pass's W in standard units, and the matrix of the analysis times that."""
    sketch, sketcher, analysis = digest.summary, digest.summarizer, digest.analysis
    settings = {"scale": (sketcher.scaled, analysis.scale)}
    if sketcher.random < sketcher.size:  # a random W serves with or without centring
        settings["center"] = sketcher.centered, analysis.center
    for name, (made, asked) in settings.items():
        if made != asked:
            flags = f"--no-{name}", f"--{name}"
            raise InputError(f"the sketch was made for {flags[made]}; for {flags[asked]}, fit the rows again")
    W = _used(sketcher.W, scaling)
    Y = _standardized(digest, scaling, sketch.n * (scaling.means[scaling.used] @ W))
    Y /= sketch.n - 1
    return W * scaling.scale[:, None] if analysis.scale else W, Y


def with_product(digest: Digest, scaling: Scaling, Q: Matrix, Y: Matrix) -> Digest:
    """Undo `product`: the digest as if its pass had been made with Q."""
    sketch, scale = digest.summary, scaling.scale[:, None]
    W, C = Q / scale, Y * (scale * (sketch.n - 1))
    if not scaling.centered:
        C -= np.outer(scaling.means[scaling.used], sketch.n * (scaling.means[scaling.used] @ W))
    sketcher = replace(digest.summarizer, W=every_column(W, scaling), random=0)
    summary = sketcher.sketch_of(sketch.n, sketch.margins, every_column(C, scaling))
    return replace(digest, summarizer=sketcher, summary=summary)


def every_column(matrix: Matrix, scaling: Scaling) -> Matrix:
    """With rows of zeros for the columns that are not used."""
    if scaling.is_whole:
        return matrix
    whole = np.zeros((len(scaling.names), matrix.shape[1]))
    whole[scaling.used] = matrix
    return whole


def at_stake(found: Approximation, total: float, cut: Cut) -> int:
    """How many eigenvalues decide the model: those that it keeps and any that it might if exact."""
    if cut.falls_short(found.values, total):
        return min(len(found.values), ROOMS[-1])
    if cut.floors is not None:
        return max(cut.cleared(found.ceilings), 1)
    return cut.analysis.count or cut(found.values, total)


def total_variance(scaling: Scaling, n: float) -> float:
    return float(scaling.diagonal(n).sum())


def nystrom_model(digest: Digest, scaling: Scaling, found: Approximation) -> Solution:
    analysis, total = digest.analysis, total_variance(scaling, digest.summary.n)
    values = found.values[: scaling.used.size]
    cut = Cut.of(analysis, digest.summary.n, scaling.used.size)
    short = cut.falls_short(values, total)
    k = min(len(values), ROOMS[-1]) if short else _how_many(values, total, digest, scaling)
    error, notes = found.error(at_stake(found, total, cut)), []
    if error > TOLERANCE:
        passes = digest.summarizer.passes
        notes.append(
            f"The fit did not converge in {passes} pass{'es' if passes > 1 else ''}: a kept eigenvalue "
            f"may be about {error:.2%} too low. More --passes or --extra-components would close the gap."
        )
    if short:
        goal = (
            f"{analysis.share:.1%}"
            if analysis.share
            else "the noise"
            if analysis.is_parallel
            else f"--min-eigenvalue {analysis.min_eigenvalue:g}"
        )
        notes.append(
            f"The sketch ran out before {goal}: its {k:,} components reach "
            f"{values[:k].sum() / total:.1%} of the "
            "variance. For more, fit with a larger --components, or with --mode regular."
        )
    figures = {"error_estimate": error, "converged": error <= TOLERANCE}
    return _model(Linear, digest, scaling, values, found.vectors(k), figures, notes)


def _random_model(digest: Digest, scaling: Scaling) -> Solution:
    """The SVD of C, through its (l, l) Gram matrix."""
    sketch, sketcher = digest.summary, digest.summarizer
    require_components(sketcher.kind, digest.analysis)
    C = _standardized(digest, scaling, sketch.h)
    squares, V = spectrum.eigenpairs(C.T @ C)
    values = np.maximum(squares[: scaling.used.size], 0) / (sketcher.size * (sketch.n - 1))
    vectors = C @ V[: _how_many(values, total_variance(scaling, sketch.n), digest, scaling)].T
    note = (
        f"The eigenvalues and shares of --sketch {sketcher.kind} are overestimates, often by half or more. "
        "--sketch nystrom is far more accurate."
    )
    figures = {"error_estimate": None, "converged": None, "overestimates": True}
    return _model(Rough, digest, scaling, values, vectors, figures, [note])


def require_components(kind: str, analysis: Analysis) -> None:
    if analysis.count is None:
        raise InputError(
            f"--sketch {kind} overestimates eigenvalues, so they cannot say how many components to keep; "
            "give --components, or use --sketch nystrom"
        )


def _model(
    kind: type[Linear],
    digest: Digest,
    scaling: Scaling,
    values: Vector,
    vectors: Matrix,
    figures: dict[str, Any],
    notes: list[str],
) -> Solution:
    """`vectors` is (p, k)."""
    components = np.ascontiguousarray(spectrum.orthonormal(vectors.T, values[: vectors.shape[1]]))
    components *= spectrum.signs(components)[:, None]
    sketcher, total = digest.summarizer, total_variance(scaling, digest.summary.n)
    method = {"mode": "randomized", "sketch": sketcher.kind, "passes": sketcher.passes, **figures}
    projection = kind(
        n_samples=digest.summary.n,
        scaling=scaling,
        eigenvalues=values,
        components=components,
        total_variance=total,
    )
    notes = [*notes, *_gap_notes(digest, scaling)]
    return Solution.of(digest, projection.rotated(digest.analysis.rotate), method, notes)


def _gap_notes(digest: Digest, scaling: Scaling) -> list[str]:
    fill = digest.summarizer.fill
    if fill is None:
        return []
    rounding = 1e-6 * scaling.deviations + 1e-14 * np.abs(scaling.means)
    moved = (scaling.names[j] for j in np.flatnonzero(np.abs(scaling.means - np.nan_to_num(fill)) > rounding))
    if stale := [name for name in moved if name in digest.census.missing]:
        return [f"Gaps in {listed(stale)} hold the means of the first fit's rows, which have since moved."]
    return ["The input has gaps, so one more pass was made, to find the means that fill them."]


def _how_many(values: Vector, total: float, digest: Digest, scaling: Scaling) -> int:
    k = digest.analysis.count or 0
    if len(values) < k <= scaling.used.size:
        raise InputError(f"--components is {k}, but the sketch holds only {len(values)}; fit the rows again")
    return Cut.of(digest.analysis, digest.summary.n, scaling.used.size)(values, total)


def _standardized(digest: Digest, scaling: Scaling, h: Vector) -> Matrix:
    """(p, l) C in standard units. Without centring the means go back in; h is then H's sum about zero."""
    C = _used(digest.summary.centered(), scaling)
    if not scaling.centered:
        C += np.outer(scaling.means[scaling.used], h)
    if scaling.scaled:
        C /= scaling.scale[:, None]
    return C


def _used(matrix: Matrix, scaling: Scaling) -> Matrix:
    return matrix if scaling.used.size == len(matrix) else matrix[scaling.used]
