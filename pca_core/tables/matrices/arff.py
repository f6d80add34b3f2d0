"""WEKA's ARFF, read by scipy. Nominal and date attributes are text."""

from __future__ import annotations

import io
import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pca_core.base.errors import InputError
from pca_core.base.names import NUMBER, Names
from pca_core.tables import keys
from pca_core.tables.files import File
from pca_core.tables.layout import Request, Survey
from pca_core.tables.matrices.whole import Loaded, Whole, require_small
from pca_core.tables.text.head import Head
from pca_core.tables.text.lines import Coding


@dataclass(frozen=True)
class ArffLayout(Whole):
    coding: Coding

    def load(self, file: File, request: Request) -> Loaded:
        return _read(file, self.coding)[2]


def recognises(head: Head) -> bool:
    return bool(re.match(rb"(?i)(\xef\xbb\xbf)?(\s*%[^\n]*\n)*\s*@relation\s", head.text[: 1 << 16]))


def survey(head: Head, na_values: Names) -> Survey:
    require_small(head.file, "an ARFF file")
    names, kinds, loaded = _read(head.file, head.coding)
    return (
        Survey(ArffLayout(names, kinds, head.reading.max_rows, head.coding))
        if loaded.n
        else Survey(title=names)
    )


@lru_cache(maxsize=1)
def _read(file: File, coding: Coding) -> tuple[Names, Names, Loaded]:
    from scipy.io import arff

    text = coding.read(file).decode("utf-8-sig", "replace")
    try:
        rows, header = arff.loadarff(io.StringIO(text, None))
    except (arff.ArffError, ValueError, IndexError, NotImplementedError, StopIteration) as error:
        raise InputError(
            f"{file} cannot be read ({error}). ARFF must have dense rows, and numeric, nominal or date "
            "attributes; save any other as CSV"
        ) from None
    names, kinds = tuple(header.names()), [NUMBER if x == "numeric" else "text" for x in header.types()]
    too_long = rf"(?m)^(?:[^,%@'\"\n]*,){{{len(names)}}} *[^\s{{%]"  # scipy would drop its last cells
    if found := re.search(too_long, text):
        line = text.count("\n", 0, found.start()) + 1
        raise InputError(f"{file}, line {line}: the row has more than {len(names)} cells; mend it")
    X = np.column_stack(
        [rows[n] if kind == NUMBER else np.zeros(len(rows)) for n, kind in zip(names, kinds, strict=True)]
    )
    texts = {
        j: [None if x == "?" else x for x in rows[n].astype(str).tolist()]
        for j, n in enumerate(names)
        if kinds[j] != NUMBER
    }
    for j, kind in keys.find(names, lambda j: [] if j in texts else X[~np.isnan(X[:, j]), j][:1000].tolist()):
        kinds[j], texts[j] = kind, [None if np.isnan(x) else f"{x:.17g}" for x in X[:, j]]
    return names, tuple(kinds), Loaded.of(X, texts)
