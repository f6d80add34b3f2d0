"""A model as a notebook shows it: a few tables, in the notebook's own style. This needs no extra."""

from __future__ import annotations

from html import escape

import numpy as np

from pca_core.analysis import results
from pca_core.analysis.results import Table
from pca_core.base.display import counted, shortened
from pca_core.base.keywords import spelled
from pca_core.base.names import listed
from pca_core.models.solution import Solution

ROWS, COMPONENTS, NAME = 12, 8, 40


def html(model: Solution) -> str:
    projection = model.projection
    k, n, p = projection.k, projection.n_samples, len(projection.columns)
    heading = (
        f"{counted(k, 'component')} of {counted(p, 'column')} hold "
        f"{projection.shares[:k].sum():.1%} of the variance{projection.caveat}"
    )
    lines = [f"{results.method(model)}; {n:,.0f} rows"]
    if by := model.recipe.intake.by:
        lines.append(
            f"Each group of {listed(by)} has its own model in .groups; this is that of all the rows."
        )
    if skipped := model.skipped_columns:
        lines.append(f"Skipped: {listed(skipped)}")
    title = "Variance before rotation" if projection.rotation else "Variance"
    tables = [_table(title, results.variance(projection).take(np.arange(min(k, ROWS))), k, 3)]
    if loadings := results.available(model, "loadings"):
        tables.append(_table("Loadings", loadings.leading(ROWS, COMPONENTS), p, k))
    paragraphs = "".join(f"<br>{escape(line)}" for line in [*lines, *map(spelled, model.notes)])
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{heading}</b>{paragraphs}</p>'
        f'<div style="display: flex; flex-wrap: wrap; gap: 2em; align-items: start">'
        f"{''.join(tables)}</div></div>"
    )


def _table(title: str, table: Table, rows: int, columns: int) -> str:
    """Part of a table of so many rows and columns."""
    if table.values.shape != (rows, columns):
        title += f" ({len(table.rows)} x {len(table.columns)} of {rows:,} x {columns:,})"
    head = "".join(f"<th>{escape(name)}</th>" for name in ("", *table.columns))
    body = "".join(
        f"<tr><th>{escape(shortened(name, NAME))}</th>{''.join(map(_cell, values))}</tr>"
        for name, values in zip(table.rows, table.values, strict=True)
    )
    return f"<table><caption>{title}</caption><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _cell(x: float) -> str:
    text = "" if np.isnan(x) else f"{x:,.3f}" if 1e-3 <= abs(x) < 1e6 else f"{x:.2g}"
    return f"<td>{text}</td>"
