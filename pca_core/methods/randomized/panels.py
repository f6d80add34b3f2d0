"""Products of a block with tall, thin matrices."""

from __future__ import annotations

import numpy as np

from pca_core.base.arrays import Matrix, Rows, is_sparse

PANEL_BYTES = 8 << 20
MAX_PANELS = 12  # cutting a panel out reads the whole block


class Panels:
    """(b, p) rows, cut into ranges of columns if they are sparse and wide.

    Each non-zero cell touches one row of a (p, l) matrix, in no order. A panel's part of that matrix stays
    in the cache, which on 200,000 columns makes the products over twice as fast.
    """

    def __init__(self, D: Rows, size: int) -> None:
        self.shape = D.shape
        p = D.shape[1]
        count = min(8 * p * size // PANEL_BYTES, MAX_PANELS) if is_sparse(D) and D.nnz > p else 1
        width = -(-p // max(count, 1))
        spans = [slice(start, min(start + width, p)) for start in range(0, p, width)]
        self._parts = [(span, D if width == p else D[:, span]) for span in spans]

    def times(self, W: Matrix) -> Matrix:
        """(b, l) D W."""
        products = (part @ W[span] for span, part in self._parts)
        total = next(products)
        for product in products:
            total += product
        return total

    def transposed_times(self, H: Matrix) -> Matrix:
        """(p, l) D'H."""
        if len(self._parts) == 1:
            return self._parts[0][1].T @ H
        B, H = np.empty((self.shape[1], H.shape[1])), np.ascontiguousarray(H)
        for span, part in self._parts:
            B[span] = part.T @ H
        return B
