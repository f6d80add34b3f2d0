"""A Spark frame, summed and scored where it is. To an executor, each Arrow batch is a table in memory."""

from __future__ import annotations

import dataclasses
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module
from pkgutil import walk_packages
from typing import Any

import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructField, StructType

from pca_core.base import budget
from pca_core.base.codec import Codec
from pca_core.base.errors import CellError, InputError
from pca_core.base.names import Names, find, listed, require_distinct
from pca_core.features.block import Block
from pca_core.features.recipe import Recipe
from pca_core.features.scaling import Scaling
from pca_core.methods.base import Options
from pca_core.models.scorer import Scorer
from pca_core.summaries.base import Summarizer
from pca_core.summaries.digest import Digest
from pca_core.summaries.tally import NOTHING, Tally
from pca_core.tables import frames, series, where
from pca_core.tables.memory import MemorySource
from pca_core.tables.queries import HEAD_ROWS
from pca_core.tables.spark import executors, transport
from pca_core.tables.spark.executors import Batches
from pca_core.tables.spark.transport import Packing

SKEW = 4  # times its even share of the sample, that a partition offers
DRAW_BYTES = 8 * budget.SAMPLE_CELLS  # the most that a whole sample takes
MANY_PARTITIONS = 1000  # assumed of a Spark Connect frame, which does not say


class SparkSource(MemorySource):
    """Its first rows are a table in memory, and decide the recipe. Each pass is a Spark job."""

    def __init__(self, frame: Any, options: Options, recipe: Recipe | None) -> None:
        super().__init__(head(frame), options, recipe)
        tested = where.parse(options.intake.where).columns if options.intake.where else ()
        self._frame = _only(frame, _fields(frame, self.recipe.inputs + self.recipe.labelled + tested))

    def summarize(self, summarizer: Summarizer) -> Digest:
        with executors.explained():
            count = self._frame.rdd.getNumPartitions() if hasattr(self._frame, "_jdf") else MANY_PARTITIONS
            share = min(SKEW / min(max(count, 1), 16 * SKEW), 1) * (self.sights is NOTHING)
            brief = _wire().encode((self.recipe, self._options.intake, summarizer, share))
            sent, packing = transport.packed(self._frame)
            tallies = executors.mapped(sent, partial(_tally, brief, packing))

            def size(values: int) -> float:
                return summarizer.summary_bytes + min(share * count / values, 1) * DRAW_BYTES

            total = _total(executors.reduced(tallies, count, size, _added))
        self.sights = total.sights if share else self.sights
        if total.extremes:
            total.extremes.refuse_codes(self.recipe.features, _where)
        return total.digest(self.recipe, summarizer, self._skipped, self._options.analysis)

    def notes(self, scaling: Scaling, n: float) -> list[str]:
        extremes = self.sights.extremes
        return extremes.notes(self.recipe, scaling, n, _where) if extremes else []

    def has_at_most(self, rows: int) -> bool:
        with executors.explained():
            return self._frame.limit(rows + 1).count() <= rows

    def sample(self) -> Block:
        with executors.explained():
            share = budget.sample_rows(self.recipe.width) / max(self._frame.count(), 1)
            drawn = transport.collected(self._frame.sample(fraction=min(share, 1.0), seed=0))
        if len(drawn):
            self._tables = series.of(drawn, self._options.intake)
        return super().sample()


def transformed(frame: Any, verb: Callable[[Scorer, Any], Any], scorer: Scorer, reads: Names) -> Any:
    """A lazy frame with the verb's columns in place of those that it reads.

    The others stay, because a Spark frame has no index or order by which to join them again.
    """
    results = from_arrow_schema(verb(scorer, head(frame)).schema)
    read = _fields(frame, reads)
    kept = [field for field in frame.schema if field.name not in read]
    if clashes := [field.name for field in kept if field.name in results.names]:
        raise InputError(f"the frame has its own column {listed(clashes)}; rename or drop it")
    schema = StructType([*kept, *(StructField(x.name, x.dataType) for x in results)])
    sent, packing = transport.packed(frame)
    run = partial(_transform, verb, _wire().encode(scorer), packing, [field.name for field in kept])
    return executors.in_arrow(sent, run, schema)


