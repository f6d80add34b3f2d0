"""Write the verbs' keywords as types, which editors can read: python -m scripts.keywords"""

from __future__ import annotations

from inspect import signature
from pathlib import Path
from typing import Any

import jobs
import pca_core
from pca_core import Model

ROOT = Path(__file__).parents[1]
FILES: dict[Path, list[Any]] = {
    ROOT / "pca_core/base/typed.py": [
        pca_core.fit,
        pca_core.solve,
        Model.transform,
        Model.plot,
        Model.export,
    ],
    ROOT / "jobs/driver/typed.py": [jobs.fit, jobs.calibrate, jobs.transform, jobs.reconstruct, jobs.impute],
}
HEAD = '''"""For editors. `python -m scripts.keywords` writes this file from the option groups."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, TypedDict
'''


def source(verbs: list[Any]) -> str:
    text = ""
    for verb in verbs:
        keywords = (x for x in signature(verb).parameters.values() if x.kind == x.KEYWORD_ONLY)
        text += f"\n\nclass {verb.__name__.title()}(TypedDict, total=False):\n"
        text += "".join(f"    {x.name}: {x.annotation}\n" for x in keywords)
    return HEAD + "\nfrom numpy.typing import ArrayLike\n" * ("ArrayLike" in text) + text.replace("'", '"')


if __name__ == "__main__":
    for path, verbs in FILES.items():
        path.write_text(source(verbs))
