"""A formula as JSON, for any language."""

from __future__ import annotations

import json

import numpy as np

from pca_core.export.formula import MARK, Formula
from pca_core.features.recipe import LOGS


def text(formula: Formula) -> str:
    """One key a line. Every number has the digits that give its float64 back."""
    fields = {
        "format": MARK,
        "version": 1,
        "columns": formula.columns,
        **{name: [x.column for x in formula.numbers if x.log == name] for name in LOGS},
        "gap_codes": formula.gap_codes[np.isfinite(formula.gap_codes)].tolist(),
        "fill": None if formula.fill is None else formula.fill.tolist(),
        "mean": formula.mean.tolist(),
        "matrix": formula.matrix.tolist(),
        "scores": formula.scores,
    }
    lines = (f'  "{key}": {json.dumps(value, allow_nan=False)}' for key, value in fields.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"
