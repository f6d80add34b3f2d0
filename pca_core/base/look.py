"""The options of a plot."""

from __future__ import annotations

from dataclasses import dataclass

from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.base.options import Group, option


@dataclass(frozen=True)
class Look(Group):
    """The plots"""

    color: str | None = option(None, "colour the rows by a category or a number", metavar="COL")
    label: str | None = option(None, "name the rows by this column (default: row_label)", metavar="COL")
    axes: tuple[str, ...] = option((), "the components to plot in pairs (default: 1,2,3)", metavar="1,3")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.axes and (len(set(self.components)) < max(len(self.axes), 2) or min(self.components) < 0):
            raise InputError(
                f"--axes takes two or more different components, such as 1,3, not {','.join(self.axes)}"
            )

    @property
    def components(self) -> list[int]:
        """Counted from 0."""
        return [
            int(x) - 1 for text in self.axes if (x := text.strip().upper().removeprefix("PC")).isdecimal()
        ]

    @property
    def columns(self) -> Names:
        return tuple(dict.fromkeys(name for name in (self.color, self.label) if name is not None))
