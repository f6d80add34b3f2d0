"""A job's progress bar, on stderr."""

from __future__ import annotations

from threading import Lock


class Progress:
    def __init__(self, size: int, shown: bool) -> None:
        self._size, self._rows, self._lock, self._bar = size, 0, Lock(), None
        if shown:
            from tqdm import tqdm

            self._bar = tqdm(total=size, unit="B", unit_scale=True, leave=False, dynamic_ncols=True)

    def read(self, rows: int, size: int) -> None:
        if self._bar is not None:
            with self._lock:
                self._rows += rows
                if self._rows:
                    self._bar.set_postfix_str(f"{self._rows:,} rows", refresh=False)
                self._bar.update(min(size, self._size - self._bar.n))

    def reached(self, share: float) -> None:
        """For a cluster, which tells only how far it has come."""
        if self._bar is not None:
            self.read(0, int(share * self._size) - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
