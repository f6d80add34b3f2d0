"""Kernel PCA's summary: the moments of each row's kernel values k(x, Z) at m landmarks Z.

The features proper are k(x, Z) K_ZZ^(-1/2). That factor is linear, so the solver applies it once to the
sums, and a mapper does a third of the multiplying.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pca_core.base import codec
from pca_core.base.arrays import Matrix, Vector
from pca_core.base.names import Names, fold, numbered
from pca_core.features.block import Block
from pca_core.features.scaling import Scaling
from pca_core.methods.kernel.basis import Basis
from pca_core.summaries.base import Summarizer, alignment
from pca_core.summaries.moments import Moments, MomentsSummarizer


@dataclass(frozen=True, eq=False)
class Features:
    columns: Names
    fingerprint: str
    moments: Moments  # of k(x, Z): m columns
    trace: float  # sum of k(x, x), which includes what the landmarks miss
    counts: Vector | None = None  # (m,)  how often each landmark occurs, if every row is a landmark

    @property
    def n(self) -> float:
        return self.moments.n

    def __add__(self, other: Features) -> Features:
        alignment(self, other)
        if not (self.n and other.n):
            return self if self.n else replace(other, columns=self.columns)
        counts = None if self.counts is None or other.counts is None else self.counts + other.counts
        return replace(
            self, moments=self.moments + other.moments, trace=self.trace + other.trace, counts=counts
        )


@dataclass(frozen=True, eq=False)
class FeaturesSummarizer(Summarizer):
    scaling: Scaling
    basis: Basis
    usual_gamma: float | None = None  # what suits the sampled rows; only for advice

    holds_rows = True

    @property
    def columns(self) -> Names:
        return self.scaling.names

    @cached_property
    def fingerprint(self) -> str:
        """All that decides a complete row's features, with the columns in order of name."""
        scaling, basis = self.scaling, self.basis
        order = np.argsort([fold(name) for name in scaling.columns], kind="stable")
        return codec.fingerprint((basis.kernel, basis.Z[:, order], scaling.mean[order], scaling.scale[order]))

    @property
    def summary_bytes(self) -> int:
        return 8 * len(self.basis.Z) ** 2

    @cached_property
    def _moments(self) -> MomentsSummarizer:
        return MomentsSummarizer(numbered(len(self.basis.Z), "z"))

    def empty(self) -> Features:
        return Features(self.columns, self.fingerprint, self._moments.empty(), 0.0)

    def __call__(self, block: Block) -> Features:
        """Slice by slice: the scatter is that within the slices, plus that between their means."""
        X = self.scaling.pick(block.X)
        means, sizes, trace = [], [], 0.0
        within: Matrix = np.zeros((len(self.basis.Z),) * 2)
        with np.errstate(over="ignore", invalid="ignore"):  # the solver says why
            for rows in self.basis.slices(X.shape[0]):
                Y = self.scaling.apply(X[rows])
                K = self.basis.at(Y)
                part = Block(K, weights=None if block.weights is None else block.weights[rows])
                trace += float(part.total(self.basis.diagonal(Y)))
                sizes.append(part.n)
                means.append(part.total(K) / part.n)
                K -= means[-1]
                if part.weights is not None:
                    K *= np.sqrt(part.weights)[:, None]
                within += K.T @ K
            between = self._moments(Block(np.array(means), weights=np.array(sizes, dtype=np.float64)))
            return Features(self.columns, self.fingerprint, replace(between, U=between.U + within), trace)
