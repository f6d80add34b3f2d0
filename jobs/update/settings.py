"""The options of an update: which the state remembers, and which may differ from last night's."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from datetime import date
from fnmatch import fnmatchcase
from shlex import quote
from typing import Any

from jobs.update import window
from pca_core.base import storage
from pca_core.base.errors import InputError
from pca_core.base.options import COUNT, Group, flag, option, parse
from pca_core.methods import choice
from pca_core.methods.base import Options
from pca_core.tables.reading import Reading


@dataclass(frozen=True)
class Retention(Group):
    """What the model and the state keep (remembered until given again)"""

    window: str = option(
        "all",
        "count only the dated partitions of the last days or weeks, such as 30d or 8w (default: all)",
        rule=(lambda span: bool(window.SPAN.fullmatch(str(span))), "like 30d or 8w, or 'all'"),
        metavar="SPAN",
    )
    keep_deleted: bool = option(False, "rows stay in the model after their files vanish", type=bool)
    keep_models: int = option(30, "how many models to keep (default: 30)", rule=COUNT, type=int, metavar="N")


@dataclass(frozen=True)
class Tonight(Group):
    """For this run only"""

    max_drift: float | None = option(
        None,
        "exit 3 and keep the current model if the components' span or shares would turn by more",
        rule=(lambda angle: 0 <= angle <= 90, "an angle from 0 to 90 degrees"),
        type=float,
        metavar="DEGREES",
    )
    as_of: date | str | None = option(None, "the window's last day (default: today in UTC)", metavar="DATE")
    prune: bool = option(False, "delete the summaries of all vanished files, for good", type=bool)
    forget: tuple[str, ...] = option(
        (), "prune only these files or partitions: paths or globs", metavar="A,B"
    )
    expired: tuple[str, ...] = option(
        (),
        "for --keep-deleted: rows that vanish from these are gone for good, and stay counted",
        metavar="A,B",
    )
    replaced: tuple[str, ...] = option(
        (), "and rows that vanish from these were moved to newer files, or corrected there", metavar="A,B"
    )
    reread: bool = option(False, "read every file again, changed or not", type=bool)
    reconfigure: bool = option(False, "replace all of fit's remembered options by those given", type=bool)


_RETENTION = {spec.name for spec in fields(Retention)}
# No model depends on these, so they may differ from last night's.
_FREE = _RETENTION | {
    "snapshot",
    "all_keys",
    "as_is",
    "max_bad_rows",
    "mode",
    "seed",
    "passes",
    "extra_components",
}
# Not --columns, whose order is the model's.
_UNORDERED = {"exclude", "na_values", "log", "log1p", "categorical", "supplementary"}


@dataclass(frozen=True)
class Settings:
    """All that the state remembers."""

    options: Options
    reading: Reading
    retention: Retention

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Settings:
        reading, retention, *groups = parse(keywords, Reading, Retention, *Options.GROUPS)
        settings = cls(Options(*groups), reading, retention)
        choice.require_additive(0, settings.options)
        return settings

    @property
    def keywords(self) -> dict[str, Any]:
        """Those that are not at their defaults. --snapshot is for one run."""
        options = self.options
        groups = (
            options.intake,
            options.analysis,
            options.method,
            replace(self.reading, snapshot=None),
            self.retention,
        )
        return {k: v for group in groups for k, v in asdict(group).items() if flag(k) in group.given()}

    def but(self, given: Mapping[str, Any], reconfigure: bool) -> Settings:
        """These settings with tonight's keywords, which must not conflict with them."""
        ours, theirs = self.keywords, Settings.of(given).keywords
        if reconfigure:
            return Settings.of({name: ours[name] for name in _RETENTION & ours.keys()} | dict(given))
        for name in sorted(given.keys() - _FREE):
            same_share = name == "variance" and given[name] == self.options.analysis.share
            if not _same(name, ours.get(name), theirs.get(name)) and not same_share:
                made = " ".join(_typed(*pair) for pair in ours.items() if pair[0] not in _FREE)
                raise InputError(
                    f"{_typed(name, given[name])} conflicts with the state, which was made with "
                    f"{made or 'the default options'}; leave it out, or give all options with --reconfigure"
                )
        return Settings.of(ours | {name: given[name] for name in given.keys() & _FREE})

    def reads_like(self, other: Settings) -> bool:
        """Whether a file gives the same summary of the same columns under both."""
        ours, theirs = ((x.reading.deciding(), x.options.intake.deciding()) for x in (self, other))
        return ours == theirs


def matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Whether a part's name is, or lies under, one of some paths or globs."""
    roots = [(storage.resolve(x), f"{glob.escape(os.getcwd())}/{x}") for x in patterns]
    return lambda name: (
        any(
            f"{name}/".startswith(f"{path}/") or fnmatchcase(name, path) or fnmatchcase(name, here)
            for path, here in roots
        )
        or "*" in patterns
    )


def _same(name: str, ours: Any, theirs: Any) -> bool:
    return set(ours or ()) == set(theirs or ()) if name in _UNORDERED else ours == theirs


def _typed(name: str, value: Any) -> str:
    """An option as on the command line."""
    if isinstance(value, bool):
        return flag(name if value else f"no_{name}")
    text = ",".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
    return f"{flag(name)} {quote(text) if name == 'where' else text}"
