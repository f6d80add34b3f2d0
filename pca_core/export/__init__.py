"""Models in the forms of other programs. They hold no sums or rows, and their writers are imported on use."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from pca_core.base import storage
from pca_core.base.errors import InputError, require_extra
from pca_core.base.options import Group, option, parse
from pca_core.base.storage import Path, guard
from pca_core.models.solution import Solution

FORMS = ("json", "sql", "onnx")


@dataclass(frozen=True)
class Exporting(Group):
    """What to write"""

    to: str | None = option(None, "the form (default: the output's extension)", choices=FORMS)
    whiten: bool = option(False, "scores have variance 1", type=bool)


@dataclass(frozen=True)
class Query(Group):
    """SQL"""

    dialect: str = option("duckdb", "the database (default: duckdb)", choices=("duckdb", "spark", "postgres"))
    table: str = option("data", "the table or view to score (default: data)", metavar="[SCHEMA.]NAME")
    keep: tuple[str, ...] = option((), "columns to select beside the scores, such as a key", metavar="A,B")
    flat: bool = option(False, "v[0] is a column's name, and not an element of the list v", type=bool)


def exported(model: Solution, **options: Any) -> str | bytes:
    """Text, or for ONNX bytes."""
    from pca_core.export import json
    from pca_core.export.formula import Formula

    exporting, query = parse(options, Exporting, Query)
    if exporting.to is None:
        raise InputError("say which form to write: --to json, --to sql or --to onnx")
    if exporting.to != "sql" and (stray := query.given()):
        raise InputError(f"{stray[0]} needs --to sql")
    formula = Formula.of(model, exporting.whiten)
    if exporting.to == "json":
        return json.text(formula)
    if exporting.to == "onnx":
        require_extra("onnx", "--to onnx", "onnx")
        from pca_core.export import onnx

        return onnx.encoded(formula)
    require_extra("sql", "--to sql", "sqlglot")
    from pca_core.export import dialects, sql

    lists = {*model.recipe.vectors, *(name[:-3] for name in model.recipe.features if name.endswith("[0]"))}
    dialect = dialects.DIALECTS[query.dialect](frozenset(() if query.flat else lists))
    return sql.Select(formula, dialect, query.table, query.keep).text()


def write(model: Solution, path: Path, overwrite: bool = False, **options: Any) -> None:
    """Write atomically, to a local path or an hdfs:// or s3:// URI. An export replaces only an export."""
    from pca_core.export.formula import MARK

    uri = guard.require_place(path, "model export", lambda x: MARK.encode() in storage.read(x, 40), overwrite)
    extension = uri.rpartition(".")[2].lower()
    content = exported(model, **({"to": extension} if extension in FORMS else {}) | options)
    storage.write(uri, content.encode() if isinstance(content, str) else content)
