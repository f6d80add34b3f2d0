"""Bring the stored summaries up to date with the input: decide what counts, and read what is new."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from jobs.driver.session import FileSource, Session
from jobs.runners.launch import Launch
from jobs.update import survey, vanished
from jobs.update.folder import Folder
from jobs.update.layouts import Layouts, require_same_columns
from jobs.update.settings import Settings, Tonight
from jobs.update.state import Part, Stamp, State
from jobs.update.sums import Adder, columns_key
from jobs.update.window import Window
from pca_core.base import codec, storage
from pca_core.base.errors import InputError, JobError
from pca_core.base.names import Names, listed
from pca_core.methods import regular
from pca_core.summaries import tally
from pca_core.summaries.digest import Digest
from pca_core.tables.table import Plan

JOB_BYTES = 256 << 20  # of summaries from one job; more parts than that take several jobs


@dataclass(frozen=True)
class Stock:
    state: State  # with the new parts, and still the old models
    counted: tuple[Part, ...]  # those that the model is made of
    plan: Plan  # of their files
    pruned: Names


class Stocktaking:
    """One run's look at the input. It stores summaries, and commits nothing."""

    def __init__(
        self, folder: Folder, before: State, settings: Settings, tonight: Tonight, launch: Launch
    ) -> None:
        self._folder, self._before, self._settings = folder, before, settings
        self._tonight, self._launch = tonight, launch
        self._window = Window.of(settings.retention.window, tonight.as_of)
        self._layouts = Layouts(before, settings)
        self._was = {part.name: part for part in before.present}
        self._parts = {(part.name, part.files): part for part in before.present}
        self._listing: list[tuple[str, Stamp]] = []
        self._opened: set[Stamp] = set()
        self.read: set[Part] = set()
        self.waiting: set[str] = set()  # the URIs of files

    def take(self, inputs: Sequence[str]) -> Stock:
        """If files change under us, try again without them. What was read of the others is not read twice."""
        self._listing = survey.listing(inputs)
        while True:
            try:
                stock = self._attempt()
            except (InputError, JobError, OSError):
                if not self._more_must_wait():
                    raise
            else:
                if not self._more_must_wait():
                    return stock

    def _more_must_wait(self) -> bool:
        changed = survey.changed(self._opened) - self.waiting
        self.waiting |= changed
        return bool(changed)

    def _attempt(self) -> Stock:
        """Plan the files that are not waiting, and read each part that lacks a summary of their columns."""
        wanted, left_alone = self._divide()

        def stock(columns: Names) -> Stock:
            parts = {name: self._part(name, stamps) for name, stamps in wanted.items()}
            return self._stock(left_alone | parts, columns)

        files = [stamp for name, stamp in self._listing if name in wanted and stamp.uri not in self.waiting]
        found = self._planned(files, lambda: stock(self._before.columns))
        for _ in range(2):  # reading can show that a vanished part lives on, and so has no say in the columns
            columns = self._checked_columns(found.plan)
            key = columns_key(columns)
            stale = [p for p in found.state.present if p.name in wanted and p.has_rows and p.columns != key]
            if not stale:
                break
            self._read(stale, found.plan, columns)
            found = stock(columns)
        return replace(found, state=replace(found.state, columns=self._checked_columns(found.plan)))

    def _planned(self, files: Sequence[Stamp], stock: Callable[[], Stock]) -> Stock:
        """Open only new files. But `fit` judges a file by those before it too: in doubt, do as it does."""
        new = [stamp for stamp in files if stamp not in self._layouts]
        if len(new) < len(files):
            with suppress(InputError):
                self._learn(new)
                found = stock()
                columns, _ = found.plan.choose(self._settings.options.intake)
                same_columns = columns_key(columns) == columns_key(self._before.columns)
                if same_columns and not self._layouts.may_share_a_header(new, files):
                    return found
        self._learn(files)
        return stock()

    def _divide(self) -> tuple[dict[str, list[Stamp]], dict[str, Part]]:
        """The files that each part should be made of tonight, and the stored parts that stay as they are."""
        listed_files: dict[str, list[Stamp]] = {}
        for name, stamp in self._listing:
            listed_files.setdefault(name, []).append(stamp)
        wanted, left_alone = {}, {}
        for name, stamps in listed_files.items():
            steady, old = [stamp for stamp in stamps if stamp.uri not in self.waiting], self._was.get(name)
            in_flux = old and steady != stamps and not _versions(old.files) <= _versions(steady)
            if steady and not in_flux and self._window.holds(stamps[0].file):
                wanted[name] = steady
            elif old:
                left_alone[name] = old
        return wanted, left_alone

    def _learn(self, stamps: Sequence[Stamp]) -> None:
        self._opened.update(stamps)
        survey.settle(stamps)
        self._layouts.learn(stamps)

    def _part(self, name: str, stamps: Iterable[Stamp]) -> Part:
        files = tuple(self._layouts[stamp] for stamp in stamps)
        if part := self._parts.get((name, files)):
            return part
        part, old = Part(name, files), self._was.get(name)
        if old and old.marks < part.marks:
            return replace(part, earlier=replace(old, summary="", earlier=None))
        return part

    def _stock(self, present: dict[str, Part], columns: Names) -> Stock:
        same_rows = Adder(self._folder, columns, self._settings.options).same_rows
        gone, set_aside = vanished.sort_out(self._before, present, same_rows)
        pruned = self._to_prune(gone + set_aside)
        gone, set_aside = (tuple(p for p in parts if p.name not in pruned) for parts in (gone, set_aside))
        parts = present | (
            {part.name: part for part in gone} if self._settings.retention.keep_deleted else {}
        )
        counted = tuple(
            part for part in parts.values() if part.has_rows and self._window.holds(part.files[0].file)
        )
        files = self._in_order(counted)
        keys = tuple(dict.fromkeys(stamp.layout for _, stamp in files if stamp.layout))
        state = replace(
            self._before,
            present=tuple(present.values()),
            vanished=gone,
            set_aside=set_aside,
            counted_layouts=keys,
        )
        used = {stamp.layout for part in state.parts for stamp in part.files}
        state = replace(state, layouts={k: layout for k, layout in self._layouts.by_key.items() if k in used})
        return Stock(state, counted, self._layouts.plan(files), pruned)

    def _to_prune(self, parts: Sequence[Part]) -> Names:
        patterns = ["*"] if self._tonight.prune else list(map(storage.resolve, self._tonight.forget))

        def named(name: str) -> bool:
            return any(name == x or name.startswith(f"{x}/") or fnmatchcase(name, x) for x in patterns)

        return tuple(dict.fromkeys(part.name for part in parts if named(part.name)))

    def _in_order(self, parts: Iterable[Part]) -> list[tuple[str, Stamp]]:
        """As `fit` would list them, since the first file orders and spells the columns."""
        ranks = {stamp.uri: rank for rank, (_, stamp) in enumerate(self._listing)}
        files = [(part.name, stamp) for part in parts for stamp in part.files]

        def path(file: tuple[str, Stamp]) -> list[str]:
            return file[1].uri.split("/")

        here = sorted((file for file in files if file[1].uri in ranks), key=lambda file: ranks[file[1].uri])
        gone = sorted((file for file in files if file[1].uri not in ranks), key=path)
        return list(heapq.merge(here, gone, key=path))

    def _checked_columns(self, plan: Plan) -> Names:
        intake, window = self._settings.options.intake, self._window
        if not plan.files and self.waiting:
            raise JobError(
                f"no rows yet: {listed(map(storage.shown, self.waiting))} changed while being read"
            )
        if not plan.files and window.days:
            raise InputError(f"--window: there are no rows in the {window.days} days up to {window.today}")
        columns, _ = plan.choose(intake)
        plan.require(
            tally.inputs(columns, intake), "; mend the file, or --exclude the column and --reconfigure"
        )
        if not self._tonight.reconfigure:
            require_same_columns(self._before, plan, columns)
        self._settings.require_regular(len(columns))
        return columns

    def _read(self, parts: Sequence[Part], plan: Plan, columns: Names) -> None:
        options = self._settings.options
        summarizer = regular.summarizer(columns, options)
        size = max(JOB_BYTES // summarizer.summary_bytes, 1)
        with Session.open([], self._settings.reading, options.intake, self._launch) as session:
            session.plan = plan
            source = FileSource(session, options)
            for start in range(0, len(parts), size):
                batch = {part.name: part for part in parts[start : start + size]}
                files = [(part.name, stamp) for part in batch.values() for stamp in part.files]
                self._opened.update(stamp for _, stamp in files)
                session.plan = self._layouts.plan(files)
                for name, digest in source.summarize_groups(summarizer).items():
                    self._store(batch[name], digest)

    def _store(self, part: Part, digest: Digest) -> None:
        moments, key = digest.summary, codec.fingerprint(digest)
        self._folder.store(key, digest)
        squares = moments.f + moments.origin * (2 * moments.e + moments.counts * moments.origin)
        columns, rows = columns_key(moments.columns), digest.census.rows
        read = replace(part, summary=key, columns=columns, rows=rows, squares=float(squares.sum()))
        self._parts[part.name, part.files] = read
        self.read.add(read)


def _versions(stamps: Iterable[Stamp]) -> set[object]:
    return {stamp.version for stamp in stamps}
