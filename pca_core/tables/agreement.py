"""When files that differ in their columns are still one table."""

from __future__ import annotations

from collections.abc import Sequence

from pca_core.base.errors import InputError
from pca_core.base.names import FEATURES, Names, listed, outside
from pca_core.tables.files import File
from pca_core.tables.layout import Layout

Example = tuple[Layout, File]  # a layout, and a file that has it


def require_alike(lacking: Example, absent: Names, having: Example, way_out: str) -> None:
    """Refuse to take the columns that one file lacks, and another has, for gaps."""
    (layout, file), (other, other_file) = lacking, having
    ours, theirs = _numeric(layout), _numeric(other)
    ours, theirs = (ours, theirs) if ours or theirs else (layout.names, other.names)
    if layout.is_by_place or other.is_by_place:
        why = "and columns without names cannot be matched"
    elif len(
        outside(lists := [name.rpartition("[")[0] for name in absent if "[" in name], layout.keepable)
    ) < len(lists):
        why = f"and its lists are shorter than those of {other_file}"
    elif file.values is None and shares_few(ours, theirs):
        why = f"and it shares too few with {other_file} to be part of one table"
    else:
        return
    raise InputError(
        f"{file} has no column {listed(absent)}; its columns are {listed(layout.names)}, {why}{way_out}"
    )


def shares_few(ours: Names, theirs: Names) -> bool:
    """No more than half of the fewer columns, or under a quarter of `theirs`."""
    shared = len(ours) - len(outside(ours, theirs))
    return 2 * shared <= min(len(ours), len(theirs)) or 4 * shared < len(theirs)


def note(names: Sequence[str], files: Sequence[File], total: int) -> str:
    verb, where = "is" if len(names) == 1 else "are", "such as " * (len(files) > 1) + str(files[0])
    return f"{listed(names)} {verb} not in {len(files):,} of {total:,} files ({where}), and {verb} gaps there"


def _numeric(layout: Layout) -> Names:
    return tuple(name for name, kind in zip(layout.names, layout.kinds, strict=True) if kind in FEATURES)
