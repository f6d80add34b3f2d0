"""--transpose: a file's numeric columns are the rows, and its first column of labels names the features."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from pca_core.base import budget, notes
from pca_core.base.arrays import Rows, cells_per_row, is_sparse, side_by_side, stack
from pca_core.base.errors import InputError
from pca_core.base.names import EMPTY, FEATURES, MAX_COLUMNS, NUMBER, Names, numbered
from pca_core.features.recipe import Recipe
from pca_core.tables.files import File
from pca_core.tables.layout import BadInput, Fault, Layout, Request, Split, Survey
from pca_core.tables.matrices.whole import Loaded, Whole, require_small
from pca_core.tables.text.head import Head

SAMPLE = "sample"  # the column that holds the file's own column names
MAX_CELLS = 1 << 28


@dataclass(frozen=True)
class Transposed(Whole):
    inner: Layout
    request: Request  # that reads the file as it lies

    def load(self, file: File, request: Request) -> Loaded:
        X = _read(self.inner, file, self.request)[0]
        return Loaded.of(X, {X.shape[1] - 1: self.request.numbers})

    def count_rows(self, file: File, most: int) -> int:
        return len(self.request.numbers)

    def matched(self, recipe: Recipe, file: File) -> Layout:
        Whole.matched(replace(self, names=self.names[:-1]), recipe, file)
        return self

    def place(self, fault: Fault) -> str:
        return f"{SAMPLE} {self.request.numbers[fault.offset or 0]!r}"


def survey(found: Survey, head: Head, na_values: Names) -> Survey:
    if (inner := found.layout) is None:
        return Survey()
    require_small(head.file, "under --transpose, a file")
    kinds = list(zip(inner.names, inner.kinds, strict=True))
    if not (samples := tuple(name for name, kind in kinds if kind in FEATURES and kind != EMPTY)):
        raise InputError(f"--transpose: {head.file} has no numeric column to make a row of")
    label = tuple(name for name, kind in kinds if kind not in FEATURES)[:1]
    request = Request(samples, label, na_values, head.reading.max_bad_rows, budget.block_rows(len(samples)))
    X, labels = _read(inner, head.file, request)
    names = (*(labels or head.reading.names or numbered(X.shape[1] - 1)), SAMPLE)
    return Survey(
        Transposed(_distinct(names), (NUMBER,) * (len(names) - 1) + ("text",), None, inner, request)
    )


@lru_cache(maxsize=1)
def _read(layout: Layout, file: File, request: Request) -> tuple[Rows, Names]:
    """The rows, with one more column where their names stand; and the labels."""
    parts, labels, skipped, rows, cells = [], list[str](), list[Fault](), 0, 0
    try:
        for piece in layout.pieces(Split(file, 0, 0, file.size), request):
            parts.append((batch := piece()).X)
            labels += [str(x or "").strip() for x in batch.kept[0].to_pylist()] if request.keep else []
            rows, cells = rows + batch.X.shape[0], cells + batch.X.shape[0] * cells_per_row(batch.X)
            if len(skipped := skipped + list(batch.skipped)) > request.max_bad_rows:
                raise BadInput(skipped[0])
            if rows > MAX_COLUMNS or cells > MAX_CELLS:
                raise InputError(
                    f"--transpose holds {file} in memory, and the limit is {MAX_COLUMNS:,} rows and "
                    f"{MAX_CELLS:,} cells"
                )
    except BadInput as error:
        raise InputError(layout.explain(error.fault)) from None
    notes.tell(f"Skipped (1 of {len(skipped):,}): {layout.explain(fault)}" for fault in skipped[:3])
    X = stack(parts).T
    return side_by_side([X.tocsr() if is_sparse(X) else X, np.zeros((X.shape[0], 1), X.dtype)]), tuple(labels)


def _distinct(names: Names) -> Names:
    """A gene's name may come twice. The second is `name.1`, as in R and pandas."""
    taken, found = Counter[str](), []
    for name in names:
        own = name
        while taken[own]:
            own = f"{name}.{taken[name]}"
            taken[name] += 1
        taken[own] += 1
        found.append(own)
    return tuple(found)
