"""The centred, scaled matrix that an exact summary stands for, and its eigenpairs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pca_core.base.arrays import Matrix, Vector, squared_norms
from pca_core.base.errors import InputError
from pca_core.base.options import Analysis
from pca_core.features import labels
from pca_core.features.scaling import Scaling
from pca_core.models import krylov, pairwise, spectrum
from pca_core.models.cut import Cut
from pca_core.models.spectrum import GRADED
from pca_core.summaries import flat
from pca_core.summaries.digest import Digest
from pca_core.summaries.moments import MAX_COLUMNS
from pca_core.summaries.rows import Factor

ALL_PAIRS = 1000  # up to this many columns, every eigenvalue is found


class Top(NamedTuple):
    values: Vector  # all that were computed, descending
    components: Matrix  # (k, p) those that the analysis keeps
    total: float
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Scatter(ABC):
    digest: Digest

    @staticmethod
    def of(digest: Digest) -> Scatter:
        return Factored(digest) if isinstance(digest.summary, Factor) else Full(flat.plain(digest))

    @property
    def summary(self) -> Any:
        return self.digest.summary

    @cached_property
    def cut(self) -> Cut:
        digest, p = self.digest, self.scaling.used.size
        return Cut.of(digest.analysis, digest.census.paired(self.n, p, digest.gap_rule), p)

    @property
    def n(self) -> float:
        return self.summary.n

    @property
    def fewest_rows(self) -> float:
        """Behind any one entry."""
        return float(self.n)

    @property
    @abstractmethod
    def scaling(self) -> Scaling: ...

    @abstractmethod
    def dense(self) -> Matrix:
        """(p, p)"""

    @abstractmethod
    def top(self) -> Top:
        """The eigenpairs that the analysis asks for, and such further eigenvalues as come cheaply."""

    @abstractmethod
    def values(self) -> Vector:
        """(p,) every eigenvalue, descending."""


class Full(Scatter):
    @property
    def _pairwise(self) -> bool:
        return self.summary.pairs is not None and self.digest.gap_rule == "pairwise"

    @property
    def fewest_rows(self) -> float:
        pairs = self.summary.pairs
        return float(pairs.select(self.scaling.used).N.min() if pairs and self._pairwise else self.n)

    @cached_property
    def scaling(self) -> Scaling:
        moments = self.summary
        rows = np.maximum(moments.counts, 2) if self._pairwise else moments.n
        return self.digest.scaling(moments.counts, moments.mean, moments.squares / (rows - 1))

    def dense(self) -> Matrix:
        return self._dense()[0]

    def _dense(self) -> tuple[Matrix, list[str]]:
        moments, scaling, notes = self.summary, self.scaling, list[str]()
        if scaling.used.size < len(moments.columns):
            moments = moments.select(scaling.used)
        if self._pairwise:
            matrix, thin = pairwise.matrix(moments, scaling)
            notes = pairwise.notes_on(thin, moments.columns)
        else:
            matrix = moments.scatter()
            matrix /= scaling.scale[:, None] * (self.n - 1)
            matrix /= scaling.scale
        if not scaling.centered:
            mean = scaling.means[scaling.used] / scaling.scale
            matrix += np.outer(mean, mean * self.n / (self.n - 1))
        return matrix, notes

    def top(self) -> Top:
        A, notes = self._dense()
        values, vectors, total = self._eigenpairs(A)
        if self._pairwise and is_indefinite(values[0], values[-1]):
            notes.append(pairwise.NEGATIVE.format(values[-1]))
        rank = len(A) - len(labels.categories(self.scaling.levels))  # a category's levels add up to 1
        return _top(values[:rank], vectors, self.cut, total)._replace(notes=tuple(notes))

    def _eigenpairs(self, A: Matrix) -> tuple[Vector, Matrix, float | None]:
        """And the total variance, if the eigenvalues are not all."""
        total, least = float(A.trace()), float(np.abs(A.diagonal()).min())
        found = _leading(A, self.cut, definite=not self._pairwise) if len(A) > ALL_PAIRS else None
        if found:
            values, vectors = found
            if max(least, values[min(self.cut(values, total), len(vectors)) - 1]) >= values[0] / GRADED:
                return values, vectors, None if len(values) == len(A) else total
        return *_graded_eigenpairs(A), None

    def values(self) -> Vector:
        return np.maximum(np.linalg.eigvalsh(self.dense())[::-1], 0)


class Factored(Scatter):
    """The matrix is Z'Z for a few rows Z, so its eigenvalues are those of the small Gram matrix Z Z'."""

    @cached_property
    def scaling(self) -> Scaling:
        factor = self.summary
        return self.digest.scaling(factor.counts, factor.mean, factor.f / (self.n - 1))

    def dense(self) -> Matrix:
        if (p := self.scaling.used.size) > MAX_COLUMNS:
            raise InputError(f"the full matrix of {p:,} columns is past the limit of {MAX_COLUMNS:,}")
        Z = self._rows()
        return Z.T @ Z

    def top(self) -> Top:
        values, Q = self._gram_pairs
        p = self.scaling.used.size
        k = self.cut(values[:p], float(values.sum()))
        vectors = spectrum.orthonormal(self._combined(Q[:k]), values[:k])
        return _top(values[:p], vectors, self.cut)

    def values(self) -> Vector:
        p = self.scaling.used.size
        return np.pad(self._gram_pairs[0], (0, p))[:p]

    def stored(self) -> Factor:
        """The summary in a form from which no row can be read."""
        analysis = Analysis(scale=self.scaling.scaled)
        centred = self if self.scaling.centered else Factored(replace(self.digest, analysis=analysis))
        return self.summary.turned(centred._gram_pairs[1])

    @cached_property
    def _gram_pairs(self) -> tuple[Vector, Matrix]:
        Z = self._rows()
        values, Q = spectrum.eigenpairs(Z @ Z.T)
        start, least = 0, squared_norms(Z.T).min()
        # As in `_graded_eigenpairs`: beside huge columns, the small eigenvalues are found again.
        while least < (floor := values[start] / GRADED) and values[-1] < floor:
            start = int((values < floor).argmax())
            part = Q[start:] @ Z
            values[start:], turn = spectrum.eigenpairs(part @ part.T)
            Q[start:] = turn @ Q[start:]
        return np.maximum(values, 0), Q

    def _rows(self) -> Matrix:
        return self._combined(None)

    def _combined(self, C: Matrix | None) -> Matrix:
        """C Z, or Z itself. Without centring, the mean is one more row."""
        F, scaling = self.summary.F, self.scaling
        if not scaling.centered:
            F = np.vstack([F, np.sqrt(self.n) * np.nan_to_num(scaling.means)])
        F = F if C is None else C @ F
        F = F if scaling.used.size == F.shape[1] else F[:, scaling.used]
        return F * (1 / (scaling.scale * np.sqrt(self.n - 1)))


def is_indefinite(first: float, lowest: float) -> bool:
    """Whether an eigenvalue is negative by more than rounding."""
    return lowest < -1e-9 * first


def _top(values: Vector, vectors: Matrix, cut: Cut, total: float | None = None) -> Top:
    values = np.maximum(values, 0)
    total = float(values.sum()) if total is None else total
    components = vectors[: cut(values, total)]
    return Top(values, components * spectrum.signs(components)[:, None], total)


def _leading(A: Matrix, cut: Cut, definite: bool) -> tuple[Vector, Matrix] | None:
    """Little more than the analysis asks for. None if that is so much that finding all is quicker."""
    total, analysis = float(A.trace()), cut.analysis

    def wanted(values: Vector) -> int | None:
        """Only a share or a count can be settled by leading values: a threshold needs the next one too."""
        if analysis.share and values.sum() < analysis.share * total:
            return None
        return analysis.count or cut(values, total)

    # k components hold at most sqrt(k) times the matrix's Frobenius norm.
    fewest = analysis.count or ((analysis.share or 0) * total / np.linalg.norm(A)) ** 2
    if fewest > len(A) / 4:
        return None
    guess = analysis.count or int(1.2 * fewest) + 10
    return (krylov.leading(A, guess, wanted) if definite and cut.floors is None else None) or _direct(A, cut)


def _direct(A: Matrix, cut: Cut) -> tuple[Vector, Matrix] | None:
    """All eigenvalues, and the kept vectors only, through a tridiagonal matrix."""
    from scipy.linalg import eigh_tridiagonal, lapack

    p = len(A)
    reflectors, d, e, tau, _ = lapack.dsytrd(A.T, lower=1, lwork=32 * p)
    values = lapack.dsterf(d, e)[0][::-1]
    k = cut(np.maximum(values, 0), float(np.maximum(values, 0).sum()))
    try:
        V = eigh_tridiagonal(d, e, select="i", select_range=(p - k, p - 1), lapack_driver="stemr")[1]
    except np.linalg.LinAlgError:  # as it can be in a tight cluster
        return None
    V[1:] = lapack.dormqr("L", "N", reflectors[1:, :-1], tau, V[1:], lwork=64 * k + 8192)[0]
    return values, V.T[::-1]


def _graded_eigenpairs(matrix: Matrix) -> tuple[Vector, Matrix]:
    """Eigenpairs that stay accurate when some columns are tiny beside others.

    LAPACK's error is relative to the largest eigenvalue, so the small ones are found again in their own span.
    """
    values, vectors = spectrum.eigenpairs(matrix)
    small = values < values[0] / GRADED
    if values[0] <= 0 or not small.any() or np.abs(matrix.diagonal()).min() >= values[0] / GRADED:
        return values, vectors
    span = vectors[small]
    values[small], turn = _graded_eigenpairs(span @ matrix @ span.T)
    vectors[small] = turn @ span
    order = np.argsort(-values, kind="stable")
    return values[order], vectors[order]
