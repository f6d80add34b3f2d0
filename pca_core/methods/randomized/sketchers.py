"""The summarizers that make a sketch. They differ only in their choice of H."""

from __future__ import annotations

import hashlib
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pca_core.base import codec
from pca_core.base.arrays import Matrix, Vector, is_sparse
from pca_core.base.names import Names
from pca_core.features.block import Block
from pca_core.methods.randomized.panels import Panels
from pca_core.methods.randomized.sketch import Sketch
from pca_core.summaries.base import Summarizer
from pca_core.summaries.margins import Margins


@dataclass(frozen=True, eq=False, kw_only=True)
class Sketcher(Summarizer):
    columns: Names
    fill: Vector | None = None  # (p,)  what a gap stands for, once a pass has found the means
    passes: int = 1  # the passes of the fit, this one included

    @property
    @abstractmethod
    def size(self) -> int:
        """l, the rows of H."""

    @abstractmethod
    def H(self, block: Block, D: Panels) -> Matrix:
        """(b, l) H, transposed, for a block whose rows less their origin are D."""

    @abstractmethod
    def _settings(self, order: Vector) -> tuple[Any, ...]:
        """What two sketches must share to be added, with the columns taken in this order."""

    def _image(self, origin: Vector) -> Matrix:
        return np.zeros((2, self.size))

    @cached_property
    def fingerprint(self) -> str:
        """The same for any order of the columns."""
        order = by_name(self.columns)
        fill = None if self.fill is None else self.fill[order]
        return codec.fingerprint((sorted(self.columns), self.size, fill, self._settings(order)))

    @property
    def summary_bytes(self) -> int:
        return 8 * (len(self.columns) + 3) * (self.size + 4)

    def empty(self) -> Sketch:
        return self._without_product(0, Margins(*np.zeros((4, len(self.columns)))))

    def __call__(self, block: Block) -> Sketch:
        if block.gaps is not None and self.fill is not None:
            X = np.where(block.gaps, np.nan_to_num(self.fill), block.X)
            block = Block(X, None, block.weights, block.key)
        origin, D = block.near_origin()
        margins = Margins.of(block, origin, D)
        if block.gaps is not None:
            return self._without_product(block.n, margins)
        panels = Panels(D, self.size)
        H = self.H(block, panels)
        B = panels.transposed_times(block.weighted(H))
        return Sketch(
            self.columns, self.fingerprint, block.n, margins, B, block.total(H), self._image(origin)
        )

    def _without_product(self, n: float, margins: Margins) -> Sketch:
        B, h = np.zeros((len(self.columns), self.size)), np.zeros(self.size)
        return Sketch(self.columns, self.fingerprint, n, margins, B, h, np.zeros((2, self.size)))


@dataclass(frozen=True, eq=False, kw_only=True)
class RandomSketcher(Sketcher):
    """SageMaker's sketches. Each block has its own random H, and H'H averages to l times the identity."""

    kind: str  # "sign" or "fjlt"
    rows: int  # l
    seed: int

    @property
    def size(self) -> int:
        return self.rows

    def H(self, block: Block, D: Panels) -> Matrix:
        rng, b = self._generator(block), D.shape[0]
        if self.kind == "sign":
            return rng.choice([-1.0, 1.0], (b, self.size))
        from scipy import fft

        # Random signs, the cosine transform, l of its rows. Transforming l unit vectors gives those rows,
        # and a product with them costs less than transforming p columns, and keeps sparse rows sparse.
        padded = fft.next_fast_len(max(b, self.size), real=True)
        picks = np.zeros((self.size, padded))
        picks[np.arange(self.size), rng.choice(padded, self.size, replace=False)] = np.sqrt(padded)
        return fft.idct(picks, norm="ortho", overwrite_x=True).T[:b] * rng.choice([-1.0, 1.0], (b, 1))

    def _generator(self, block: Block) -> np.random.Generator:
        """Keys are unique only within one fit, and sketches of several fits add. So the cells count too."""
        X = block.X
        bits = ((X.data if is_sparse(X) else X) + 0.0).view(np.uint64)  # -0.0 as 0.0, like an absent cell
        checksum = int(bits.sum()), int((bits >> 32).sum())  # exact, so the same on any node
        digest = hashlib.sha256(ascii((self.seed, block.key, X.shape, checksum)).encode()).digest()
        return np.random.default_rng(int.from_bytes(digest, "big"))

    def _settings(self, order: Vector) -> tuple[Any, ...]:
        return self.kind, self.seed


@dataclass(frozen=True, eq=False, kw_only=True)
class NystromSketcher(Sketcher):
    """H = (X W)' for one W that all blocks share, so the sum does not depend on the split."""

    W: Matrix  # (p, l)  directions that earlier passes found, if any, and then random ones
    random: int  # how many of the columns are random
    anchor: Vector  # (p,)  any point near the rows
    scaled: bool  # the analysis that W was made for
    centered: bool

    kind = "nystrom"

    @property
    def size(self) -> int:
        return self.W.shape[1]

    def H(self, block: Block, D: Panels) -> Matrix:
        return D.times(self.W)

    @cached_property
    def _anchor_image(self) -> Vector:
        return self.anchor @ self.W

    def _image(self, origin: Vector) -> Matrix:
        """In the difference of two images the large part cancels exactly, however large the means are."""
        return np.stack([self._anchor_image, (origin - self.anchor) @ self.W])

    def sketch_of(self, n: float, margins: Margins, C: Matrix) -> Sketch:
        """The sketch that a pass would give, from its centred product C, which is known already."""
        h = margins.s @ self.W
        C += np.outer(margins.offset, h)
        return Sketch(self.columns, self.fingerprint, n, margins, C, h, self._image(margins.origin))

    def _settings(self, order: Vector) -> tuple[Any, ...]:
        """The first and last columns tell one W from another; hashing all would delay every task."""
        return self.kind, self.scaled, self.W[:, [0, -1]][order]


def by_name(columns: Names) -> Vector:
    """The columns' positions, in the order of their names."""
    return np.array(sorted(range(len(columns)), key=columns.__getitem__))
