"""A layout whose rows can be had by their numbers, as when a library has loaded the whole file."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa

from pca_core.base.arrays import DENSE_SHARE, Rows, cells_per_row, dense, is_sparse
from pca_core.base.errors import InputError
from pca_core.base.names import NUMBER, Names, numbered, positions
from pca_core.features.recipe import Recipe
from pca_core.tables.files import File
from pca_core.tables.layout import BadInput, Batch, Fault, Layout, Pieces, Request, Split
from pca_core.tables.text.head import Head

MAX_BYTES = 4 << 30


@dataclass(frozen=True)
class Loaded:
    n: int
    rows: Callable[[slice], Rows]  # every column, with anything in those that are text
    texts: Mapping[int, Sequence[str | None]] = field(default_factory=dict)  # by their places
    sparseness: int = 1  # columns for each value that a row stores

    @classmethod
    def of(cls, X: Rows, texts: Mapping[int, Sequence[str | None]]) -> Loaded:
        sparseness = X.shape[1] // cells_per_row(X)
        if is_sparse(X) and sparseness * DENSE_SHARE <= 1:
            return cls(X.shape[0], lambda span: dense(X[span]), texts)
        return cls(X.shape[0], X.__getitem__, texts, max(sparseness, 1))


@dataclass(frozen=True)
class Whole(Layout):
    names: Names
    column_kinds: Names
    most_rows: int | None  # --max-rows

    @abstractmethod
    def load(self, file: File, request: Request) -> Loaded: ...

    @property
    def kinds(self) -> Names:
        return self.column_kinds

    @property
    def is_by_place(self) -> bool:
        return self.names[0] == "x1"

    @property
    def kept_types(self) -> Names:
        return tuple("double" if kind == NUMBER else "string" for kind in self.kinds)

    def matched(self, recipe: Recipe, file: File) -> Layout:
        if recipe.last_place not in (0, width := len(self.names)) and self.names == numbered(width):
            raise InputError(
                f"{file} has {width:,} columns without names, and the model's table had "
                f"{recipe.last_place:,}; "
                "say which is which with --names"
            )
        return self

    def cuts(self, file: File, size: int) -> list[int]:
        return []

    def count_rows(self, file: File, most: int) -> int:
        return len(range(self.load(file, Request(())).n)[: self.most_rows])

    def place(self, fault: Fault) -> str:
        return f"row {(fault.offset or 0) + 1}"

    def pieces(self, split: Split, request: Request) -> Pieces:
        """A split owns the share of the rows that it has of the bytes."""
        file, loaded = split.file, self.load(split.file, request)
        index, kept = (positions(names, self.names, str(file)) for names in (request.numbers, request.keep))
        if words := [self.names[j] for j in loaded.texts if self.kinds[j] == "text" and j in index]:
            raise BadInput(Fault(file, f"column {words[0]!r} is text, not numbers"))
        n, every = len(range(loaded.n)[: self.most_rows]), index == list(range(len(self.names)))
        stop, step = n * split.stop // file.size, request.rows * (loaded.sparseness if request.sparse else 1)

        def batch(span: slice) -> Batch:
            X, texts = loaded.rows(span), loaded.texts
            columns = [
                pa.array(texts[j][span], pa.string()) if j in texts else dense(X[:, [j]])[:, 0].astype(float)
                for j in kept
            ]
            return Batch(
                X if every else X[:, index],
                pa.table(columns, list(request.keep)) if kept else None,
                f"{file.uri}@{span.start}",
                X.shape[0] * file.size // n,
                lambda row, column, problem: Fault(file, problem, span.start + int(row), column=column),
            )

        for start in range(n * split.start // file.size, stop, step):
            yield partial(batch, slice(start, min(start + step, stop)))


def given_names(head: Head, places: Names) -> Names:
    if len(given := head.reading.names or places) != len(places):
        raise InputError(f"--names gives {len(given):,} names, and {head.file} has {len(places):,} columns")
    return given


def require_small(file: File, what: str) -> None:
    if file.size > MAX_BYTES:
        raise InputError(
            f"{file}: {what} is read whole, and the limit is {MAX_BYTES >> 30} GB; save it as Parquet"
        )
