"""Polars lazy frames and DuckDB relations. Each pass runs the query again, and holds a few of its batches."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pca_core.base.errors import CellError, InputError

BATCH_ROWS = 1 << 15
HEAD_ROWS = 256  # from which a column's kind is told, as in any table

Verb = Callable[[Any], Any]  # from an Arrow table to another of as many rows


@dataclass(frozen=True, eq=False)
class Query(ABC):
    data: Any

    @staticmethod
    def of(data: Any) -> Query | None:
        kind = {"LazyFrame": Lazy, "DuckDBPyRelation": Relation}.get(type(data).__name__)
        return kind(data) if kind else None

    @abstractmethod
    def __iter__(self) -> Iterator[Any]:
        """Arrow tables."""

    @abstractmethod
    def head(self) -> Any: ...

    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def mapped(self, verb: Verb) -> Any:
        """The verb's result for all the rows."""


class Lazy(Query):
    def __iter__(self) -> Iterator[Any]:
        return (frame.to_arrow() for frame in self.data.collect_batches(chunk_size=BATCH_ROWS))

    def head(self) -> Any:
        return self.data.head(HEAD_ROWS).collect().to_arrow()

    def count(self) -> int:
        import polars as pl

        return self.data.select(pl.len()).collect().item()

    def mapped(self, verb: Verb) -> Any:
        """Lazy in turn. No filter or choice of columns may move ahead of the verb."""
        import polars as pl

        schema = pl.DataFrame(verb(self.head())).schema

        def run(frame: Any) -> Any:
            try:
                return pl.DataFrame(verb(frame.to_arrow())) if len(frame) else pl.DataFrame(schema=schema)
            except CellError as error:  # Polars does not say where a batch begins
                raise InputError(f"column {error.column!r}: {error.problem}") from None

        pushdowns = {"predicate_pushdown": False, "projection_pushdown": False, "slice_pushdown": True}
        return self.data.map_batches(run, schema=schema, streamable=True, **pushdowns)


class Relation(Query):
    def __iter__(self) -> Iterator[Any]:
        import pyarrow as pa

        return (pa.Table.from_batches([batch]) for batch in self.data.to_arrow_reader(BATCH_ROWS))

    def head(self) -> Any:
        return self.data.limit(HEAD_ROWS).to_arrow_table()

    def count(self) -> int:
        return self.data.count("*").fetchall()[0][0]

    def mapped(self, verb: Verb) -> Any:
        """An Arrow table. A stream would end as soon as its reader used the connection."""
        import pyarrow as pa

        parts, start = [], 0
        for table in self:
            try:
                parts.append(verb(table))
            except CellError as error:
                raise error.after(start) from None
            start += len(table)
        return pa.concat_tables(parts or [verb(self.head())], promote_options="permissive")
