"""A uniform sample of the rows, taken along with a pass at almost no cost. It is never stored.

A block offers its share of the sample, in an order that is evenly spread from its start. A row's rank is its
place in that order, as a share of the block, so the rows under any one rank are a sample of all the blocks.
"""

from __future__ import annotations

import math
import zlib
from dataclasses import dataclass

import numpy as np

from pca_core.base import budget
from pca_core.base.arrays import Matrix, Rows, cells_per_row, stack
from pca_core.features.block import Block

PIECES = 256
GOLDEN = (math.sqrt(5) - 1) / 2


# Rows, and for each its rank, the rank up to which its block offered rows, its weight, and what is beside it.
Piece = tuple[Rows, Matrix]


@dataclass(frozen=True, eq=False)
class Draw:
    size: int  # the rows that are wanted
    pieces: tuple[Piece, ...]
    level: float = 1.0  # rows of this rank and above have been dropped

    @classmethod
    def of(cls, block: Block, share: float) -> Draw:
        """`share` is the block's, of all the input."""
        n, size = block.X.shape[0], budget.drawn_rows(cells_per_row(block.X))
        reach, start = min(min(share, 1) * size / n, 1), zlib.crc32(block.key.encode(errors="replace"))
        offset, step = start * GOLDEN % 1, round(GOLDEN * n)
        while math.gcd(step, n) > 1:
            step += 1
        order = np.arange(math.ceil(reach * n - offset))
        rows = (start + order * step) % n
        weights = np.ones(len(rows)) if block.weights is None else block.weights[rows]
        beside = () if block.beside is None else block.beside[rows].T
        facts = np.array([(order + offset) / n, np.full(len(rows), reach), weights, *beside])
        return cls(size, ((block.X[rows], facts),))

    def __add__(self, other: Draw) -> Draw:
        both = Draw(min(self.size, other.size), self.pieces + other.pieces, min(self.level, other.level))
        held = sum(facts.shape[1] for _, facts in both.pieces)
        return both.thinned() if held > 3 * both.size or len(both.pieces) > PIECES else both

    def thinned(self) -> Draw:
        """In one piece, of at most `size` rows."""
        ranks, level = np.concatenate([facts[0] for _, facts in self.pieces]), self.level
        if len(ranks) > self.size:
            level = min(level, np.partition(ranks, self.size)[self.size])
        kept = [(X, facts, facts[0] < level) for X, facts in self.pieces]
        rows = stack([X if mask.all() else X[mask] for X, _, mask in kept])
        return Draw(self.size, ((rows, np.hstack([facts[:, mask] for _, facts, mask in kept])),), level)

    def block(self) -> Block:
        """The rows, each weighted by how many it stands for."""
        draw = self.thinned()
        ((X, facts),) = draw.pieces
        return Block(X, weights=facts[2] / np.minimum(facts[1], draw.level), beside=facts[3:].T)
