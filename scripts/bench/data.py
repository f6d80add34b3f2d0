"""The benchmarks' input files: described by value, written on first use, and kept."""

from __future__ import annotations

import gzip
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from scripts.datasets import Batches

DAYS = [f"dt={date(2026, 1, 1) + timedelta(day)}" for day in range(365)]
SMALLEST = 1000  # rows: no table is scaled down further


@dataclass(frozen=True)
class Form:
    """A way to store a table."""

    name: str
    suffix: str
    write: Callable[[Batches, Path, Data], None]


@dataclass(frozen=True)
class Data:
    """A generator from `scripts.datasets`, its size, and the form of its file."""

    generator: Callable[..., Batches]
    n: int
    p: int | None  # None where the generator has its own columns
    form: Form
    precise: bool = False  # the paper's data with all 17 digits

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.n,) if self.p is None else (self.n, self.p)

    @property
    def content(self) -> str:
        """Names the rows, whatever their form."""
        name = "precise" if self.precise else self.generator.__name__
        return f"{name} {' x '.join(f'{size:,}' for size in self.shape)}"

    def __str__(self) -> str:
        return f"{self.content}, {self.form.name}"

    def but(self, **changes: Any) -> Data:
        return replace(self, **changes)

    def scaled(self, scale: float) -> Data:
        return self.but(n=max(round(self.n * scale), min(self.n, SMALLEST)))

    def path(self, cache: Path) -> Path:
        """The file or folder, which is written now if it is not in the cache."""
        stem = self.content.replace(",", "").replace(" ", "-")
        path = cache / (stem + self.form.suffix)
        if not path.exists():
            draft = cache / "draft"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            batches = self.generator(*self.shape, **({"decimals": None} if self.precise else {}))
            self.form.write(batches, draft / path.name, self)
            (draft / path.name).rename(path)
        return path


def files(path: Path) -> list[Path]:
    return [path] if path.is_file() else [file for file in path.rglob("*") if file.is_file()]


def _csv(batches: Batches, path: Path, _: Data, opener: Callable[..., Any] = open, **dialect: Any) -> None:
    with opener(path, "wb") as file:
        for i, batch in enumerate(batches):
            file.write(pl.DataFrame(batch).write_csv(include_header=i == 0, **dialect).encode())


def _arff(batches: Batches, path: Path, data: Data) -> None:
    attributes = "".join(f"@attribute x{j + 1} numeric\n" for j in range(data.shape[1]))
    with path.open("w") as file:
        file.write(f"@relation table\n{attributes}@data\n")
        file.writelines(pl.DataFrame(batch).write_csv(include_header=False) for batch in batches)


def _libsvm(batches: Batches, path: Path, _: Data) -> None:
    with path.open("w") as file:
        for batch in batches:
            indices, values = pc.add(batch["indices"].flatten(), 1), batch["values"].flatten()
            cells = pc.binary_join_element_wise(indices.cast(pa.string()), values.cast(pa.string()), ":")
            rows = pa.FixedSizeListArray.from_arrays(cells, batch["values"].type.list_size)
            lines = pl.DataFrame({"label": batch["topic"], "cells": pl.Series(rows).arr.join(" ")})
            file.write(lines.write_csv(include_header=False, separator=" ", quote_style="never"))


def _parquet(
    batches: Batches, path: Path, data: Data, group: Callable[[Data], int] = lambda _: 2**20, **options: Any
) -> None:
    """By default, the file that `pyarrow.parquet.write_table` makes of the whole table."""
    first = next(batches)
    with pq.ParquetWriter(path, first.schema, **options) as writer:
        for table in _tables(chain([first], batches), repeat(group(data))):
            writer.write_table(table, row_group_size=len(table))


def _orc(batches: Batches, path: Path, _: Data) -> None:
    """With Arrow's defaults, which are those of pandas."""
    from pyarrow import orc

    with orc.ORCWriter(str(path)) as writer:
        for batch in batches:
            writer.write(pa.table(batch))


def _json_lines(batches: Batches, path: Path, _: Data) -> None:
    with path.open("wb") as file:
        for batch in batches:
            pl.DataFrame(batch).write_ndjson(file)


