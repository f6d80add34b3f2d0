"""What becomes of a summary whose files are gone. It is kept, unless its rows live on elsewhere.

A file is recognised under a new name by its mark, and rows are recognised in new files by their sums.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum, auto

from jobs.update.state import Part, State, same_checksum

SameRows = Callable[[Sequence[Part], Sequence[Part]], bool]


class Fate(Enum):
    REPLACED = auto()  # rewritten, renamed or compacted: a present part stands for it
    EXPIRED = auto()  # its summary is the only trace of some rows
    MIXED = auto()  # some of each. It cannot be divided, so counting it might count a row twice


def sort_out(
    before: State, present: dict[str, Part], same_rows: SameRows
) -> tuple[tuple[Part, ...], tuple[Part, ...]]:
    """The state's `vanished` and `set_aside`, now that the input holds `present`."""
    change = _Change(before, present, same_rows)
    fates = [(old, change.fate(old)) for old in change.losers]
    expired, mixed = (
        tuple(old for old, fate in fates if fate is kind) for kind in (Fate.EXPIRED, Fate.MIXED)
    )
    return expired, before.set_aside + mixed


class _Change:
    """From the last run's parts to tonight's."""

    def __init__(self, before: State, present: dict[str, Part], same_rows: SameRows) -> None:
        self._present, self._same_rows = present, same_rows
        self._was = was = {part.name: part for part in before.present}
        wholes = {part.name: part for part in before.vanished}  # each stands for its remainder, if it has one
        left = {name: wholes.get(name, old) for name, old in was.items() if _differ(old, present.get(name))}
        self.losers = (wholes | left).values()

        self._fresh = [part for part in present.values() if _differ(part, was.get(part.name))]
        self._here = {mark for part in present.values() for mark in part.marks}
        both = was.keys() & present.keys()
        self._arrived = self._here - {mark for name in both for mark in was[name].marks & present[name].marks}

        gone = [old for name, old in left.items() if name not in present]
        new = [part for part in self._fresh if part.name not in was]
        heirs = (new, *([part] for part in present.values())) if gone else ()
        self._merged = any(same_rows(gone, parts) for parts in heirs)  # all that went tonight, together

    def fate(self, old: Part) -> Fate:
        now = self._present.get(old.name)
        uris, marks = ({stamp.uri for stamp in now.files}, now.marks) if now else (set(), set())
        lost = {stamp.mark for stamp in old.files if stamp.layout and stamp.uri not in uris} - marks
        if lost <= self._here:
            return Fate.REPLACED
        fate = self._of_absent(old) if now is None else self._of_reduced(old, now)
        return Fate.MIXED if fate is Fate.EXPIRED and lost & self._arrived else fate

    def _of_absent(self, old: Part) -> Fate:
        tonight = old.name in self._was
        heirs = self._present.values() if tonight else self._fresh
        if (tonight and self._merged) or any(self._same_rows([old], [part]) for part in heirs):
            return Fate.REPLACED
        nested = [part for part in self._fresh if _nested(part.name, old.name)]  # hours into a day, or back
        if not nested:
            return Fate.EXPIRED
        return Fate.MIXED if any(part.name in self._was for part in nested) else Fate.REPLACED

    def _of_reduced(self, old: Part, now: Part) -> Fate:
        """A partition that lost files, and still has some."""
        if now.marks <= old.marks:  # expiry, unless a run caught a compaction before it had deleted anything
            earlier = old.earlier
            as_before = earlier and not now.marks <= earlier.marks and same_checksum([earlier], [now])
            return Fate.REPLACED if as_before or self._same_rows([old], [now, now]) else Fate.EXPIRED
        overwritten = not any(stamp.layout and stamp.mark in now.marks for stamp in old.files)
        return Fate.REPLACED if overwritten or self._same_rows([old], [now]) else Fate.MIXED


def _differ(part: Part, other: Part | None) -> bool:
    return part is not other and (other is None or part.marks != other.marks)


def _nested(name: str, other: str) -> bool:
    return name.startswith(f"{other}/") or other.startswith(f"{name}/")
