"""What a pass found besides the sums: rows, gaps, and what it left out."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from pca_core.features.labels import keys


@dataclass(frozen=True)
class Census:
    rows: int = 0  # read, whatever their weights
    dropped: int = 0  # of those, left out by --missing drop
    missing: dict[str, int] = field(default_factory=dict)  # column -> gaps, if it has any
    skipped: dict[str, str] = field(default_factory=dict)  # column -> why it is no feature
    bad_rows: int = 0  # malformed, and skipped under --max-bad-rows
    labels: tuple[str, ...] = ()  # the texts that were met in categories and groups

    def __add__(self, other: Census) -> Census:
        return Census(
            self.rows + other.rows,
            self.dropped + other.dropped,
            dict(Counter(self.missing) + Counter(other.missing)),
            other.skipped | self.skipped,
            self.bad_rows + other.bad_rows,
            tuple(sorted({*self.labels, *other.labels})) if other.labels else self.labels,
        )

    @cached_property
    def texts(self) -> dict[float, str]:
        """Each label by its key."""
        return dict(zip(keys(self.labels).tolist(), self.labels, strict=True))

    def paired(self, n: float, p: int, gap_rule: str) -> float:
        """Of n rows, about how many stand behind a correlation. A mean in a gap adds no noise."""
        if gap_rule not in ("pairwise", "em") or not self.missing:
            return n
        gaps = [count for count in self.missing.values() if count < self.rows]
        return max(n * (1 - min(sum(gaps) / self.rows / p, 1)) ** 2, min(n, 3))
