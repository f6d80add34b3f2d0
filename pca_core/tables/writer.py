"""What a format that can be written provides."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pca_core.base.names import Names

SCORES, ROWS = "scores", "rows"


@dataclass(frozen=True, eq=False)
class Contents:
    """What an output holds."""

    kind: str  # SCORES or ROWS
    names: Names
    record: dict[str, Any] = field(default_factory=dict)  # how it was made, for a format that can say so
    inherited: dict[str, str] = field(default_factory=dict)  # the input's `Layout.annotations`

    def is_like(self, names: Sequence[str]) -> bool:
        """Whether a file with these columns holds the same kind of thing. Only scores can be told so."""
        return self.kind == SCORES and bool(
            re.fullmatch(
                r"(?s)(.*,)?PC1(,PC\d+)*(,cos2)?(,T2,Q,outlier(,cause,cause_share)?)?", ",".join(names)
            )
        )


class Writer(ABC):
    holds_lists = False

    @abstractmethod
    def prepare(self, table: Any) -> Any:
        """The costly part of writing an Arrow table, for any thread."""

    @abstractmethod
    def write(self, stream: Any, contents: Contents, prepared: Iterable[Any]) -> int:
        """Write a whole file. Returns the bytes of its header, if `join` needs them."""

    @abstractmethod
    def join(self, stream: Any, contents: Contents, parts: Sequence[tuple[str, int]]) -> None:
        """Write one file with the rows of several, each given with what `write` returned."""

    @abstractmethod
    def is_ours(self, uri: str, contents: Contents) -> bool:
        """Whether a file is recognisably an earlier output of the same kind."""
