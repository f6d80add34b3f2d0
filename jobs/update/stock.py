"""Bring the stored summaries up to date with the input: decide what counts, and read what is new."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from jobs.driver.session import Session
from jobs.driver.source import FileSource
from jobs.runners.launch import Launch
from jobs.update import columns, survey, vanished
from jobs.update.folder import Folder
from jobs.update.settings import Settings, Tonight, matcher
from jobs.update.state import Part, Stamp, State
from jobs.update.window import Window
from pca_core.base import storage
from pca_core.base.errors import InputError, JobError
from pca_core.base.names import Names, listed
from pca_core.features.recipe import Recipe
from pca_core.methods import regular
from pca_core.tables import files
from pca_core.tables.files import File
from pca_core.tables.table import Table

JOB_BYTES = 256 << 20  # of summaries from one job; more parts than that take several jobs


@dataclass(frozen=True)
class Stock:
    state: State  # with the new parts, and still the old models
    counted: tuple[Part, ...]  # those that the model is made of
    unread: tuple[Part, ...]  # those of them that count by their summaries alone
    takes_gaps: bool  # for a column that such a summary lacks
    recipe: Recipe
    skipped: dict[str, str]
    pruned: Names
    source: FileSource | None  # that read tonight's files
    changes: dict[str, Names]  # the columns that were "added" and "dropped"


class Stocktaking:
    """One run's look at the input. It stores summaries, and commits nothing."""

    def __init__(
        self, folder: Folder, before: State, settings: Settings, tonight: Tonight, launch: Launch
    ) -> None:
        self._folder, self._before, self._settings = folder, before, settings
        self._tonight, self._launch = tonight, launch
        self._window = Window.of(settings.retention.window, tonight.as_of)
        self._parts = {(part.name, part.files): part for part in before.present}
        self.known = survey.Known(before, settings, b"" if tonight.reread else folder.cached_layouts())
        self._source: FileSource | None = None
        self.read: set[Part] = set()
        self.waiting: set[str] = set()  # the URIs of files

    def take(self, listing: survey.Listing) -> Stock:
        """If files change under us, try again without them. What was read of the others is not read twice."""
        while True:
            try:
                stock = self._attempt(listing)
            except (InputError, JobError, OSError):
                if not self._more_must_wait():
                    raise
            else:
                if not self._more_must_wait():
                    return stock

    def _more_must_wait(self) -> bool:
        changed = {file.uri for file in files.changed(list(self.known.opened))} - self.waiting
        self.waiting |= changed
        return bool(changed)

    def _attempt(self, listing: survey.Listing) -> Stock:
        """Plan the files that are not waiting, and read each part that lacks a summary of their columns."""
        wanted, left_alone = self._divide(listing.parts)
        table, stamps = Table.of(wanted, self.known.surveys(wanted), listing.scope), self.known.stamps(wanted)
        pruned, before = self._pruned([*stamps, *(stamp for part in left_alone for stamp in part.files)])
        kept = list(before.vanished) if self._settings.retention.keep_deleted else []
        covered, own = vanished.aliases(stamp for part in kept for stamp in part.files), defaultdict(list)
        for file, stamp in zip(wanted, stamps, strict=True):
            if covered.isdisjoint(stamp.aliases):  # or it counts already, with the files that it outlived
                own[listing.parts[file]].append(stamp)
        fresh = [self._parts.get(key, Part(*key)) for key in ((n, tuple(group)) for n, group in own.items())]
        left_alone = [part for part in left_alone if covered.isdisjoint(vanished.aliases(part.files))]

        unread = [
            part for part in kept + left_alone if part.has_rows and self._window.holds(part.files[0].file)
        ]
        recipe, skipped = self._recipe(table, unread)
        held = columns.held_by([part for part in fresh if part.has_rows], table, recipe)
        stale = [part for part in fresh if part.has_rows and not self._serves(part, held[part.name], recipe)]
        self._read(stale, table, recipe, held)
        fresh = [self._parts.get((part.name, part.files), part) for part in fresh]
        field_ids = before.field_ids | listing.field_ids
        state = replace(before, present=(*left_alone, *fresh), columns=recipe.features, field_ids=field_ids)
        return Stock(
            state,
            (*unread, *(part for part in fresh if part.has_rows)),
            tuple(unread),
            columns.takes_gaps(table, recipe),
            recipe,
            skipped,
            pruned,
            self._source,
            columns.changes(before.columns, recipe.features, held, {part.name for part in self.read}),
        )

    def _serves(self, part: Part, features: Names, recipe: Recipe) -> bool:
        """Whether a part's summary still stands for its files, which have these features."""
        if part.columns == (key := columns.key(features)):
            return True
        with suppress(InputError):  # a damaged one is made again
            if part.summary and not columns.flaw(self._folder.summary(part.summary), recipe, features):
                self._parts[part.name, part.files] = replace(part, columns=key)
                return True
        return False

    def _divide(self, listing: dict[File, str]) -> tuple[list[File], list[Part]]:
        """The files that count tonight, and the stored parts that stay as they are."""
        by_part, was = defaultdict(list), {part.name: part for part in self._before.present}
        for file, name in listing.items():
            by_part[name].append(file)
        wanted, left_alone = [], []
        for name, group in by_part.items():
            steady, old = [file for file in group if file.uri not in self.waiting], was.get(name)
            in_flux = old and steady != group and not {stamp.file for stamp in old.files} <= set(steady)
            if steady and not in_flux and self._window.holds(group[0]):
                wanted += steady
            elif old:
                left_alone.append(old)
        return wanted, left_alone

    def _pruned(self, stamps: list[Stamp]) -> tuple[Names, State]:
        """The names that are pruned tonight, and the last state with tonight's vanished parts."""
        before, tonight, now = self._before, self._tonight, {stamp.uri: stamp for stamp in stamps}

        @cache
        def grew(old: Stamp) -> bool:
            new = now.get(old.uri)
            return new is not None and new.size > old.size and survey.mark(new.file, old.size) == old.mark

        doomed = (lambda name: True) if tonight.prune else matcher(tonight.forget)
        gone = vanished.sort_out(before, stamps, grew, self._settings.retention.keep_deleted, tonight, doomed)
        pruned = tuple(dict.fromkeys(part.name for part in (*gone, *before.set_aside) if doomed(part.name)))
        gone_now, set_aside = (
            tuple(p for p in parts if not doomed(p.name)) for parts in (gone, before.set_aside)
        )
        return pruned, replace(before, vanished=gone_now, set_aside=set_aside)

    def _recipe(self, table: Table, unread: list[Part]) -> tuple[Recipe, dict[str, str]]:
        window = self._window
        if not (table.files or unread) and self.waiting:
            raise JobError(
                f"no rows yet: {listed(map(storage.shown, self.waiting))} changed while being read"
            )
        if not (table.files or unread) and window.days:
            raise InputError(f"--window: there are no rows in the {window.days} days up to {window.today}")
        return columns.choose(
            table, unread, self._folder, self._before, self._settings, self._tonight.reconfigure
        )

    def _read(self, parts: Sequence[Part], table: Table, recipe: Recipe, held: dict[str, Names]) -> None:
        if not parts:
            return
        summarizer = regular.summarizer(recipe)
        size = max(JOB_BYTES // summarizer.summary_bytes, 1)
        with Session.open(table, self._settings.reading, self._launch) as session:
            session.tells_of_gaps = False  # a change is told once, not every night
            source = self._source = FileSource(session, recipe, {}, self._settings.options.analysis)
            for start in range(0, len(parts), size):
                batch = {part.name: part for part in parts[start : start + size]}
                names = {stamp.file: part.name for part in batch.values() for stamp in part.files}
                self.known.opened.update(names)
                session.table = table.grouped(names.get)
                for name, digest in source.summarize_groups(summarizer).items():
                    self._folder.store(key := self._folder.key_of(digest), digest)
                    part = replace(
                        batch[name],
                        summary=key,
                        columns=columns.key(held[name]),
                        rows=digest.census.rows,
                    )
                    self._parts[part.name, part.files] = part
                    self.read.add(part)
