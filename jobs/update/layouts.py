"""The plan that `fit` would make of all the files, from the heads of only the new ones."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from jobs.update import survey
from jobs.update.settings import Settings
from jobs.update.state import Stamp, State
from pca_core.base import codec
from pca_core.base.errors import InputError
from pca_core.base.names import NUMBER, Names, listed
from pca_core.tables.delimited.layout import TextLayout
from pca_core.tables.formats import WAVE, layouts_of
from pca_core.tables.layout import Layout, Split
from pca_core.tables.libsvm import layout as libsvm
from pca_core.tables.table import Plan


class Layouts:
    """The layout and the mark of each version of a file that was ever opened."""

    def __init__(self, state: State, settings: Settings) -> None:
        self.by_key = dict(state.layouts)
        self._settings = settings
        self._known = {stamp.version: stamp for part in state.present for stamp in part.files}

    def __contains__(self, stamp: Stamp) -> bool:
        return stamp.version in self._known

    def __getitem__(self, stamp: Stamp) -> Stamp:
        return self._known[stamp.version]

    def learn(self, stamps: Sequence[Stamp]) -> None:
        """Open some files, and plan them together."""
        layouts = self._sniff(stamps)
        if len(stamps) > 1:  # each must keep its own width, in case the widest goes
            layouts = [
                self._sniff([stamp])[0] if isinstance(layout, libsvm.LibsvmLayout) else layout
                for stamp, layout in zip(stamps, layouts, strict=True)
            ]
        keys = {layout: codec.fingerprint(layout) for layout in set(layouts) if layout}
        self.by_key |= {key: layout for layout, key in keys.items()}
        for stamp, layout, mark in zip(stamps, layouts, survey.marks(stamps), strict=True):
            self._known[stamp.version] = replace(stamp, mark=mark, layout=keys[layout] if layout else "")

    def may_share_a_header(self, new: Iterable[Stamp], stamps: Iterable[Stamp]) -> bool:
        """`fit` compares the first few files that seem to have no header. Is a new file one of those?"""
        keys = {key for key, x in self.by_key.items() if isinstance(x, TextLayout) and not x.has_header}
        if not keys or self._settings.reading.header is not None:
            return False
        first = [stamp for stamp in stamps if self[stamp].layout in keys][:WAVE]
        return not set(first).isdisjoint(new)

    def plan(self, files: Iterable[tuple[str, Stamp]]) -> Plan:
        """Of files that each follow the name of their part, which becomes their group."""
        files = [(name, stamp) for name, stamp in files if stamp.layout]
        keys = list(dict.fromkeys(stamp.layout for _, stamp in files))
        layouts = dict(zip(keys, libsvm.widened([self.by_key[key] for key in keys]), strict=True))
        distinct = {layout: i for i, layout in enumerate(dict.fromkeys(filter(None, layouts.values())))}
        numbers = {key: distinct[layout] for key, layout in layouts.items() if layout}
        splits = (Split(stamp.file, numbers[stamp.layout], 0, stamp.size, name) for name, stamp in files)
        return Plan(tuple(distinct), tuple(splits))

    def _sniff(self, stamps: Sequence[Stamp]) -> list[Layout | None]:
        files = [stamp.file for stamp in stamps]
        return layouts_of(files, self._settings.reading, self._settings.options.intake.na_values)


def require_same_columns(before: State, plan: Plan, columns: Names) -> None:
    """Refuse a numeric column that no file had, or that none has any more. Other changes follow `fit`."""
    if not before.columns or before.columns == columns:
        return
    old = Plan(tuple(before.layouts[key] for key in before.counted_layouts), ())
    changes = {
        "new": _lacking(old, columns, plan.kinds),
        "gone": _lacking(plan, before.columns, old.kinds),
    }
    if any(changes.values()):
        what = "; ".join(f"{word}: {listed(names)}" for word, names in changes.items() if names)
        raise InputError(f"the input's columns are not the state's ({what}); --reconfigure accepts them")


def _lacking(plan: Plan, names: Names, kinds: Mapping[str, str]) -> list[str]:
    lacking = [name for name in names if kinds.get(name) == NUMBER]
    for layout in plan.layouts:
        lacking = layout.absent(tuple(lacking))
    return lacking
