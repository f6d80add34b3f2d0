"""Write the verbs' keywords as types, which editors can read: python -m scripts.keywords"""

from __future__ import annotations

from inspect import signature
from pathlib import Path

import pca_core

PATH = Path(pca_core.__file__).parent / "base" / "typed.py"
VERBS = {
    "Fit": pca_core.fit,
    "Solve": pca_core.solve,
    "Transform": pca_core.Model.transform,
    "Export": pca_core.Model.export,
}
HEAD = '''"""For editors. `python -m scripts.keywords` writes this file from the option groups."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, TypedDict

from numpy.typing import ArrayLike
'''


def source() -> str:
    text = HEAD
    for name, verb in VERBS.items():
        keywords = (x for x in signature(verb).parameters.values() if x.kind == x.KEYWORD_ONLY)
        text += f"\n\nclass {name}(TypedDict, total=False):\n"
        text += "".join(f"    {x.name}: {x.annotation}\n" for x in keywords)
    return text.replace("'", '"')


if __name__ == "__main__":
    PATH.write_text(source())