def _tally(brief: bytes, packing: Packing, batches: Batches) -> bytes:
    """The mapper. In a first pass it is told about what share of the rows its partition has."""
    (recipe, intake, summarizer, share), total = _wire().decode(brief), NOTHING
    size, number, seen = summarizer.block_rows(recipe.width), executors.partition(), set[str]()
    for first, table in transport.tables(batches, packing):
        rows = frames.reader(
            table := where.filtered(table, intake.where, intake.na_values) if intake.where else table,
            recipe.inputs,
            recipe.intake.na_values,
            recipe.labelled,
            seen,
        )
        for start in range(first, first + len(table), size):
            locate = partial(_place, number, start) if share else None
            with _located(start):
                X = rows(start - first, size)
                part = share * X.shape[0] / (start + X.shape[0])
                total += Tally.of(X, recipe, summarizer, f"{number}:{start}", locate, part)
    return _wire().encode(_thinned(total.naming(seen), share))


def _thinned(tally: Tally, share: float) -> Tally:
    """With no more of the sample than this share, as every partition sends some."""
    if (draw := tally.draw) is None:
        return tally
    few = dataclasses.replace(draw, size=math.ceil(share * draw.size)).thinned()
    return dataclasses.replace(tally, draw=dataclasses.replace(few, size=draw.size))


def _total(tallies: Iterable[bytes]) -> Tally:
    return sum(map(_wire().decode, tallies), NOTHING)


def _added(tallies: Iterable[bytes]) -> bytes:
    """The reducer."""
    return _wire().encode(_thinned(_total(tallies), 1))


def _transform(
    verb: Callable[[Scorer, Any], Any], brief: bytes, packing: Packing, kept: list[str], batches: Batches
) -> Batches:
    scorer = _wire().decode(brief)
    for first, table in transport.tables(batches, packing):
        with _located(first):
            results = verb(scorer, table)
        yield from pa.table([*table.select(kept), *results], names=kept + results.column_names).to_batches()


def head(frame: Any) -> pa.Table:
    require_distinct(frame.columns, "the frame")
    if frame.isStreaming:
        raise InputError("this frame is a stream; fit a batch frame, and transform inside foreachBatch")
    with executors.explained():
        return transport.collected(frame.limit(HEAD_ROWS))


def _only(frame: Any, fields: list[str]) -> Any:
    wanted = set(fields)
    places = [f"c{j}" for j, name in enumerate(frame.columns) if name in wanted]
    return frame if fields == frame.columns else transport.plain(frame).selectExpr(*places).toDF(*fields)


def _fields(frame: Any, columns: Names) -> list[str]:
    """Those that hold these columns, alone or in a vector."""
    names = frame.columns
    places = find([*columns, *{re.sub(r"\[\d+\]$", "", name) for name in columns}], names)
    return [names[j] for j in sorted({j for j in places if j is not None})]


def _place(partition: int, start: int, row: int) -> tuple[int, int]:
    return partition, start + row


def _where(place: tuple[int, int]) -> str:
    return f"partition {place[0]}, row {place[1] + 1}"


@contextmanager
def _located(start: int) -> Iterator[None]:
    try:
        yield
    except CellError as error:
        raise InputError(f"partition {executors.partition()}, {error.after(start)}") from None


@cache
def _wire() -> Codec:
    """Every dataclass of the mathematics. Both sides run the same code, so this is no stored format."""
    packages = [import_module(f"pca_core.{x}") for x in ("features", "summaries", "models", "methods")]
    modules = (import_module(x.name) for p in packages for x in walk_packages(p.__path__, f"{p.__name__}."))
    found = (value for module in modules for value in vars(module).values())
    return Codec.of(*{x for x in found if isinstance(x, type) and dataclasses.is_dataclass(x)})
