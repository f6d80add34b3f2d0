"""How much memory things may take. Only `Budget` is the user's to set: it changes times, never results."""

from __future__ import annotations

import os
import re
import tempfile
import weakref
from dataclasses import dataclass
from threading import Lock

import numpy as np

from pca_core.base.arrays import Matrix
from pca_core.base.errors import InputError

MB = 1 << 20

# Blocks decide how sums round, so their sizes are the same on every machine and under every budget.
BLOCK_BYTES = 4 * MB  # stays in the cache
MAX_BLOCK_BYTES = 64 * MB
WIDE_COLUMNS = 1000  # past here, a decoder for each column at once costs more than the values do
SAMPLE_ROWS = 4096
SAMPLE_CELLS = 4 << 20
DRAWN_ROWS = 8_000, 20_000  # the fewest and the most, as far as SAMPLE_CELLS allows


def block_rows(p: int, summary_bytes: int = 0) -> int:
    """Rows in a dense block: few enough for the cache, yet enough to outweigh adding its summary."""
    return max(1, min(max(BLOCK_BYTES, 4 * summary_bytes), MAX_BLOCK_BYTES) // (8 * p))


def sample_rows(p: int) -> int:
    """Rows in a source's fixed sample, if each takes p cells."""
    return min(SAMPLE_ROWS, max(SAMPLE_CELLS // max(p, 1), 32))


def drawn_rows(p: int) -> int:
    """Rows in the sample that sets the outlier limits, if each takes p cells."""
    fewest, most = DRAWN_ROWS
    return min(most, max(SAMPLE_CELLS // 4 // p, min(fewest, SAMPLE_CELLS // p), 32))


@dataclass(frozen=True)
class Budget:
    """The bytes that one process may give to decoded rows, and their shares. Summaries come on top."""

    total: int

    @classmethod
    def of(cls, size: str | int | None) -> Budget:
        """From `600M`, `2G` or a number of bytes. By default, a quarter of the machine's memory."""
        if size is None:
            return cls(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 4)
        found = re.fullmatch(r"(\d+\.?\d*) ?([KMGT]?)(?:I?B)?", str(size).upper())
        total = int(float(found[1]) * 1024 ** " KMGT".index(found[2] or " ")) if found else 0
        if total < MB:
            raise InputError(f"--memory must be a size of 1M or more, such as 600M or 4G, not {size!r}")
        return cls(total)

    @property
    def readers(self) -> int:
        """For all that open files hold, such as a row group that is being decoded."""
        return self.total // 3

    @property
    def kept(self) -> int:
        """For blocks that are kept from one pass to the next."""
        return self.total // 3


class Spill:
    """Arrays on disk, in a temporary file that has no name and so outlives no process."""

    def __init__(self) -> None:
        self._descriptor, path = tempfile.mkstemp(prefix="mrpca-")
        os.unlink(path)
        weakref.finalize(self, os.close, self._descriptor)
        self._end, self._lock = 0, Lock()

    def reserve(self, size: int) -> int:
        with self._lock:
            self._end += size
            return self._end - size

    def has_room(self, size: int) -> bool:
        """Whether it would still take under half of what the disk had free."""
        disk = os.fstatvfs(self._descriptor)
        return self._end + 2 * size < disk.f_bavail * disk.f_frsize

    def write(self, offset: int, array: Matrix) -> None:
        """A contiguous array, in the order of its memory."""
        data = array.ravel(order="K").view(np.uint8)
        while len(data):
            count = os.pwrite(self._descriptor, data.data, offset)
            data, offset = data[count:], offset + count

    def read(self, offset: int, array: Matrix) -> Matrix:
        """Fill a contiguous array with what was written there."""
        os.preadv(self._descriptor, [array.ravel(order="K").view(np.uint8).data], offset)
        return array
