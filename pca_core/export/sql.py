"""A formula as one SELECT. sqlglot writes every name and text; only sums of numbers are joined here."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlglot import exp

from pca_core.base.errors import InputError
from pca_core.base.names import Names, listed, repeated
from pca_core.export.formula import MARK, Formula, Number
from pca_core.features.checks import LARGEST

POSTGRES_COLUMNS = 1664  # in one SELECT
CHAIN = 16  # terms in a row. Longer sums are nested, as parsers limit an expression's depth
ELEMENT = re.compile(r"(.+)\[(\d+)\]", re.S)


@dataclass(frozen=True)
class Writer:
    dialect: str
    lists: frozenset[str]  # `v[0]` is an element of the column v, if that is one of these

    def name(self, name: str) -> str:
        return self._written(exp.to_identifier(name, quoted=True))

    def cell(self, name: str) -> str:
        if (element := ELEMENT.fullmatch(name)) and element[1] in self.lists:
            return f"{self.cell(element[1])}[{int(element[2]) + (self.dialect != 'spark')}]"
        return f"t.{self.name(name)}"

    def double(self, sql: str) -> str:
        return f"CAST({sql} AS {'DOUBLE PRECISION' if self.dialect == 'postgres' else 'DOUBLE'})"

    def number(self, number: Number) -> str:
        """PostgreSQL casts a boolean to a number only by way of text, and that would round a `real`."""
        cell = self.cell(number.column)
        if not (number.may_be_flag and self.dialect == "postgres"):
            return self.double(cell)
        return (
            f"CASE pg_typeof({cell})::text WHEN 'boolean' THEN {cell}::text::boolean::int "
            f"WHEN 'real' THEN {cell}::text::real ELSE {cell}::text::float8 END"
        )

    def require_apart(self, names: Names) -> None:
        """Of two columns that differ only in case, DuckDB would read the first twice."""
        if self.dialect != "postgres" and (twice := repeated([name.lower() for name in names])):
            raise InputError(f"{self.dialect} ignores case, and would see {listed(twice)} twice; rename one")

    def _written(self, node: exp.Expression) -> str:
        if self.dialect == "spark" and "${" in node.name:
            raise InputError(f"Spark would take {node.name!r} for a variable; rename it")
        return node.sql(self.dialect)


def lists_in(names: Names) -> frozenset[str]:
    return frozenset(name[:-3] for name in names if name.endswith("[0]"))


def select(formula: Formula, writer: Writer, table: str, keep: Names) -> str:
    """The inner query centres each feature once, and the outer one multiplies."""
    writer.require_apart(formula.columns)
    writer.require_apart(keep + formula.scores)
    if writer.dialect == "postgres" and (width := len(keep) + len(formula.mean)) > POSTGRES_COLUMNS:
        raise InputError(f"PostgreSQL selects at most {POSTGRES_COLUMNS:,} columns, and this needs {width:,}")
    inner = [f"{writer.cell(name)} AS k{i}" for i, name in enumerate(keep)]
    cells, inner = inner, [f"k{i}" for i in range(len(keep))]
    outer = [f"k{i} AS {writer.name(name)}" for i, name in enumerate(keep)]
    for j, number in enumerate(formula.numbers):
        fill = "NULL" if formula.fill is None else _literal(formula.fill[j])
        cells.append(f"{writer.number(number)} AS x{j}")
        inner.append(
            f"{_feature(f'x{j}', number, formula, fill, writer)} - {_literal(formula.mean[j])} AS z{j}"
        )
    for name, weights in zip(formula.scores, formula.matrix.T.tolist(), strict=True):
        terms = [f"z{j} * {_literal(weight)}" for j, weight in enumerate(weights)]
        outer.append(f"{_sum(terms)} AS {writer.name(name)}")
    source = ".".join(map(writer.name, table.split(".")))
    return (
        f"SELECT /* {MARK} */\n{_lines(outer, 2)}\n"
        f"FROM (\n  SELECT\n{_lines(inner, 4)}\n"
        f"  FROM (\n    SELECT\n{_lines(cells, 6)}\n    FROM {source} AS t\n  ) AS cells\n) AS centred\n"
    )


def _feature(x: str, number: Number, formula: Formula, fill: str, writer: Writer) -> str:
    """Null for a value that `transform` refuses. In all three dialects NaN equals itself."""
    codes = [_literal(c) if np.isfinite(c) else writer.double(f"'{c}'") for c in (np.nan, *formula.gap_codes)]
    value = {
        None: x,
        "log": f"LN({x})",
        "log1p": f"LN(1 + {x}) - (1 + {x} - 1 - {x}) / (1 + {x})",  # with what the sum rounded away
    }[number.log]
    return (
        f"CASE WHEN {x} IS NULL OR {x} IN ({', '.join(codes)}) THEN {fill} "
        f"WHEN {x} > {_literal(number.floor)} AND {x} <= {_literal(LARGEST)} THEN {value} END"
    )


def _literal(value: float) -> str:
    """With an exponent, or it would be a decimal."""
    text = repr(float(value))
    return text if "e" in text else f"{text}e0"


def _sum(terms: Sequence[str]) -> str:
    if len(terms) <= CHAIN:
        return " + ".join(terms)
    return _sum([f"({_sum(terms[i : i + CHAIN])})" for i in range(0, len(terms), CHAIN)])


def _lines(items: list[str], indent: int) -> str:
    return ",\n".join(" " * indent + item for item in items)
