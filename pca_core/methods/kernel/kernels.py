"""The kernels, with scikit-learn's parameters. Y is (b, p) rows and Z is (m, p) landmarks.

Each also has a `step` towards a pre-image: the row y whose image is nearest to a point sum(c_j phi(z_j))
of feature space. It is the equation "the gradient of that distance is zero", solved for y.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from pca_core.base.arrays import Matrix, Vector, squared_norms

LEAST_EXPONENT = -100.0  # exp of it is nothing, and its square is still no subnormal, on which BLAS crawls


@dataclass(frozen=True)
class Rbf:
    """exp(-gamma |y - z|^2)"""

    gamma: float
    name: ClassVar[str] = "rbf"
    shift_invariant: ClassVar[bool] = True

    def __call__(self, Y: Matrix, Z: Matrix) -> Matrix:
        K = squared_distances(Y, Z, -self.gamma)
        return np.exp(K.clip(LEAST_EXPONENT, 0, out=K), out=K)

    def diagonal(self, Y: Matrix) -> Vector:
        return np.ones(len(Y))

    def step(self, Y: Matrix, C: Matrix, Z: Matrix) -> Matrix:
        """The fixed point of Mika et al., "Kernel PCA and De-Noising in Feature Spaces"."""
        pulls = C * self(Y, Z)
        return pulls @ Z / pulls.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Poly:
    """(gamma y.z + coef0) ^ degree"""

    gamma: float
    degree: int = 3
    coef0: float = 1.0
    name: ClassVar[str] = "poly"
    shift_invariant: ClassVar[bool] = False

    def __call__(self, Y: Matrix, Z: Matrix) -> Matrix:
        return self._power(Y @ Z.T, self.degree)

    def diagonal(self, Y: Matrix) -> Vector:
        return self._power(squared_norms(Y), self.degree)

    def step(self, Y: Matrix, C: Matrix, Z: Matrix) -> Matrix:
        pulls = C * self._power(Y @ Z.T, self.degree - 1)
        return pulls @ Z / self._power(squared_norms(Y), self.degree - 1)[:, None]

    def _power(self, products: Matrix, exponent: int) -> Matrix:
        """By squaring, which is many times faster than `**` on negative numbers."""
        products *= self.gamma
        products += self.coef0
        result = products.copy() if exponent else np.ones_like(products)
        for bit in f"{exponent:b}"[1:]:
            result *= result
            if bit == "1":
                result *= products
        return result


@dataclass(frozen=True)
class Linear:
    """y.z"""

    name: ClassVar[str] = "linear"
    shift_invariant: ClassVar[bool] = True  # once the features are centred

    def __call__(self, Y: Matrix, Z: Matrix) -> Matrix:
        return Y @ Z.T

    def diagonal(self, Y: Matrix) -> Vector:
        return squared_norms(Y)

    def step(self, Y: Matrix, C: Matrix, Z: Matrix) -> Matrix:
        return C @ Z


@dataclass(frozen=True)
class Cosine:
    """y.z / (|y| |z|), and 0 for a row of zeros"""

    name: ClassVar[str] = "cosine"
    shift_invariant: ClassVar[bool] = False

    def __call__(self, Y: Matrix, Z: Matrix) -> Matrix:
        return directions(Y) @ directions(Z).T

    def diagonal(self, Y: Matrix) -> Vector:
        return np.sign(squared_norms(Y))

    def step(self, Y: Matrix, C: Matrix, Z: Matrix) -> Matrix:
        """The scores say nothing of a row's length, so it keeps the one it has."""
        return directions(C @ directions(Z)) * np.sqrt(squared_norms(Y))[:, None]


Kernel: TypeAlias = Rbf | Poly | Linear | Cosine
KERNELS: dict[str, type[Kernel]] = {kind.name: kind for kind in (Rbf, Poly, Linear, Cosine)}


def squared_distances(Y: Matrix, Z: Matrix, factor: float = 1.0) -> Matrix:
    """(b, m) factor * |y - z|^2 in one product. It cancels unless the rows are near the origin."""
    left = np.column_stack([Y, squared_norms(Y), np.ones(len(Y))])
    right = np.column_stack([-2 * Z, np.ones(len(Z)), squared_norms(Z)])
    return left @ (factor * right).T


def directions(Y: Matrix) -> Matrix:
    lengths = np.sqrt(squared_norms(Y))
    return Y / np.where(lengths > 0, lengths, 1)[:, None]