def _lake(batches: Batches, path: Path, _: Data, kind: str, plain: bool = False) -> None:
    """100 daily partitions, or only their data files. Iceberg cannot be moved, so `path` is a link."""
    rows, home = pa.Table.from_batches(batches), path.parents[1] / f"{path.name}.table"
    days = (np.arange(len(rows)) * 100 // len(rows) + 20_454).astype("datetime64[D]")
    rows = rows.append_column("dt", [days])
    shutil.rmtree(home, ignore_errors=True)
    if kind == "Delta":
        from deltalake import write_deltalake

        write_deltalake(home, rows, partition_by="dt")
    else:
        from pyiceberg.catalog import load_catalog

        catalog = load_catalog("bench", type="in-memory", warehouse=str(home))
        catalog.create_namespace("db")
        table = catalog.create_table("db.t", rows.schema, str(home))
        table.update_spec().add_identity("dt").commit()
        table.append(rows)
    if plain:
        shutil.rmtree(home / ("_delta_log" if kind == "Delta" else "metadata"))
    path.symlink_to(home.resolve())


def _saved_by(writer: str) -> Callable[[Batches, Path, Data], None]:
    """The whole table, as a library writes it by default."""

    def write(batches: Batches, path: Path, _: Data) -> None:
        table, form = pa.Table.from_batches(batches), path.suffix[1:]
        if writer == "pandas":
            getattr(table.to_pandas(), f"to_{form}")(path, index=False)
        elif writer == "Polars":
            getattr(pl.DataFrame(table), f"write_{form}")(path)
        else:
            import duckdb

            getattr(duckdb.from_arrow(table), f"write_{form}")(str(path))

    return write


def _folder(batches: Batches, path: Path, data: Data, names: list[str], form: Form) -> None:
    """Equal shares of the rows, under each of `names`."""
    lengths = (len(range(i, data.n, len(names))) for i in range(len(names)))
    for name, table in zip(names, _tables(batches, lengths), strict=True):
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        form.write(iter(table.to_batches()), path / name, data)


def _tables(batches: Batches, lengths: Iterator[int]) -> Iterator[pa.Table]:
    """The same rows, cut into tables of the given lengths, until the rows run out."""
    held: list[pa.RecordBatch] = []
    for length in lengths:
        while sum(map(len, held)) < length and (batch := next(batches, None)) is not None:
            held.append(batch)
        if not any(map(len, held)):
            return
        table = pa.Table.from_batches(held)
        yield table.slice(0, length)
        held = table.slice(min(length, len(table))).to_batches()


CSV = Form("CSV", ".csv", _csv)
GZIP = Form("gzip CSV", ".csv.gz", partial(_csv, opener=partial(gzip.open, compresslevel=6)))
COMMAS = Form("CSV with decimal commas", "-commas.csv", partial(_csv, separator=";", decimal_comma=True))
ARFF = Form("ARFF", ".arff", _arff)
LIBSVM = Form("LIBSVM", ".libsvm", _libsvm)
PARQUET = Form("Parquet", ".parquet", _parquet)
ONE_GROUP = Form("Parquet, one row group", "-whole.parquet", partial(_parquet, group=lambda data: data.n))
SPARK_GROUPS = Form(  # Spark drops a dictionary that saves no space
    "Parquet, 128 MB row groups",
    "-spark.parquet",
    partial(_parquet, group=lambda data: 2**27 // (8 * data.p), use_dictionary=False),
)
SAVED = {
    (form, writer): Form(f"{form} from {writer}", f"-{writer.lower()}.{form.lower()}", _saved_by(writer))
    for form in ("CSV", "Parquet")
    for writer in ("pandas", "Polars", "DuckDB")
}
ORC = Form("ORC", ".orc", _orc)
JSON_LINES = Form("JSON Lines", ".jsonl", _json_lines)
LAKES = {
    Form(kind, f"-{kind.lower()}", partial(_lake, kind=kind)): Form(
        f"{kind}'s plain files", f"-{kind.lower()}-files", partial(_lake, kind=kind, plain=True)
    )
    for kind in ("Delta", "Iceberg")
}
SMALL_FILES = Form(
    "1,000 CSV files", "-parts", partial(_folder, names=[f"part-{i:05}.csv" for i in range(1000)], form=CSV)
)
DAILY = Form(
    "365 daily Parquet partitions",
    "-days",
    partial(_folder, names=[f"{day}/part-0.parquet" for day in DAYS], form=PARQUET),
)
