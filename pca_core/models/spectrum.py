"""What every method does with its eigenvalues: order them, and settle the signs."""

from __future__ import annotations

import numpy as np

from pca_core.base.arrays import Matrix, Vector

ROUNDING = 1e-12  # a share or an eigenvalue this close to its target has reached it
NEAR_TIE = 1e-6
GRADED = 1e4  # a column whose variance is this far below the first eigenvalue is judged on its own scale


def eigenpairs(symmetric: Matrix) -> tuple[Vector, Matrix]:
    """Eigenvalues in descending order, and the eigenvectors as rows."""
    values, vectors = np.linalg.eigh(symmetric)
    return values[::-1], vectors.T[::-1]


def signs(components: Matrix) -> Vector:
    """For each row, the sign that makes its largest entry positive; among near ties, the first."""
    size = np.abs(components)
    leading = (size >= size.max(axis=1, keepdims=True) * (1 - NEAR_TIE)).argmax(axis=1)
    return np.where(components[np.arange(len(components)), leading] < 0, -1.0, 1.0)


def orthonormal(rows: Matrix, values: Vector) -> Matrix:
    """(k, p) unit eigenvectors. A Gram matrix blurs those of tiny eigenvalues, and loses null ones."""
    if values[-1] <= 1e-6 * values[0]:
        return np.linalg.qr(rows.T)[0].T
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
