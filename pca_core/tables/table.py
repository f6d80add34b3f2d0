"""The input as a whole: its files, their layouts, its columns, and how it divides into tasks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from pca_core.base.errors import InputError
from pca_core.base.names import EMPTY, NUMBER, Names, choose, find, listed
from pca_core.base.options import Intake, Reading
from pca_core.tables.delimited.layout import TextLayout
from pca_core.tables.formats import layouts_of
from pca_core.tables.layout import Fault, Layout, Split
from pca_core.tables.listing import File

OPENING_BYTES = 32 << 10  # opening a file costs about as much as parsing this

Task = tuple[Split, ...]


@dataclass(frozen=True)
class Plan:
    layouts: tuple[Layout, ...]  # all different
    files: tuple[Split, ...]  # each file that has rows, as one split

    @classmethod
    def of(cls, files: Sequence[File], reading: Reading, na_values: Names = ()) -> Plan:
        numbers: dict[Layout, int] = {}
        whole = [
            Split(file, numbers.setdefault(layout, len(numbers)), 0, file.size)
            for file, layout in zip(files, layouts_of(files, reading, na_values), strict=True)
            if layout is not None
        ]
        return cls(tuple(numbers), tuple(whole))

    @property
    def size(self) -> int:
        return sum(split.size for split in self.files)

    @cached_property
    def kinds(self) -> dict[str, str]:
        """Every column of any file. One that is numeric anywhere is numeric, so no file can hide it."""
        kinds: dict[str, str] = {}
        for layout in self.layouts:
            names = list(kinds)
            for name, kind, i in zip(layout.names, layout.kinds, find(layout.names, names), strict=True):
                if i is None:
                    kinds[name] = kind
                elif kind == NUMBER or kinds[names[i]] == EMPTY:
                    kinds[names[i]] = kind
        return kinds

    def choose(self, intake: Intake) -> tuple[Names, dict[str, str]]:
        """The features, and the skipped columns (name -> reason)."""
        if not self.files:
            raise InputError("the input has no rows; PCA needs two or more")
        empty = tuple(name for name, kind in self.kinds.items() if kind == EMPTY)
        spare = {
            name: "empty, and not in every file" for layout in self.layouts for name in layout.absent(empty)
        }
        return choose(self.kinds | spare, intake)

    def require(self, names: Names, way_out: str = "") -> None:
        """Refuse, before any work, a file that lacks a needed column."""
        for number, layout in enumerate(self.layouts):
            if absent := layout.absent(names):
                file = next(split.file for split in self.files if split.layout == number)
                raise InputError(
                    f"{file} has no column {listed(absent)}; its columns are {listed(layout.names)}{way_out}"
                )

    def splits(self, size: int) -> Iterator[Split]:
        for whole in self.files:
            cuts = self.layouts[whole.layout].cuts(whole.file, size) if whole.size > size else []
            for start, stop in pairwise([0, *cuts, whole.size]):
                yield replace(whole, start=start, stop=stop)

    def tasks(self, size: int) -> list[Task]:
        """Big files cut and small ones packed, to about `size` bytes a task, in input order."""
        tasks: list[list[Split]] = []
        room = 0
        for split in self.splits(size):
            if split.size > room:
                tasks.append([])
                room = size
            tasks[-1].append(split)
            room -= split.size + OPENING_BYTES
        return list(map(tuple, tasks))

    def explain(self, fault: Fault) -> str:
        """The one line that the user sees: file, line, column and cause."""
        whole = self._whole(fault.file)
        place = [str(whole.file)]
        if fault.offset is not None:
            place.append(self.layouts[whole.layout].place(replace(fault, file=whole.file)))
        if fault.column is not None:
            place.append(f"column {fault.column!r}")
        return f"{', '.join(place)}: {fault.problem}"

    def uncut(self, fault: Fault) -> Plan | None:
        """If a cut through a quoted cell may have caused the fault, a plan that does not cut such files."""
        number = self._whole(fault.file).layout
        layout = self.layouts[number]
        if not (fault.cut and isinstance(layout, TextLayout) and layout.splittable):
            return None
        layouts = (*self.layouts[:number], replace(layout, multiline=True), *self.layouts[number + 1 :])
        return replace(self, layouts=layouts)

    def _whole(self, file: File) -> Split:
        return next(split for split in self.files if split.file.uri == file.uri)
