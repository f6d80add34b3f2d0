"""A summary with all that the local step needs to solve it. This is what a summary file holds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from pca_core.base.codec import storable
from pca_core.base.errors import InputError
from pca_core.base.names import fold, listed, positions
from pca_core.base.options import Analysis, Intake
from pca_core.features.census import Census


@storable("digest")
@dataclass(frozen=True, eq=False)
class Digest:
    summarizer: Any  # a Summarizer
    summary: Any  # what it made of the rows
    census: Census
    intake: Intake
    analysis: Analysis

    def __add__(self, other: Digest) -> Digest:
        """The digest of both sets of rows, with the first one's analysis and column order."""
        if self.intake.missing != other.intake.missing:
            policies = f"{self.intake.missing} and {other.intake.missing}"
            raise InputError(f"cannot add summaries made with different --missing: {policies}")
        if fold(self.intake.weights or "") != fold(other.intake.weights or ""):
            raise InputError("cannot add summaries made with different --weights")
        summary = self.summary + other.summary
        ours = positions(list(other.census.missing), summary.columns, "the summary")
        missing = {summary.columns[i]: n for i, n in zip(ours, other.census.missing.values(), strict=True)}
        return replace(self, summary=summary, census=self.census + replace(other.census, missing=missing))

    def require_rows(self) -> None:
        """Refuse rows that are too few to have a variance."""
        n, census = self.summary.n, self.census
        if n >= 2 - 1e-9:  # weights that add up to 2 may round to less
            return
        if census.dropped:
            empty = [name for name, count in census.missing.items() if count == census.rows]
            way_out = f"--exclude the empty column {listed(empty)}" if empty else "use --missing mean"
            raise InputError(f"--missing drop leaves {n:g} of {census.rows:,} rows; {way_out}")
        if self.intake.weights is not None and (census.rows > 1 or n > 1):
            raise InputError(
                f"the weights add up to {n:.10g}; they are frequencies, and must add up to 2 or more"
            )
        raise InputError(
            f"the input has {'only one row' if census.rows else 'no rows'}; PCA needs two or more"
        )
