"""Matrix Market, read by scipy."""

from __future__ import annotations

import io
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pca_core.base.arrays import Rows, is_sparse
from pca_core.base.errors import InputError
from pca_core.base.names import NUMBER, Names, numbered
from pca_core.tables.files import File
from pca_core.tables.layout import Request, Survey
from pca_core.tables.matrices.whole import Loaded, Whole, given_names, require_small
from pca_core.tables.text.head import Head
from pca_core.tables.text.lines import Coding


@dataclass(frozen=True)
class MarketLayout(Whole):
    coding: Coding

    def load(self, file: File, request: Request) -> Loaded:
        return Loaded.of(_matrix(file, self.coding), {})


def recognises(head: Head) -> bool:
    return head.text[:14].lower() == b"%%matrixmarket"


def survey(head: Head, na_values: Names) -> Survey:
    require_small(head.file, "a Matrix Market file")
    n, p = _matrix(head.file, head.coding).shape
    names = given_names(head, numbered(p))
    return Survey(MarketLayout(names, (NUMBER,) * p, head.reading.max_rows, head.coding) if n * p else None)


@lru_cache(maxsize=1)
def _matrix(file: File, coding: Coding) -> Rows:
    from scipy.io import mmread
    from scipy.sparse import csr_array

    try:
        X = mmread(io.BytesIO(coding.read(file) + b"\n"))
    except (ValueError, OverflowError) as error:
        raise InputError(f"{file} is not a whole Matrix Market file ({error})") from None
    if X.dtype.kind == "c":
        raise InputError(f"{file} holds complex numbers; save their real parts or their sizes")
    return csr_array(X, dtype=np.float64) if is_sparse(X) else np.asarray(X, np.float64)
