"""Kernel PCA by the Nystrom method: a feature map in front of the regular job.

    first pass     a row sample, and the columns' means and variances  ->  m landmarks Z
    second pass    the moments of k(x, Z)
    local step     the eigenpairs of the covariance of k(x, Z) K_ZZ^(-1/2)

Centring those features is the kernel's double centring. When every row is a landmark, this is exact.
"""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import NoReturn

import numpy as np

from pca_core.base.arrays import EPSILON, Matrix
from pca_core.base.errors import InputError
from pca_core.base.options import Analysis
from pca_core.features.block import Block
from pca_core.methods.base import Options, Source
from pca_core.methods.kernel import advice, choices
from pca_core.methods.kernel.basis import Basis
from pca_core.methods.kernel.features import Features, FeaturesSummarizer
from pca_core.methods.kernel.projection import KernelProjection
from pca_core.models import spectrum
from pca_core.models.cut import Cut
from pca_core.models.solution import Solution
from pca_core.summaries.digest import Digest

SUMMARIZER = FeaturesSummarizer
LEAST_EIGENVALUE = 1e-14  # of the mean k(x, x): an eigenvalue below this is no component


def fit(source: Source, options: Options) -> Solution:
    request = choices.Request.of(source, options)
    digest = source.summarize(request.sampler)
    digest.require_rows()
    sample = digest.summary
    summarizer = request.summarizer(digest)
    if sample.complete:  # it holds the whole input, so the second pass need not read that again
        features = replace(summarizer(sample.block()), counts=request.counts(sample))
        digest = replace(digest, summarizer=summarizer, summary=features)
    else:
        digest = source.summarize(summarizer)
    return solve(digest)


def solve(digest: Digest) -> Solution:
    _refuse_unsolvable(digest)
    summarizer, features, analysis = digest.summarizer, digest.summary, digest.analysis
    basis, n, exact = summarizer.basis, features.n, features.counts is not None
    resolution = 0.0 if exact else _resolution(features)
    W = basis.whitener(resolution)
    mean = features.moments.mean @ W
    eigenvalues, vectors = spectrum.eigenpairs(_scatter(features, basis, W) / (n - 1))
    magnitude = features.trace / n  # of k(x, x), and so of the rounding errors
    eigenvalues = eigenvalues[eigenvalues > max(resolution, LEAST_EIGENVALUE * magnitude)]
    captured = float(eigenvalues.sum())
    total = captured if exact else max(float((features.trace - n * mean @ mean) / (n - 1)), captured)
    notes = advice.on_gamma(summarizer, total / (magnitude or 1))
    if not captured:
        way_out = notes[0] if notes else "Try another --kernel, or other --landmarks."
        raise InputError(f"the landmarks capture no variance in feature space. {way_out}")

    unreached = analysis.share if (analysis.share or 0) > captured / total + spectrum.NEAR_TIE else None
    k = Cut.of(analysis, n, len(eigenvalues))(eigenvalues, total if unreached is None else captured)
    axes = vectors[:k] @ W.T
    scores = axes @ (basis.gram - features.moments.mean).T
    signs = spectrum.signs(scores)[:, None]
    missed = 1 - captured / total
    notes += advice.on_landmarks(missed, eigenvalues[:k].sum() / total, unreached)
    method = {"mode": "kernel", "kernel": basis.kernel.name, **asdict(basis.kernel)}
    method |= {"landmarks": len(basis.Z), "exact": exact, "missed_share": missed}
    if exact:
        notes.append(
            "Every row is a landmark, so this model holds the whole input. Only its owner can read the file."
        )
    projection = KernelProjection(
        n_samples=n,
        scaling=summarizer.scaling,
        eigenvalues=eigenvalues,
        components=scores * signs,
        total_variance=total,
        basis=basis,
        coefficients=axes * signs,
        centre=W @ mean,
        kernel_mean=features.moments.mean,
    )
    return Solution.of(digest, projection, method, notes)


def scatter(solution: Solution, analysis: Analysis, purpose: str) -> NoReturn:
    raise InputError(f"{purpose} needs the full matrix, which a kernel model lacks; fit without --kernel")


def spectrum_of(solution: Solution) -> NoReturn:
    raise InputError(
        "--outliers: a kernel model takes its limit from rows, and this one was solved without them; "
        "set it with `mrpca calibrate`"
    )


def _resolution(features: Features) -> float:
    """The least variance that the sums can show, about 1e-8 of the total.

    W divides their rounding error by an eigenvalue of K_ZZ, and that direction's own variance is about the
    eigenvalue over m. Here the two meet. Smaller eigenvalues would be noise, and differ between splits.
    """
    return float(np.sqrt(EPSILON * features.moments.f.mean() / features.n))


def _scatter(features: Features, basis: Basis, W: Matrix) -> Matrix:
    """(r, r) the scatter of the features k(x, Z) W."""
    if features.counts is None:
        return W.T @ features.moments.scatter() @ W
    # The rows are at hand, so W can come before the summing, where it magnifies no rounding.
    rows = Block(basis.gram @ W, weights=features.counts)
    _, D = rows.about_origin()
    return D.T @ rows.weighted(D)


def _refuse_unsolvable(digest: Digest) -> None:
    digest.require_rows()
    choices.refuse_analysis(digest.analysis)
    if digest.analysis.scale != digest.summarizer.scaling.scaled:
        flag = "--scale" if digest.analysis.scale else "--no-scale"
        raise InputError(f"{flag} changes the kernel's values, which are already summed; fit again with it")
    choices.refuse_overflow(np.isfinite(digest.summary.trace) and np.isfinite(digest.summary.moments.U).all())
