"""Column names: when two are the same, and which ones the user asked for."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import cast

from pca_core.base.errors import InputError

Names = tuple[str, ...]

MAX_COLUMNS = 5_000_000

# A column's kind is one of these, or else the reason why it is no feature ("text", "date", ...).
NUMBER = "number"
EMPTY = "empty"  # no value seen so far: read as numbers
ROW_LABELS = "row labels"
ROW_LABEL = "row_label"  # what options call that column, which has no name of its own
NUMERALS = "numbers as text"
ID, DATE_NUMBER = KEYS = "an id", "a date as a number"
FEATURES = (NUMBER, NUMERALS, EMPTY)  # the kinds that are analysed unasked


def is_row_labels(name: str) -> bool:
    """Whether a column is an index, as pandas and R write it, or as pandas then reads it back."""
    return name == "" or name.startswith("Unnamed: 0")


def numbered(count: int, prefix: str = "x") -> Names:
    if count > MAX_COLUMNS:
        raise InputError(f"{count:,} columns are more than the limit of {MAX_COLUMNS:,}")
    return tuple([f"{prefix}{i}" for i in range(1, count + 1)])


def fold(name: str) -> str:
    """A name without its case, spacing and Unicode form, or the # of a header that is a comment."""
    return (
        "".join(unicodedata.normalize("NFKC", unguarded(name)).casefold().split()).lstrip("#") or name.strip()
    )


def unguarded(name: str) -> str:
    """A name without the apostrophe that keeps a spreadsheet from running it."""
    return name[1:] if name[:1] == "'" and name[1:].lstrip().startswith(("=", "+", "-", "@")) else name


def listed(names: Iterable[str], most: int = 5) -> str:
    """Names for a one-line message."""
    names = list(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest


def find(wanted: Sequence[str], available: Sequence[str]) -> list[int | None]:
    """Where each wanted name is. The exact spelling wins, so `x` and `X` can be two columns."""
    if not wanted or wanted == available:
        return list(range(len(wanted)))
    exact = dict(zip(available, range(len(available)), strict=True))
    found = list(map(exact.get, wanted))
    if None not in found:
        return found
    taken = set(found)
    loose: dict[str, int | None] = {}
    for i, name in enumerate(available):
        if i not in taken:
            loose[fold(name)] = None if fold(name) in loose else i
    return [loose.pop(fold(name), None) if i is None else i for name, i in zip(wanted, found, strict=True)]


def outside(names: Sequence[str], available: Sequence[str]) -> list[str]:
    """Those of `names` that `find` does not find."""
    return [name for name, i in zip(names, find(names, available), strict=True) if i is None]


def positions(wanted: Sequence[str], available: Sequence[str], where: str) -> list[int]:
    """Like `find`, but every name must be there."""
    found = find(wanted, available)
    if None in found:
        absent = [name for name, i in zip(wanted, found, strict=True) if i is None]
        raise InputError(f"{where} has no column {listed(absent)}; its columns are {listed(available)}")
    return cast(list[int], found)


def repeated(names: Sequence[str]) -> Names:
    return () if len(set(names)) == len(names) else tuple(name for name, n in Counter(names).items() if n > 1)


def require_distinct(names: Sequence[str], where: str) -> None:
    if twice := repeated(names):
        raise InputError(f"{where} has duplicate column names: {listed(twice)}; rename one of each")


def matching(patterns: Sequence[str], names: Sequence[str], option: str) -> list[str]:
    """The names that some names or globs stand for. `v` also stands for a list's `v[0]`, `v[1]`, ..."""
    chosen: list[str] = []
    for pattern, i in zip(patterns, find(patterns, names), strict=True):
        i = find([pattern], names)[0] if i is None else i  # it may spell the column of another pattern
        glob = fold(pattern)
        hits = [names[i]] if i is not None else [n for n in names if _fits(fold(n), glob)]
        if not hits:
            raise InputError(f"{option}: no column matches {pattern!r}; the columns are {listed(names, 10)}")
        chosen += hits
    return list(dict.fromkeys(chosen))


def _fits(name: str, glob: str) -> bool:
    return fnmatchcase(name, glob) or name.startswith(f"{glob}[")
