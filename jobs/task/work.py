"""The mapper and the reducer of every job, on every runner: splits -> batches -> action -> outcome."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import IO, Any, ClassVar, Protocol

from pca_core.base import parallel
from pca_core.base.errors import CellError
from pca_core.summaries.tally import NOTHING, Tally
from pca_core.tables import small, view
from pca_core.tables.kept import Kept
from pca_core.tables.layout import BadInput, Batch, Fault, Layout, Piece, Request, Split
from pca_core.tables.parts import Written
from pca_core.tables.table import Task

EXAMPLES = 3  # skipped rows to show

Report = Callable[[int, int], None]  # told each batch's rows and bytes


@dataclass(frozen=True)
class Part:
    """What one task wrote."""

    split: Split  # its first
    written: tuple[Written, ...]  # none if it had no rows
    bare_above: int  # lines of bare delimiters above its last row
    bare_below: int


@dataclass(frozen=True, eq=False)
class Outcome:
    """What some tasks did. The reducer adds outcomes."""

    tallies: dict[str, Tally] = field(default_factory=dict)  # group -> what was summarized
    parts: tuple[Part, ...] = ()
    done: tuple[Split, ...] = ()  # the launcher checks that these tile the input
    rows: int = 0
    bad_rows: int = 0
    examples: tuple[Fault, ...] = ()
    totals: dict[str, int] = field(default_factory=dict)  # label -> rows left out, for the commonest labels

    def __add__(self, other: Outcome) -> Outcome:
        added = {group: self.tallies.get(group, NOTHING) + tally for group, tally in other.tallies.items()}
        return Outcome(
            self.tallies | added,
            self.parts + other.parts,
            self.done + other.done,
            self.rows + other.rows,
            self.bad_rows + other.bad_rows,
            (self.examples + other.examples)[:EXAMPLES],
            dict((Counter(self.totals) + Counter(other.totals)).most_common(100))
            if other.totals
            else self.totals,
        )

    @classmethod
    def total(cls, outcomes: Iterable[Outcome]) -> Outcome:
        """Their sum, in linear time: `+` would copy the ever longer tuples for each of 100,000 tasks."""
        total, parts, done = cls(), list[Part](), list[Split]()
        for outcome in outcomes:
            parts += outcome.parts
            done += outcome.done
            total += replace(outcome, parts=(), done=())
        return replace(total, parts=tuple(parts), done=tuple(done))

    def require_few_bad_rows(self, most: int) -> None:
        if self.bad_rows > most:
            first = self.examples[0]
            problem = f"{first.problem} (one of more than {most:,} bad rows, which is --max-bad-rows)"
            raise BadInput(replace(first, problem=problem))


class Action(Protocol):
    """What a job does with its batches."""

    job: ClassVar[str]  # the module whose MRJob carries it to a cluster

    @property
    def state_bytes(self) -> int:
        """The size of what a task holds besides its batch."""

    @property
    def prefers_one_task(self) -> bool: ...

    @property
    def shares_blas(self) -> bool:
        """Whether its products are few and large, so that each should use every core."""

    def apply(self, batch: Batch, split: Split) -> Any:
        """The costly part, on any thread."""

    def collect(self, results: Iterable[Any], task: Task) -> Outcome:
        """A task's results, in input order."""


@dataclass(frozen=True, eq=False)
class Work:
    """All that a task is told, besides its splits."""

    layouts: tuple[Layout, ...]
    request: Request
    action: Action

    def map(
        self,
        task: Task,
        threads: int,
        report: Report,
        piped: IO[bytes] | None = None,
        kept: Kept | None = None,
    ) -> Outcome:
        """Do one task. `piped` has the lines of its one split, if Hadoop reads them for us."""
        ledger = Outcome()

        def process(bundle: tuple[Split, list[Piece]]) -> list[tuple[Any, Outcome, int]]:
            split, pieces = bundle
            return [apply(x, split) for x in small.joined([piece() for piece in pieces], self.request.rows)]

        def apply(batch: Batch, split: Split) -> tuple[Any, Outcome, int]:
            read = Outcome(
                rows=batch.X.shape[0],
                bad_rows=len(batch.skipped),
                examples=batch.skipped,
                totals=dict(Counter(batch.totals)),
            )
            try:
                return self.action.apply(batch, split), read, batch.size
            except CellError as error:
                raise BadInput(batch.fault(error.row, error.column, error.problem)) from None

        def results() -> Iterator[Any]:
            nonlocal ledger
            bundles = small.bundles(self._pieces(task, threads, piped, kept))
            for result, read, size in (
                x for done in parallel.ordered_map(process, bundles, threads) for x in done
            ):
                ledger += read
                ledger.require_few_bad_rows(self.request.max_bad_rows)
                report(read.rows, size)
                yield result

        return self.action.collect(results(), task) + ledger + Outcome(done=task)

    def _pieces(
        self, task: Task, threads: int, piped: IO[bytes] | None, kept: Kept | None
    ) -> Iterator[tuple[Split, Piece]]:
        request = replace(self.request, threads=threads)
        for split in task:
            decode = partial(view.pieces, self.layouts[split.layout], split, request, piped)
            yield from ((split, piece) for piece in (kept.read(split, decode) if kept else decode()))
