"""The local step of the Nystrom sketch: eigenpairs from one product, and how far off they may be.

A is the matrix that the analysis decomposes, and Q is W in its units. A pass gives Y = A Q, and

    N = Y (Q'Y)^-1 Y'

agrees with A on the span of Q. A - N is positive semidefinite, so N's eigenvalues never run high.
Apart from a few products with (p, l) matrices, all the work is on (l, l) ones.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pca_core.base.arrays import EPSILON, Matrix, Vector, squared_norms
from pca_core.models import spectrum
from pca_core.models.krylov import Span

MARGIN = 2  # on the guess at what N lacks, so that the error estimate errs on the high side
FAINT = 1e-3  # Q barely looks at a column whose squared weight is under this share of the usual
NEGLIGIBLE = 1e-10  # errors count against at least this share of the largest eigenvalue


@dataclass(frozen=True, eq=False)
class Approximation:
    """N = F F'. Its eigenvectors are F V' / sqrt(values), and are formed only when asked for."""

    values: Vector  # (l,)  descending; 0 past the rank
    ceilings: Vector  # (l,)  what each would be, by estimate, in A
    hidden: float  # the variance that N lacks in columns that Q barely looked at
    F: Matrix  # (p, l)
    V: Matrix  # (l, l)

    @classmethod
    def of(cls, Q: Matrix, Y: Matrix, diagonal: Vector, random: int) -> Approximation:
        """`diagonal` is A's, and Q's last `random` columns are random."""
        gram, M = Q.T @ Q, Q.T @ Y
        lengths = np.sqrt(gram.diagonal())
        unit = 1 / np.where(lengths > 0, lengths, np.inf)  # as if Q's columns had length 1
        gram, M = gram * np.outer(unit, unit), M * np.outer(unit, unit)
        K = _inverse_root(M)
        F = Y @ (unit[:, None] * K)
        values, V = spectrum.eigenpairs(F.T @ F)
        values = np.where(values > 16 * EPSILON * values[0], values, 0)

        inside = np.square(_inverse_root(gram).T @ M @ K @ V.T).sum(axis=0)
        cosines = np.minimum(inside / np.where(values > 0, values, np.inf), 1)
        lacking = diagonal - squared_norms(F)
        tail = max(float(lacking.sum()), 0)
        if random:  # random directions leave about an even share of the tail on every eigenvalue
            hidden = max(float(lacking[_faint(Q[:, -random:])].sum()), 0)
            rest = MARGIN * tail / random + hidden
        else:  # Q was aimed at the leading l eigenvectors, so what it misses is like the last of them
            last = np.count_nonzero(values) - 1
            hidden, rest = 0, values[last] * min(MARGIN, 1 + MARGIN * np.sqrt(1 - cosines[last]))
        return cls(values, _ceilings(values, cosines, min(rest, tail)), hidden, F, V)

    def vectors(self, count: int) -> Matrix:
        """(p, count) the leading eigenvectors; zeros past the rank."""
        values = self.values[:count]
        return self.F @ (self.V[:count].T / np.sqrt(np.where(values > 0, values, np.inf)))

    def error(self, k: int) -> float:
        """The estimated relative error of the worst of the leading k eigenvalues."""
        floor = max(NEGLIGIBLE * self.ceilings[0], np.finfo(float).tiny)
        return float(((self.ceilings - self.values) / np.maximum(self.ceilings, floor))[:k].max())


def best_in(span: Span) -> Matrix:
    """The combinations of a span's directions that come nearest to N's eigenvectors, in their order."""
    K = _inverse_root(span.M)
    values, V = spectrum.eigenpairs(K.T @ span.G @ K)
    return span.M @ K @ V[values > 16 * EPSILON * values[0]].T


def _inverse_root(M: Matrix) -> Matrix:
    """K with K K' just under the pseudo-inverse of M, so that M's rounding error is never magnified."""
    values, vectors = spectrum.eigenpairs((M + M.T) / 2)
    noise = max(8 * EPSILON * values[0], float(np.abs(M - M.T).max()), -values[-1])
    return vectors.T / np.sqrt(np.where(values > 2 * noise, values + noise, np.inf))


def _ceilings(values: Vector, cosines: Vector, rest: float) -> Vector:
    """The eigenvalues of A, if A - N were `rest` in every direction that Q does not span.

    `cosines` is the squared cosine between each eigenvector of N and that span. One less it is the squared
    relative residual of this pass. In the plane of the two the problem is 2 x 2, and this is its root.
    """
    root = np.sqrt((values - rest) ** 2 + 4 * values * rest * (1 - cosines))
    return np.maximum(np.sort((values + rest + root) / 2)[::-1], values)


def _faint(Q: Matrix) -> Vector:
    """(p,) where the random columns Q are faint, as they are if the sample misjudged a column's spread."""
    weights = squared_norms(Q)
    usual = np.sort(weights)[: max(len(weights) - Q.shape[1] // 4, 1)]  # a few heavy rows hide nothing
    return weights < FAINT * usual.mean()
