"""The pieces of SQL in which databases differ. sqlglot writes every name and text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from sqlglot import exp

from pca_core.base.errors import InputError
from pca_core.base.names import Names, listed, repeated
from pca_core.export.spellings import SPACES

ELEMENT = re.compile(r"(.+)\[(\d+)\]", re.S)


@dataclass(frozen=True)
class Dialect:
    """What DuckDB takes."""

    lists: frozenset[str]  # `v[0]` is an element of the column v, if that is one of these

    key = "duckdb"
    double, string = "DOUBLE", "TEXT"
    first_element = 1
    character, group, everywhere = r"\x{{{:x}}}", r"\1", ", 'g'"  # in regular expressions

    def name(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(self.key)

    def text(self, text: str) -> str:
        return exp.Literal.string(text).sql(self.key)

    def cell(self, name: str) -> str:
        """A column of the table `t`."""
        if (found := ELEMENT.fullmatch(name)) and found[1] in self.lists:
            return self.element(self.cell(found[1]), int(found[2]))
        return f"t.{self.name(name)}"

    def number(self, name: str, may_be_flag: bool) -> str:
        return f"CAST({self.cell(name)} AS {self.double})"

    def stripped(self, name: str) -> str:
        """A column as text, without the space around it."""
        space = f"[{''.join(map(self.character.format, SPACES))}]+"
        cell, pattern = f"CAST({self.cell(name)} AS {self.string})", self.text(f"^{space}|{space}$")
        return f"REGEXP_REPLACE({cell}, {pattern}, ''{self.everywhere})"

    def without_point(self, text: str) -> str:
        whole = self.text(r"^(-?[0-9]+)[.]0$")
        return f"REGEXP_REPLACE({text}, {whole}, {self.text(self.group)})"

    def array(self, items: Iterable[str]) -> str:
        return f"CAST(ARRAY[{', '.join(items)}] AS {self.double}[])"

    def element(self, array: str, place: int) -> str:
        return f"{array}[{place + self.first_element}]"

    def require_apart(self, names: Names) -> None:
        """Of two columns that differ only in case, it would read the first twice."""
        if twice := repeated([name.lower() for name in names]):
            raise InputError(f"{self.key} ignores case, and would see {listed(twice)} twice; rename one")

    def require_room(self, columns: int) -> None:
        """For so many in one SELECT."""


class Postgres(Dialect):
    key = "postgres"
    double = "DOUBLE PRECISION"
    character = r"\u{:04x}"

    def number(self, name: str, may_be_flag: bool) -> str:
        """It casts a boolean to a number only by way of text, and that would round a `real`."""
        if not may_be_flag:
            return super().number(name, may_be_flag)
        cell = self.cell(name)
        return (
            f"CASE pg_typeof({cell})::text WHEN 'boolean' THEN {cell}::text::boolean::int "
            f"WHEN 'real' THEN {cell}::text::real ELSE {cell}::text::float8 END"
        )

    def require_apart(self, names: Names) -> None:
        if twice := repeated([name.encode()[:63].decode(errors="ignore") for name in names]):
            raise InputError(
                f"postgres reads 63 bytes of a name, and would see {listed(twice)} twice; rename one"
            )

    def require_room(self, columns: int) -> None:
        if columns > 1664:
            raise InputError(f"postgres selects at most 1,664 columns, and this model needs {columns:,}")


class Spark(Dialect):
    key = "spark"
    string = "STRING"
    first_element = 0
    group, everywhere = "$1", ""

    def name(self, name: str) -> str:
        return super().name(_without_variables(name))

    def text(self, text: str) -> str:
        return super().text(_without_variables(text))

    def array(self, items: Iterable[str]) -> str:
        return f"ARRAY({', '.join(items)})"


def _without_variables(text: str) -> str:
    if "${" in text:
        raise InputError(f"Spark would take {text!r} for a variable; rename it")
    return text


DIALECTS = {dialect.key: dialect for dialect in (Dialect, Postgres, Spark)}
