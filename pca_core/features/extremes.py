"""Each column's range, and the values that stand out of it: codes for gaps, and single values that own it.

Blocks only point at suspects. They are judged when the whole input has been seen, so no split matters.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pca_core.base.arrays import Matrix, Rows, Vector, column_range, is_sparse, squared_norms
from pca_core.base.errors import InputError
from pca_core.base.names import Names, listed
from pca_core.features.block import PROBES, Block
from pca_core.features.recipe import Recipe
from pca_core.features.scaling import FAINT, Scaling

_NINES = [10**digits - 1 for digits in range(3, 11)] + [999.9, 9999.9, 9999.99, 99999.9, 9.999e20]
_HUGE = [1e20, 1e30, 1e32, 1e34, 1e35, 1e36, 1e37, 1e38, 9.96921e36, 3.4028235e38, 32767, 2147483647]
_BELOW = [99, 99.9, 99.99, 200, 888, 999.25, 999.99, 7777, 8888, 32768, 2147483648]
_WRITTEN = np.array([65535, *_NINES, *_HUGE, *(-x for x in _NINES + _HUGE + _BELOW)])
_ROUNDED = _WRITTEN[(_WRITTEN % 1 != 0) | (np.abs(_WRITTEN) >= 1e20)].astype(np.float32)
CODES = np.array(sorted({*_WRITTEN.tolist(), *_ROUNDED.tolist()}))

MOST = 20  # suspects of each kind from one block
SHOWN = 3
FEW_CELLS = 5_000  # in a smaller block, every column gets a close look
DEVIATIONS = 5  # of its column's other values: a nearer value may own a few rows' variance by chance

Locate = Callable[[int], Any]  # a row of a block -> its place in the input
Explain = Callable[[Any], str]  # and that place in the user's terms


@dataclass(frozen=True)
class Suspect:
    column: int
    value: float
    text: str  # the value, as --na-values would match it
    place: Any


@dataclass(frozen=True, eq=False)
class Extremes:
    low: Vector  # (p,) without the codes; NaN for an empty column. For sparse rows (1,), of all columns
    high: Vector
    codes: tuple[Suspect, ...]  # the first of each code in each column
    peaks: tuple[Suspect, ...]  # each is its column's lowest or highest value

    @classmethod
    def of(cls, block: Block, locate: Locate, as_is: bool) -> Extremes:
        X = block.X
        assert block.span is not None
        (low, high), codes = block.span, []
        large = not as_is and max(-np.fmin.reduce(low), np.fmax.reduce(high)) >= min(_BELOW)
        if large and (coded := np.flatnonzero(_is_code(low) | _is_code(high))).size:
            cells = np.append(X.data, X.dtype.type(0))[:, None] if is_sparse(X) else X[:, coded]
            found, low, high = np.isin(cells, CODES), low.copy(), high.copy()
            low[coded], high[coded] = column_range(np.where(found, np.nan, cells), gaps=True)
            codes = _first_codes(X, cells, found, coded)
        peaks = [] if is_sparse(X) else _peaks(X, low, high)

        def suspects(cells: list[tuple[int, int]]) -> tuple[Suspect, ...]:
            return tuple(
                Suspect(j, float(X[i, j]), str(X[i, j]).removesuffix(".0"), locate(i)) for i, j in cells
            )

        return cls(low, high, suspects(codes), suspects(peaks))

    def __add__(self, other: Extremes) -> Extremes:
        both = Extremes(np.fmin(self.low, other.low), np.fmax(self.high, other.high), (), ())
        if not (self.codes or self.peaks or other.codes or other.peaks):
            return both
        peaks = tuple(x for x in self.peaks + other.peaks if x.value in both._range(x.column))
        return replace(both, codes=_distinct(self.codes + other.codes), peaks=_distinct(peaks))

    def refuse_codes(self, columns: Names, explain: Explain) -> None:
        """A code is far if it lies further from its column than that is wide; thrice that, above it."""

        def is_far(code: Suspect) -> bool:
            low, high = self._range(code.column)
            only_negative = code.value < 0 <= low
            return low < high and not low - (high - low) / (
                4 if only_negative else 1
            ) <= code.value <= high + 3 * (high - low)

        if far := [code for code in self.codes if is_far(code)]:
            (low, high), first = self._range(far[0].column), far[0]
            raise InputError(
                f"{explain(first.place)}, column {columns[first.column]!r}: {first.text} looks like a "
                "code for "
                f"a gap, as the other values run from {low:g} to {high:g}; pass "
                f"--na-values={','.join(dict.fromkeys(code.text for code in far))}, or --as-is if it is data"
            )

    def notes(self, recipe: Recipe, scaling: Scaling, n: float, explain: Explain) -> list[str]:
        p = len(scaling.names) - len(scaling.levels)
        scaling = replace(
            scaling,
            names=scaling.names[:p],
            means=scaling.means[:p],
            deviations=scaling.deviations[:p],
            levels=(),
        )
        if len(self.low) != p or scaling.names != recipe.features:
            return []
        return self._too_fine(scaling) + (self._dominant(recipe, scaling, n, explain) if n >= 10 else [])

    def _too_fine(self, scaling: Scaling) -> list[str]:
        """Of the columns that vary, but on a scale that float64 cannot follow."""
        span, size = self.high - self.low, np.maximum(self.high, -self.low)
        faint = (span > 0) & (size < 1e10 * FAINT) & (scaling.deviations == 0)
        coarse = (span > 0) & (size >= 2**53) & (span < 100 * np.spacing(size))
        troubles = {
            f"vary by under {FAINT:g}, too little to square, and are left out; multiply them": faint,
            "vary only in the last of float64's 16 digits, and lose much; subtract an offset": coarse,
        }
        return [
            f"The values of {listed(scaling.names[j] for j in np.flatnonzero(found))} {trouble}."
            for trouble, found in troubles.items()
            if found.any()
        ]

    def _dominant(self, recipe: Recipe, scaling: Scaling, n: float, explain: Explain) -> list[str]:
        """Of the values that carry most of their column's variance. A row of sums is refused."""
        values = np.where(self.high - scaling.means > scaling.means - self.low, self.high, self.low)
        with np.errstate(all="ignore"):
            shares = np.square((values - scaling.means) / scaling.deviations) * n / (n - 1) ** 2
            owned = (shares > 0.5) & (shares < 1.001) & (shares * (n - 2) > DEVIATIONS**2 * (1 - shares))
        places = {x.column: x.place for x in self.peaks if x.value == values[x.column]}
        if not owned.any():
            return []
        sums = np.flatnonzero(owned & np.isclose(2 * values, n * scaling.means, rtol=1e-4, atol=0))
        if len(sums) > max(len(values) // 2, 1) and sums[0] in places and not recipe.intake.as_is:
            raise InputError(
                f"{explain(places[int(sums[0])])}: this row is the sum of all the others; remove it, or pass "
                "--as-is if it is data"
            )
        logged = {name for names in recipe.logged.values() for name in names}
        found = [j for j in np.flatnonzero(owned).tolist() if scaling.names[j] not in logged]
        notes = [
            f"One value carries {min(shares[j], 1):.0%} of the variance of {scaling.names[j]!r}: "
            f"{values[j]:.9g}"
            f"{f', at {explain(places[j])}' if j in places else ''}."
            for j in sorted(found, key=lambda j: (j not in places, -round(shares[j], 6)))[:SHOWN]
        ]
        more = len(found) - SHOWN
        return notes + [f"One value carries most of the variance in {more:,} more of the columns."] * (
            more > 0
        )

    def _range(self, column: int) -> tuple[float, float]:
        j = min(column, len(self.low) - 1)
        return float(self.low[j]), float(self.high[j])


def _is_code(values: Vector) -> Vector:
    return CODES.take(CODES.searchsorted(values), mode="clip") == values


def _first_codes(X: Rows, cells: Matrix, found: Matrix, coded: Vector) -> list[tuple[int, int]]:
    """(row, column) of the first cell of each code in each column."""
    rows, columns = np.nonzero(found)
    kinds = CODES.searchsorted(cells[rows, columns])
    if is_sparse(X):
        rows, columns = np.searchsorted(X.indptr, rows, "right") - 1, X.indices[rows]
    else:
        columns = coded[columns]
    firsts = np.sort(np.unique(columns.astype(np.int64) * len(CODES) + kinds, return_index=True)[1])[
        : 10 * MOST
    ]
    return list(zip(rows[firsts].tolist(), columns[firsts].tolist(), strict=True))


def _peaks(X: Matrix, low: Vector, high: Vector) -> list[tuple[int, int]]:
    """(row, column) of the values that own their column here. Probes spare most columns the look."""
    (n, p), looked = X.shape, np.flatnonzero(high > low)
    if n < 4:  # too few to tell, so any may
        return [(i, j) for j in range(min(p, 5 * MOST)) for i in range(n) if X[i, j] in (low[j], high[j])]
    if n * p > FEW_CELLS and n >= 2 * PROBES:
        probes = X[:: n // (2 * PROBES)][: 2 * PROBES].reshape(2, PROBES, p)
        usual = np.minimum(*(np.fmax.reduce(probes, axis=1) - np.fmin.reduce(probes, axis=1)))
        looked = np.flatnonzero((high > low) & ~(high - low <= max(3, n**0.5 / 6) * usual))
    if not looked.size:
        return []
    D = X.T[looked].astype(np.float64, copy=False)
    gaps = np.isnan(D)
    D[gaps] = 0
    means = D.sum(axis=1) / (n - gaps.sum(axis=1))
    D -= means[:, None]
    D[gaps] = 0
    shares = np.maximum(high[looked] - means, means - low[looked]) ** 2 / (squared_norms(D) + 1e-300)
    owned = np.flatnonzero(shares > 0.4)
    return [(int(np.abs(D[i]).argmax()), int(looked[i])) for i in owned[np.argsort(-shares[owned])[:MOST]]]


def _distinct(suspects: tuple[Suspect, ...]) -> tuple[Suspect, ...]:
    firsts: dict[tuple[int, float], Suspect] = {}
    for suspect in suspects:
        firsts.setdefault((suspect.column, suspect.value), suspect)
    return tuple(firsts.values())[: 50 * MOST]
