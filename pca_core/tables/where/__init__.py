"""--where: an SQL condition. sqlglot parses it on the launcher, and Arrow applies it anywhere."""

from __future__ import annotations

from typing import Any

from pca_core.base.errors import require_extra
from pca_core.base.names import Names, positions
from pca_core.tables.arrow import nesting
from pca_core.tables.where.condition import Condition
from pca_core.tables.where.values import Spelling


def parse(text: str) -> Condition:
    require_extra("sql", "--where", "sqlglot")
    from pca_core.tables.where import sql

    return Condition(sql.tree(text))


def holds(table: Any, text: str, na_values: Names = ()) -> Any:
    """For each row of an Arrow table, whether the condition is true of it."""
    condition, paths = parse(text), [path for path, _ in nesting.nodes(table.schema)]
    names = tuple(map(".".join, paths))
    places = {name: positions([name], names, "--where: the table")[0] for name in condition.columns}
    columns = {name: nesting.column(table, paths[i]) for name, i in places.items()}
    return condition.holds(columns, table.num_rows, Spelling(na_values))


def filtered(table: Any, text: str, na_values: Names = ()) -> Any:
    """The rows of an Arrow table of which the condition is true."""
    return table.filter(holds(table, text, na_values))
