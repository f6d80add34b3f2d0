"""Block Krylov: keep every block of directions W and its product A W, and solve on their whole span.

Musco and Musco, "Randomized Block Krylov Methods for Stronger and Faster Approximate Singular Value
Decomposition".
"""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import count

import numpy as np

from pca_core.base.arrays import Matrix, Vector, squared_norms
from pca_core.models import spectrum

DEPENDENT = 1e-10  # of a block's largest squared singular value: directions below it are left out
SPARE = 12  # directions beyond those wanted
MOST_ROUNDS = 25
EXACT = 1e-12  # of the first eigenvalue: a residual this small is rounding error


class Span:
    """Orthonormal directions Q and their products Y = A Q, a block at a time."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._blocks: list[tuple[Matrix, Matrix]] = []
        self.M: Matrix = np.zeros((0, 0))  # Q'Y
        self.G: Matrix = np.zeros((0, 0))  # Y'Y

    @property
    def size(self) -> int:
        return len(self.M)

    def add(self, W: Matrix, Y: Matrix) -> None:
        """Take in what is new in these directions, which may be nothing."""
        lengths = np.sqrt(squared_norms(W.T))
        for Q, AQ in self._blocks:
            overlap = Q.T @ W
            if np.abs(overlap).max(initial=0) > 1e-14:
                W, Y = W - Q @ overlap, Y - AQ @ overlap
        K = _whitener(W, lengths)
        W, Y = W @ K, Y @ K
        self._blocks.append((W, Y))
        self.M = _bordered(self.M, np.vstack([Q.T @ Y for Q, _ in self._blocks]))
        self.G = _bordered(self.G, np.vstack([AQ.T @ Y for _, AQ in self._blocks]))

    def combine(self, C: Matrix) -> tuple[Matrix, Matrix]:
        """Q C and Y C."""
        (Q, Y), *others = self._blocks
        X, AX, start = Q @ C[: Q.shape[1]], Y @ C[: Q.shape[1]], Q.shape[1]
        for Q, Y in others:
            part, start = C[start : start + Q.shape[1]], start + Q.shape[1]
            X += Q @ part
            AX += Y @ part
        return X, AX

    def beyond(self, Y: Matrix, negligible: float) -> Matrix:
        """Orthonormal directions for what the span lacks of Y, where that is more than a negligible share."""
        R = self._outside(Y)
        R = R[:, squared_norms(R.T) > negligible**2 * squared_norms(Y.T)]
        R = self._outside(R @ _whitener(R))
        return R @ _whitener(R)

    def _outside(self, Y: Matrix) -> Matrix:
        for Q, _ in self._blocks:
            inside = Q @ (Q.T @ Y)
            Y = np.subtract(Y, inside, out=inside)
        return Y


def leading(A: Matrix, guess: int, wanted: Callable[[Vector], int | None]) -> tuple[Vector, Matrix] | None:
    """Leading eigenpairs, to rounding. None if they would take longer than a direct method.

    `wanted` says how many, from lower bounds on the eigenvalues, or None if those are too few to tell.
    """
    size, room = guess + SPARE, len(A) // 3
    if 3 * size > room:
        return None
    W = (
        np.random.default_rng(0).standard_normal((size, len(A))) @ A
    )  # the random block itself is of little use
    span, W, before = Span(), W.T @ _whitener(W.T), math.inf
    for rounds in count(1):
        span.add(W, (W.T @ A).T)
        values, C = spectrum.eigenpairs(span.M)
        k = wanted(values)
        X, AX = span.combine(np.ascontiguousarray(C[: max(size, (k or 0) + SPARE)].T))
        R = AX - X * values[: X.shape[1]]
        residuals = np.sqrt(squared_norms(R.T)) / values[0]
        worst = residuals[:k].max()
        if k and k <= len(residuals) and worst <= EXACT:
            found = int(np.append(residuals > EXACT, True).argmax())
            return values[:found], X.T[:found]
        rounds_left = min((room - span.size) // size, MOST_ROUNDS - rounds)
        if rounds_left < 1 or (rounds > 2 and (not k or worst * (worst / before) ** rounds_left > EXACT)):
            break
        W, before = span.beyond(R[:, residuals > EXACT / 10], 1e-3), worst
        if not W.size:
            break
    return None


def _whitener(W: Matrix, lengths: Vector | None = None) -> Matrix:
    """K such that W K is orthonormal. If W is a remainder, it is judged by the `lengths` that it had."""
    gram = W.T @ W
    lengths = np.sqrt(gram.diagonal()) if lengths is None else lengths
    unit = 1 / np.where(lengths > 0, lengths, np.inf)
    values, vectors = spectrum.eigenpairs(gram * np.outer(unit, unit))
    real = values > DEPENDENT * values.max(initial=1)
    return unit[:, None] * vectors[real].T / np.sqrt(values[real])


def _bordered(S: Matrix, columns: Matrix) -> Matrix:
    """A symmetric matrix with further columns, and so further rows."""
    above, corner = columns[: len(S)], columns[len(S) :]
    return np.block([[S, above], [above.T, (corner + corner.T) / 2]])
