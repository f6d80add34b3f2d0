"""Maximum likelihood for Gaussian rows with gaps, by expectation and maximisation: a pass for each round.

A pass sums the moments that the rows are expected to have, given their observed cells and the current mean
and covariance. Those moments give the next mean and covariance. Anderson's mixing of the last few rounds
reaches the same fixed point in about a third of the passes.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from pca_core.base.arrays import Matrix, Vector
from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.features.block import Block
from pca_core.features.scaling import Scaling
from pca_core.methods.base import Source
from pca_core.models import gaps, spectrum
from pca_core.summaries.base import Summarizer
from pca_core.summaries.digest import Digest
from pca_core.summaries.moments import Moments, MomentsSummarizer

TOLERANCE = 1e-9  # of a round's largest change, in standard units
MAX_PASSES = 200
REMEMBERED = 6
SINGULAR = 1e-10  # a smaller eigenvalue is raised to this before inverting


@dataclass(frozen=True, eq=False)
class Expecter(Summarizer):
    """Gives the moments of rows whose gaps are drawn from a Gaussian."""

    scaling: Scaling  # centred and scaled
    mean: Vector  # (p,)    in standard units
    precision: Matrix  # (p, p)

    @property
    def columns(self) -> Names:
        return self.scaling.names

    @property
    def summary_bytes(self) -> int:
        return 16 * len(self.columns) ** 2

    def empty(self) -> Moments:
        return MomentsSummarizer(self.columns).empty()

    def __call__(self, block: Block) -> Moments:
        summarizer, scaling = MomentsSummarizer(self.columns), self.scaling
        if block.gaps is None:
            return summarizer(block)
        missing = scaling.pick(block.gaps)
        Z = np.where(missing, 0, scaling.apply(scaling.pick(block.X)) - self.mean)
        doubt = gaps.fill(Z, missing, self.precision, block.weights)
        X = np.where(block.gaps, np.nan_to_num(scaling.undo(Z + self.mean)), block.X)
        moments = summarizer(Block(X, weights=block.weights, scratch=True))
        moments.U[np.ix_(scaling.used, scaling.used)] += (
            (doubt + doubt.T) / 2 * np.outer(*[scaling.scale] * 2)
        )
        return moments


def converged(source: Source, first: Digest, scaling: Scaling, most: int | None) -> tuple[Digest, int, float]:
    """The digest of the expected moments, the passes made, and the last change. `first` has plain moments."""
    if first.summary.n <= (p := scaling.used.size):
        raise InputError(
            f"--missing em needs more rows than columns, and there are {first.summary.n:,g} for {p:,}; "
            "use --missing mean"
        )
    guess, tried, found = _estimate(first.summary, scaling), list[Matrix](), list[Matrix]()
    source.expect_passes(Expecter(scaling, guess[0], guess[1:]))
    for passes in range(2, max(most or MAX_PASSES, 2) + 1):  # noqa: B007
        values, vectors = spectrum.eigenpairs(guess[1:])
        moments = source.summarize(
            Expecter(scaling, guess[0], vectors.T / np.maximum(values, SINGULAR) @ vectors)
        ).summary
        tried, found = [*tried[-REMEMBERED:], guess], [*found[-REMEMBERED:], _estimate(moments, scaling)]
        if (change := float(np.abs(found[-1] - guess).max())) <= TOLERANCE:
            break
        guess = _mixed(tried, found)
        if np.linalg.eigvalsh(guess[1:])[0] < np.linalg.eigvalsh(found[-1][1:])[0] / 2 - SINGULAR:
            guess, tried, found = found[-1], [], []  # the mixing overshot
    source.expect_passes(None)
    moments = replace(moments, origin=np.where(np.isnan(scaling.means), np.nan, moments.origin))
    return replace(first, summary=moments), passes, change


def _estimate(moments: Moments, scaling: Scaling) -> Matrix:
    """(1 + p, p) the mean above the likeliest covariance, in standard units."""
    moments, scale = moments.select(scaling.used), scaling.scale
    mean = (moments.origin - scaling.mean + moments.e / moments.counts) / scale
    return np.vstack([mean, moments.scatter() / moments.n / np.outer(scale, scale)])


def _mixed(tried: list[Matrix], found: list[Matrix]) -> Matrix:
    """The combination of the last results whose changes cancel best."""
    changes = np.array([(after - before).ravel() for before, after in zip(tried, found, strict=True)])
    shares = np.linalg.lstsq((changes[-1] - changes[:-1]).T, changes[-1], rcond=1e-10)[0]
    return found[-1] - sum(share * (found[-1] - x) for share, x in zip(shares, found, strict=False))
