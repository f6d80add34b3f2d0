"""A formula as one SELECT. From the inside out, its steps cast the cells, centre the features and multiply.

Groups are rows of constants, joined on their levels, so the arithmetic is written once for all of them.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pca_core.base.arrays import Vector
from pca_core.base.names import Names
from pca_core.export.dialects import Dialect
from pca_core.export.formula import MARK, Formula, Number
from pca_core.export.spellings import Label
from pca_core.features.checks import LARGEST
from pca_core.features.labels import MISSING

CHAIN = 16  # terms in a row. Longer sums are nested, as parsers limit an expression's depth


class Constants(NamedTuple):
    """A map's numbers as expressions, and what the query needs to reach them."""

    fill: Sequence[str]
    mean: Sequence[str]
    weights: Sequence[Sequence[str]]  # for each score
    join: str = ""
    carried: Sequence[str] = ()


@dataclass(frozen=True)
class Select:
    formula: Formula
    dialect: Dialect
    table: str
    keep: Names

    def text(self) -> str:
        formula, dialect = self.formula, self.dialect
        named = (*formula.categories, *formula.by)
        dialect.require_apart(tuple(x.column for x in formula.numbers + named))
        dialect.require_apart(self.keep + formula.scores)
        kept, plain = _numbered("k", len(self.keep)), _numbered("x", len(formula.numbers))
        texts, levels = _numbered("t", len(named)), _numbered("l", len(named))
        constants = self._joined(levels[len(formula.categories) :]) if formula.by else self._literals()

        cells = [
            *map(dialect.cell, self.keep),
            *(dialect.number(x.column, x.may_be_flag) for x in formula.numbers),
            *(dialect.stripped(label.column) for label in named),
        ]
        source = ".".join(map(dialect.name, self.table.split(".")))
        query = self._step(_named(cells, kept + plain + texts), f"{source} AS t")
        if named:
            query = self._step(
                kept + plain + _named(map(self._level, texts, named), levels), _nested(query, "cells")
            )

        features = [*map(self._number, plain, formula.numbers, constants.fill)]
        for name, label in zip(levels, formula.categories, strict=False):
            features += (self._indicator(name, level) for level in label.levels)
        centred = _numbered("z", len(features))
        moved = _named((f"{x} - {mean}" for x, mean in zip(features, constants.mean, strict=True)), centred)
        query = self._step([*kept, *moved, *constants.carried], _nested(query, "features") + constants.join)

        sums = (_sum([f"{z} * {w}" for z, w in zip(centred, x, strict=True)]) for x in constants.weights)
        results = _named([*kept, *sums], list(map(dialect.name, self.keep + formula.scores)))
        return self._step(results, _nested(query, "centred"), f" /* {MARK} */") + "\n"

    def _step(self, items: list[str], source: str, comment: str = "") -> str:
        self.dialect.require_room(len(items))
        return f"SELECT{comment}\n  " + ",\n  ".join(items) + f"\nFROM {source}"

    def _literals(self) -> Constants:
        fill, mean, matrix = self.formula.maps[()]
        fills = ["NULL"] * len(self.formula.numbers) if fill is None else _literals(fill)
        return Constants(fills, _literals(mean), list(map(_literals, matrix.T)))

    def _joined(self, levels: list[str]) -> Constants:
        """A group without a row gets nulls, and so does a score beyond its group's k."""
        formula, dialect, rows = self.formula, self.dialect, list[str]()
        q, p = len(formula.numbers), len(next(iter(formula.maps.values())).mean)
        keys, weights = _numbered("g", len(levels)), _numbered("w", len(formula.scores))
        for key, (fill, mean, matrix) in formula.maps.items():
            fills = ["NULL"] * q if fill is None else _literals(fill)
            arrays = [dialect.array(x) for x in (_literals(mean) + fills, *map(_literals, matrix.T))]
            beyond = ["NULL"] * (len(weights) - matrix.shape[1])
            rows.append(", ".join([*map(dialect.text, key), *arrays, *beyond]))
        values, names = ",\n  ".join(f"({row})" for row in rows), ", ".join([*keys, "m", *weights])
        same = " AND ".join(f"{ours} = {theirs}" for ours, theirs in zip(levels, keys, strict=True))
        return Constants(
            fill=[dialect.element("m", p + j) for j in range(q)],
            mean=[dialect.element("m", j) for j in range(p)],
            weights=[[dialect.element(name, j) for j in range(p)] for name in weights],
            join=f"\nLEFT JOIN (VALUES\n  {values}\n) AS models ({names}) ON {same}",
            carried=weights,
        )

    def _number(self, x: str, number: Number, fill: str) -> str:
        """Null for a value that `transform` refuses. In all three databases NaN equals itself."""
        codes = [f"CAST('NaN' AS {self.dialect.double})", *_literals(self.formula.gap_codes)]
        value = {
            None: x,
            "log": f"LN({x})",
            "log1p": f"LN(1 + {x}) - (1 + {x} - 1 - {x}) / (1 + {x})",  # with what the sum rounded away
        }[number.log]
        return (
            f"CASE WHEN {x} IS NULL OR {x} IN ({', '.join(codes)}) THEN {fill} "
            f"WHEN {x} > {_literal(number.floor)} AND {x} <= {_literal(LARGEST)} THEN {value} END"
        )

    def _level(self, text: str, label: Label) -> str:
        quoted = self.dialect.text
        cases = [f"WHEN {text} IS NULL THEN {quoted(MISSING)}"]
        for level, aliases in label.aliases.items():
            cases.append(f"WHEN {text} IN ({', '.join(map(quoted, aliases))}) THEN {quoted(level)}")
        return f"CASE {' '.join(cases)} ELSE {self.dialect.without_point(text)} END"

    def _indicator(self, name: str, level: str) -> str:
        lacking = f"WHEN {self.dialect.text(MISSING)} THEN NULL " * self.formula.needs_levels
        indicator = f"CASE {name} {lacking}WHEN {self.dialect.text(level)} THEN 1 ELSE 0 END"
        return f"CAST({indicator} AS {self.dialect.double})"


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{i}" for i in range(count)]


def _named(expressions: Iterable[str], names: list[str]) -> list[str]:
    return [f"{x} AS {name}" for x, name in zip(expressions, names, strict=True)]


def _nested(query: str, name: str) -> str:
    """Not indented, since a name or a level may hold a line break."""
    return f"({query}) AS {name}"


def _literal(value: float) -> str:
    """With an exponent, or it would be a decimal."""
    text = repr(float(value))
    return text if "e" in text else f"{text}e0"


def _literals(values: Vector) -> list[str]:
    return list(map(_literal, values.tolist()))


def _sum(terms: Sequence[str]) -> str:
    if len(terms) <= CHAIN:
        return " + ".join(terms)
    return _sum([f"({_sum(terms[i : i + CHAIN])})" for i in range(0, len(terms), CHAIN)])
