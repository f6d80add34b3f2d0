"""Keep K of the original columns: those whose regression explains most of all columns, or of one target.

Everything follows from the matrix that the model decomposed. With R the correlations among the candidates
and C their covariances with the targets, a set S explains trace(C_S' inv(R_SS) C_S).
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, combinations, islice

import numpy as np

from pca_core import methods
from pca_core.base.arrays import Matrix, Vector, squared_norms
from pca_core.base.errors import InputError
from pca_core.base.keywords import verb
from pca_core.base.names import Names, find, positions
from pca_core.models import spectrum
from pca_core.models.solution import Solution

DEPENDENT = 1e-10  # a column adds nothing if the chosen ones leave less than this share of its variance
MAX_WORK = 2e9  # of best subset, in subsets x K^3: the same on every machine
BATCH_CELLS = 1 << 16


@dataclass(frozen=True)
class Selection:
    columns: Names  # each is the one that adds most to those before it
    explained: tuple[float, ...]  # the share that the first 1, 2, ... explain; for a target, R squared
    target: str | None


@verb()
def select(model: Solution, count: int, method: str = "forward", target: str | None = None) -> Selection:
    """Choose `count` columns by forward, backward or best-subset search."""
    if method not in SEARCHES:
        raise InputError(f"--method must be one of {', '.join(map(repr, SEARCHES))}, not {method!r}")
    matrix = methods.scatter(model, model.analysis, "select").dense()
    if model.projection.total_variance > matrix.trace() * (1 + 1e-9) and model.missing:
        raise InputError("select: the pairwise matrix has a negative eigenvalue; fit with --missing mean")
    candidates = targets = np.arange(len(matrix))
    if target is not None:
        targets = np.array([_position(model, target)])
        candidates, target = np.delete(candidates, targets), model.projection.columns[targets[0]]
    if not 1 <= count <= len(candidates) or count != int(count):
        raise InputError(f"--count must be from 1 to {len(candidates):,}, the columns on offer, not {count}")

    deviations = np.sqrt(matrix.diagonal()[candidates])
    R = matrix[np.ix_(candidates, candidates)] / np.outer(deviations, deviations)
    C = matrix[np.ix_(candidates, targets)] / deviations[:, None] / np.sqrt(matrix.diagonal()[targets].sum())
    chosen = np.sort(SEARCHES[method](R, C, int(count)))
    order, gains = zip(*_greedy(R[np.ix_(chosen, chosen)], C[chosen]), strict=True)
    if len(order) < count:
        raise InputError(
            f"--count is {count}, but {len(order)} columns are enough: the rest are linear functions of them"
        )
    names = tuple(model.projection.columns[j] for j in candidates[chosen[list(order)]])
    return Selection(names, tuple(np.minimum(np.cumsum(gains), 1).tolist()), target)


def forward(R: Matrix, C: Matrix, count: int) -> list[int]:
    """Add the column that explains most of what is left, `count` times."""
    return [j for j, _ in islice(_greedy(R, C), count)]


def backward(R: Matrix, C: Matrix, count: int) -> list[int]:
    """Remove the column that is missed least, until `count` are left. Dependent ones go first, for free."""
    from scipy.linalg.lapack import dpstrf

    _, pivots, rank, _ = dpstrf(R, tol=DEPENDENT)
    kept = np.sort(pivots[:rank] - 1)
    inverse = np.linalg.inv(R[np.ix_(kept, kept)])
    B = inverse @ C[kept]  # the regression coefficients
    while len(kept) > count:
        j = int((squared_norms(B) / inverse.diagonal()).argmin())
        rest = np.arange(len(kept)) != j
        share = inverse[rest, j] / inverse[j, j]
        B = B[rest] - np.outer(share, B[j])
        inverse = inverse[rest][:, rest] - np.outer(share, inverse[j, rest])
        kept = kept[rest]
    return kept.tolist()


def best(R: Matrix, C: Matrix, count: int) -> list[int]:
    """Try every subset."""
    subsets, most = math.comb(len(R), count), int(MAX_WORK / max(count, 4) ** 3)
    if subsets > max(most, 1):
        amount = f"{subsets:,}" if subsets < 1e15 else f"about 1e{round(math.log10(subsets))}"
        raise InputError(
            f"--method best would try {amount} subsets, and its limit for {count} columns is {most:,}; "
            "use --method forward or backward, or a smaller --count"
        )
    G = C @ C.T
    record, winner = -1.0, []
    for batch in _batches(combinations(range(len(R)), count), count):
        grid = batch[:, None, :], batch[None, :, :]
        explained = _explained(R[grid], G[grid])
        if explained[i := _first_best(explained)] > record + spectrum.ROUNDING:
            record, winner = explained[i], batch[:, i].tolist()
    return winner


SEARCHES: dict[str, Callable[[Matrix, Matrix, int], list[int]]] = {
    "forward": forward,
    "backward": backward,
    "best": best,
}


def _greedy(R: Matrix, C: Matrix) -> Iterator[tuple[int, float]]:
    """The independent columns in forward order, each with the share that it adds."""
    R, C = R.copy(), C.copy()  # what the chosen columns leave unexplained
    while (free := np.flatnonzero(R.diagonal() > DEPENDENT)).size:
        gains = squared_norms(C)[free] / R.diagonal()[free]
        j = int(free[i := _first_best(gains)])
        yield j, float(gains[i])
        share = R[:, j] / R[j, j]
        C -= np.outer(share, C[j])
        R -= np.outer(share, R[j])


def _explained(R: Matrix, G: Matrix) -> Vector:
    """trace(inv(R) G) for (K, K, subsets) stacks, by elimination. A dependent column disqualifies a subset
    from any tie with one that has none."""
    total = np.zeros(R.shape[2])
    while len(R):
        free = R[0, 0] > DEPENDENT
        pivot = np.where(free, R[0, 0], np.inf)
        total += np.where(free, G[0, 0] / pivot, -1e-6)
        share = R[0, 1:] / pivot
        half = share[:, None] * (G[0, 1:] - share * G[0, 0] / 2)
        R, G = R[1:, 1:] - share[:, None] * R[0, 1:], G[1:, 1:] - half - half.swapaxes(0, 1)
    return total


def _batches(subsets: Iterable[tuple[int, ...]], count: int) -> Iterator[Matrix]:
    """(count, b) arrays of subsets."""
    members, size = chain.from_iterable(subsets), count * max(BATCH_CELLS // count**2, 1)
    while (batch := np.fromiter(islice(members, size), np.intp)).size:
        yield batch.reshape(-1, count).T


def _first_best(shares: Vector) -> int:
    """Ties go to the first, so that rounding does not decide between equal columns."""
    return int((shares >= shares.max() - spectrum.ROUNDING * abs(shares.max())).argmax())


def _position(model: Solution, target: str) -> int:
    skipped = model.skipped_columns
    if find([target], model.projection.columns) == [None] and target in skipped:
        raise InputError(f"--target: the fit skipped {target!r} ({skipped[target]})")
    return positions([target], model.projection.columns, "--target: the model")[0]
