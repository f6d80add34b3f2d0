"""The rule of --keep-deleted, which neither loses nor doubles a row.

    Rows stay when their file vanishes or is rewritten, unless a newer file could hold them.
    Any newer file could, except one in a partition of another value.
    Then the run stops, until --expired or --replaced says which it is.

A file that was only renamed or appended to has not vanished.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from shlex import quote

from jobs.update.settings import Tonight, matcher
from jobs.update.state import Part, Stamp, State
from pca_core.base import storage
from pca_core.base.errors import InputError

Grew = Callable[[Stamp], bool]  # whether the file of that name now is that one, with more at its end


def sort_out(
    before: State,
    stamps: Sequence[Stamp],
    grew: Grew,
    counting: bool,
    tonight: Tonight,
    doomed: Callable[[str], bool],
) -> list[Part]:
    """The parts that have lost rows, now that the input has these files.

    Refuses a doubt about one that is to count, and is not `doomed` to be pruned.
    """
    here = aliases(stamps)
    olds = [
        (part, [s for s in part.files if s.has_rows and here.isdisjoint(s.aliases)])
        for part in _distinct(before)
    ]
    olds = [(part, lost) for part, lost in olds if not all(map(grew, lost))]
    newer = _Newer([*stamps, *(stamp for part, _ in olds for stamp in part.files)])
    shared = Counter(
        (s.mark, s.modified_ns, s.seen, s.uri) for part, _ in olds for s in part.files if s.has_rows
    )
    expired, replaced, kept = matcher(tonight.expired), matcher(tonight.replaced), []
    for part, lost in olds:
        heir = newer.could_hold(part, lost)
        tangled = any(map(grew, lost)) or any(
            shared[s.mark, s.modified_ns, s.seen, s.uri] > 1 for s in part.files
        )
        if (heir or tangled) and replaced(part.name):
            continue
        if counting and not doomed(part.name) and (tangled or (heir and not expired(part.name))):
            raise _refusal(part, lost[0], None if tangled else heir)
        if counting:
            kept.append(replace(part, cleared=newer.latest))
        elif not (heir and _is_in(heir, part)):  # or every rewrite would leave a summary
            kept.append(part)
    return kept


def aliases(stamps: Iterable[Stamp]) -> set[tuple[str, object]]:
    return {alias for stamp in stamps for alias in stamp.aliases}


def _is_in(stamp: Stamp, part: Part) -> bool:
    if stamp.values:
        return stamp.values == part.files[0].values
    return f"{stamp.uri}/".startswith(f"{part.name}/")


def _distinct(before: State) -> list[Part]:
    """The old parts with rows, but for those that are only what was left of a vanished one."""
    covered = aliases(stamp for part in before.vanished for stamp in part.files)
    own = (p for p in before.present if any(s.has_rows and covered.isdisjoint(s.aliases) for s in p.files))
    return [*before.vanished, *own]


class _Newer:
    """Finds a file that could hold a part's rows, without comparing every part with every file."""

    def __init__(self, stamps: Iterable[Stamp]) -> None:
        self._by_keys: dict[frozenset[str], list[tuple[Stamp, dict[str, str | None]]]] = defaultdict(list)
        self._by_mark: dict[str, list[Stamp]] = defaultdict(list)
        self.latest = 0
        for stamp in sorted((stamp for stamp in stamps if stamp.has_rows), key=lambda stamp: -stamp.seen):
            partition, self.latest = stamp.file.partition, max(self.latest, stamp.seen)
            self._by_keys[frozenset(partition)].append((stamp, partition))
            self._by_mark[stamp.mark].append(stamp)
        self._by_values = cache(self._group)

    def could_hold(self, part: Part, lost: Sequence[Stamp]) -> Stamp | None:
        """A copy of a lost file could too, in whatever partition."""
        since, own, partition = (
            part.cleared or min(s.seen for s in lost),
            aliases(lost),
            lost[0].file.partition,
        )
        candidates = [self._by_mark[stamp.mark] for stamp in lost]
        for keys in self._by_keys:
            both = tuple(sorted(keys & partition.keys()))
            candidates.append(self._by_values(keys, both).get(tuple(map(partition.get, both)), []))
        for stamps in candidates:  # each is newest first
            if (stamp := next((s for s in stamps if own.isdisjoint(s.aliases)), None)) and stamp.seen > since:
                return stamp
        return None

    def _group(
        self, keys: frozenset[str], both: tuple[str, ...]
    ) -> dict[tuple[str | None, ...], list[Stamp]]:
        groups = defaultdict(list)
        for stamp, partition in self._by_keys[keys]:
            groups[tuple(map(partition.get, both))].append(stamp)
        return groups


def _refusal(part: Part, lost: Stamp, heir: Stamp | None) -> InputError:
    name, what = (
        quote(storage.shown(part.name)),
        "was rewritten" if heir and heir.uri == lost.uri else "has vanished",
    )
    if heir is None:
        return InputError(
            f"--keep-deleted: {storage.shown(part.name)} has lost files, and their rows are in one "
            "summary with rows "
            f"that are counted elsewhere too; pass --replaced {name} to count it as it is now"
        )
    return InputError(
        f"--keep-deleted: {lost.file} {what}, and the newer {heir.file} could hold its rows. If it "
        "does, or corrects "
        f"them, pass --replaced {name}; if they are gone for good, --expired {name}. Both take globs"
    )
