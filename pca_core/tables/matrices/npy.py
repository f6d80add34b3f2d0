"""NumPy's .npy: split by rows, and mapped into memory a batch at a time."""

from __future__ import annotations

import io
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from pca_core.base.arrays import Matrix
from pca_core.base.errors import InputError
from pca_core.base.names import NUMBER, Names, numbered
from pca_core.tables.files import File
from pca_core.tables.layout import Request, Survey, open_planned
from pca_core.tables.matrices.whole import Loaded, Whole, given_names
from pca_core.tables.text.head import Head


@dataclass(frozen=True)
class NpyLayout(Whole):
    dtype: str
    order: str
    offset: int

    output_suffix = ".parquet"

    def is_float32(self, names: Names) -> bool:
        return np.dtype(self.dtype).newbyteorder("=") == np.float32

    def cuts(self, file: File, size: int) -> list[int]:
        return list(range(size, file.size, size))

    def load(self, file: File, request: Request) -> Loaded:
        dtype, p = np.dtype(self.dtype), len(self.names)
        n = (file.size - self.offset) // (dtype.itemsize * p)

        def fetched(handle: Any, first: int, count: int) -> Matrix:
            return np.frombuffer(
                handle.read_at(count * dtype.itemsize, self.offset + first * dtype.itemsize), dtype
            )

        def rows(span: slice) -> Matrix:
            count = span.stop - span.start
            with open_planned(file) as handle:
                if not file.is_remote:
                    order: Any = self.order
                    X = np.memmap(file.copy or file.uri, dtype, "r", self.offset, (n, p), order)[span]
                elif self.order == "C":
                    X = fetched(handle, span.start * p, count * p).reshape(count, p)
                else:
                    X = np.column_stack([fetched(handle, j * n + span.start, count) for j in range(p)])
            return np.asarray(X, np.float32 if self.is_float32(()) else np.float64)

        return Loaded(n, rows)


def recognises(head: Head) -> bool:
    return head.start.startswith(np.lib.format.MAGIC_PREFIX)


def survey(head: Head, na_values: Names) -> Survey:
    stream, file, npy = io.BytesIO(head.start), head.file, np.lib.format
    try:
        read = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        shape, by_columns, dtype = read(stream)
    except ValueError as error:
        raise InputError(f"{file} is no .npy file, or is damaged ({error})") from None
    if len(shape) != 2 or dtype.kind not in "biuf":
        raise InputError(f"{file} holds {dtype} of shape {shape}; save rows by columns of real numbers")
    if file.size != stream.tell() + prod(shape) * dtype.itemsize:
        raise InputError(f"{file} is cut short, or holds more than one array; save it again")
    if not prod(shape):
        return Survey()
    names = given_names(head, numbered(shape[1]))
    return Survey(
        NpyLayout(
            names, (NUMBER,) * len(names), head.reading.max_rows, dtype.str, "CF"[by_columns], stream.tell()
        )
    )
