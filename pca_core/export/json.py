"""A formula as JSON, for any language."""

from __future__ import annotations

import json

from pca_core.export.formula import MARK, Formula
from pca_core.features import labels
from pca_core.features.recipe import LOGS


def text(formula: Formula) -> str:
    """One key a line. Every number has the digits that give its float64 back."""
    fill, mean, matrix = formula.only_map("JSON")
    levels = [
        {"column": label.column, "level": level, "spellings": label.spellings(level)}
        for label in formula.categories
        for level in label.levels
    ]
    names = labels.names(tuple((x.column, level) for x in formula.categories for level in x.levels))
    fields = {
        "format": MARK,
        "version": 1,
        "columns": [*(number.column for number in formula.numbers), *names],
        **{name: [x.column for x in formula.numbers if x.log == name] for name in LOGS},
        "gap_codes": formula.gap_codes.tolist(),
        "fill": None if fill is None else fill.tolist(),
        "levels": levels,
        "gap_spellings": formula.gap_spellings,
        "mean": mean.tolist(),
        "matrix": matrix.tolist(),
        "scores": formula.scores,
    }
    lines = (f'  "{key}": {json.dumps(value, allow_nan=False)}' for key, value in fields.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"
